mlgen: 1
headers: [sensor.h]
constants:
  CHANNELS: 4
