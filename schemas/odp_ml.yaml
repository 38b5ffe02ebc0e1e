mlgen: 1
doc: The machine-learning offload API of OpenDataPlane 1.50 (tag v1.50.0.1, odp/api/spec/ml_types.h).
headers: [odp/api/ml_types.h]
params:
  uint32_t max_compl_id: {doc: The highest completion id that the model was created with.}
types:
  # The tags behind the handles differ between ODP's implementations.
  struct odp_event: {opaque: true, local: true}
  struct odp_queue: {opaque: true, local: true}
  typedef struct odp_event *odp_event_t: {doc: A handle of an event; 0 is invalid.}
  typedef struct odp_queue *odp_queue_t: {doc: A handle of a queue; 0 is invalid.}
  typedef uint32_t odp_ml_compl_mode_t:
    doc: The ways to learn that an operation is done.
    flags:
      ODP_ML_COMPL_MODE_SYNC: 0x1u
      ODP_ML_COMPL_MODE_POLL: 0x2u
      ODP_ML_COMPL_MODE_EVENT: 0x4u
  typedef struct odp_ml_compl_param_t:
    doc: >-
      How an asynchronous operation reports that it is done. odp_ml_compl_param_init() sets the
      defaults; upstream's zeroes the record and marks the handles invalid.
    fields:
      - odp_ml_compl_mode_t mode
      - odp_event_t event:
          doc: >-
            Sent on completion in event mode, and ignored in poll mode. Its type must be
            ODP_EVENT_ML_COMPL; the offload sets its subtype to ODP_EVENT_ML_COMPL_LOAD or
            ODP_EVENT_ML_COMPL_RUN.
      - odp_queue_t queue: {doc: Receives the event. Ignored in poll mode.}
      - uint32_t compl_id:
          doc: >-
            What to poll for; ignored in event mode. An id serves one operation of a model at a
            time.
      - void *user_ptr: {doc: Copied to the result and never read.}
    rules:
      - check: mode == ODP_ML_COMPL_MODE_POLL || mode == ODP_ML_COMPL_MODE_EVENT
        message: the mode must be exactly POLL or EVENT
      - check: mode != ODP_ML_COMPL_MODE_EVENT || event != NULL
        message: event mode needs a valid event
      - check: mode != ODP_ML_COMPL_MODE_EVENT || queue != NULL
        message: event mode needs a valid queue
      - check: mode != ODP_ML_COMPL_MODE_POLL || compl_id <= max_compl_id
        message: poll mode needs an id up to max_compl_id
