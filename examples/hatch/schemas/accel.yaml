mlgen: 1
headers: [accel.h]
imports: [common.yaml]
types:
  struct request:
    fields:
      - uint16_t batches: {default: DEFAULT_BATCHES}
      - uint32_t model_id
