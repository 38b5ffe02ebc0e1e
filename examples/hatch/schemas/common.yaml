mlgen: 1
constants:
  DEFAULT_BATCHES: {value: 1, local: true}
