mlgen: 1
headers: [sensor.h]
imports: [common.yaml]
types:
  struct reading:
    fields:
      - uint32_t sequence
      - int16_t samples[CHANNELS]
