mlgen: 1
doc: The machine-learning device API of DPDK 26.03 (lib/mldev/rte_mldev.h).
headers: [rte_mldev.h]
constants:
  RTE_CACHE_LINE_SIZE:
    value: 64
    targets: {powerpc64le-linux: 128}
    doc: >-
      A setting of the DPDK build. On AArch64 it is 64 for Marvell's cn10k and for Neoverse, but
      128 in a generic build: pass -D RTE_CACHE_LINE_SIZE=128 for that.
  RTE_ML_STR_MAX: 128
params:
  enum rte_ml_io_layout io_layout:
    default: RTE_ML_IO_LAYOUT_PACKED
    doc: The model's layout, from its rte_ml_model_info.
  uint32_t nb_inputs: {doc: How many inputs the model has. Needed for the split layout only.}
  uint32_t nb_outputs: {doc: How many outputs the model has. Needed for the split layout only.}
  uint16_t max_models: {doc: The limit on models in the device's rte_ml_dev_info.}
  uint16_t max_queue_pairs: {doc: The limit on queue pairs in the device's rte_ml_dev_info.}
  uint16_t max_desc: {doc: The limit on descriptors in the device's rte_ml_dev_info.}
types:
  typedef uint64_t rte_iova_t: {doc: An address as a device sees it.}
  struct rte_mempool: {opaque: true, doc: A pool of objects of one size.}
  enum rte_ml_io_layout:
    doc: How a model's tensors are spread over segment chains.
    values:
      RTE_ML_IO_LAYOUT_PACKED: {value: 0, doc: One chain holds all inputs and one all outputs.}
      RTE_ML_IO_LAYOUT_SPLIT: {value: 1, doc: Each tensor has a chain of its own.}
  enum rte_ml_op_status:
    values:
      RTE_ML_OP_STATUS_SUCCESS: 0
      RTE_ML_OP_STATUS_NOT_PROCESSED: 1
      RTE_ML_OP_STATUS_ERROR: 2
  struct rte_ml_buff_seg:
    doc: One piece of a buffer.
    fields:
      - rte_iova_t iova_addr
      - void *addr: {points_to: uint8_t, count: length}
      - uint32_t length: {doc: The number of bytes at addr.}
      - uint32_t reserved
      - struct rte_ml_buff_seg *next: {doc: NULL ends the chain.}
  struct rte_ml_op:
    doc: One inference request.
    align: RTE_CACHE_LINE_SIZE
    fields:
      - uint16_t model_id: {doc: The model to run.}
      - uint16_t nb_batches: {min: 1, doc: Each batch's data is contiguous in the input.}
      - uint32_t reserved: {doc: Kept for later use. DPDK does not require it to be zero.}
      - struct rte_mempool *mempool: {doc: The pool that the op came from.}
      - struct rte_ml_buff_seg **input:
          count: "io_layout == RTE_ML_IO_LAYOUT_PACKED ? 1 : nb_inputs"
          doc: The segment chains that hold the inputs.
      - struct rte_ml_buff_seg **output:
          count: "io_layout == RTE_ML_IO_LAYOUT_PACKED ? 1 : nb_outputs"
          doc: The segment chains that receive the outputs.
      - union:
          doc: The caller's data.
          fields:
            - uint64_t user_u64
            - void *user_ptr
      - enum rte_ml_op_status status
      - uint64_t impl_opaque:
          readonly: true
          doc: Belongs to the driver from enqueue to dequeue. Applications must not change it.
  struct rte_ml_op_error:
    doc: Why an op ended with RTE_ML_OP_STATUS_ERROR.
    fields:
      - char message[RTE_ML_STR_MAX]
      - uint64_t errcode: {doc: Each vendor has its own codes.}
  struct rte_ml_dev_info:
    doc: What a device can do.
    fields:
      - const char *driver_name
      - uint16_t max_models
      - uint16_t max_queue_pairs
      - uint16_t max_desc: {doc: For each queue pair.}
      - uint16_t max_io: {doc: The most inputs or outputs that a model may have.}
      - uint16_t max_segments: {doc: The longest chain of rte_ml_buff_seg.}
      - uint16_t align_size: {doc: What input and output buffers have to be aligned to.}
  struct rte_ml_dev_config:
    doc: How to set a device up.
    fields:
      - int socket_id: {doc: The NUMA socket that its memory comes from.}
      - uint16_t nb_models
      - uint16_t nb_queue_pairs
    rules:
      - check: nb_models <= max_models
        message: the device takes at most max_models models
      - check: nb_queue_pairs <= max_queue_pairs
        message: the device takes at most max_queue_pairs queue pairs
  typedef void (*rte_ml_dev_stop_flush_t)(int16_t dev_id, uint16_t qp_id, struct rte_ml_op *op):
    doc: Receives each op that is still under way when the device stops.
  struct rte_ml_dev_qp_conf:
    doc: How to set one queue pair up.
    fields:
      - uint32_t nb_desc: {doc: How many descriptors it has.}
      - rte_ml_dev_stop_flush_t cb: {doc: May be NULL.}
    rules:
      - check: nb_desc <= max_desc
        message: a queue pair has at most max_desc descriptors
  struct rte_ml_dev_stats:
    doc: A device's running totals of ops.
    fields:
      - uint64_t enqueued_count
      - uint64_t dequeued_count
      - uint64_t enqueue_err_count
      - uint64_t dequeue_err_count
  struct rte_ml_dev_xstats_map:
    doc: Names one of a driver's own counters.
    fields:
      - uint16_t id
      - char name[RTE_ML_STR_MAX]
  struct rte_ml_model_params:
    doc: The binary of a model to load.
    fields:
      - void *addr: {points_to: uint8_t, count: size}
      - size_t size
  enum rte_ml_io_type:
    doc: The type of a tensor's elements.
    values:
      RTE_ML_IO_TYPE_UNKNOWN: 0
      RTE_ML_IO_TYPE_INT8: 1
      RTE_ML_IO_TYPE_UINT8: 2
      RTE_ML_IO_TYPE_INT16: 3
      RTE_ML_IO_TYPE_UINT16: 4
      RTE_ML_IO_TYPE_INT32: 5
      RTE_ML_IO_TYPE_UINT32: 6
      RTE_ML_IO_TYPE_INT64: 7
      RTE_ML_IO_TYPE_UINT64: 8
      RTE_ML_IO_TYPE_FP8: 9
      RTE_ML_IO_TYPE_FP16: 10
      RTE_ML_IO_TYPE_FP32: 11
      RTE_ML_IO_TYPE_BFLOAT16: 12
  struct rte_ml_io_info:
    doc: One input or output tensor of a model.
    fields:
      - char name[RTE_ML_STR_MAX]
      - uint32_t nb_dims
      - uint32_t *shape: {count: nb_dims, doc: As it is with the model's min_batches.}
      - enum rte_ml_io_type type
      - uint64_t nb_elements
      - uint64_t size: {doc: In bytes.}
      - float scale
      - int64_t zero_point
  struct rte_ml_model_info:
    doc: A loaded model and its tensors.
    fields:
      - char name[RTE_ML_STR_MAX]
      - char version[RTE_ML_STR_MAX]
      - uint16_t model_id
      - uint16_t device_id
      - enum rte_ml_io_layout io_layout
      - uint16_t min_batches: {doc: The fewest batches that one op may carry.}
      - uint16_t max_batches: {doc: The most batches that one op may carry.}
      - uint32_t nb_inputs
      - const struct rte_ml_io_info *input_info: {count: nb_inputs}
      - uint32_t nb_outputs
      - const struct rte_ml_io_info *output_info: {count: nb_outputs}
      - uint64_t wb_size: {doc: How much room the weights and biases take.}
