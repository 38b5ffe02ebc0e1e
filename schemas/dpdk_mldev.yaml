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
params:
  enum rte_ml_io_layout io_layout:
    default: RTE_ML_IO_LAYOUT_PACKED
    doc: The model's layout, from its rte_ml_model_info.
  uint32_t nb_inputs: {doc: How many inputs the model has. Needed for the split layout only.}
  uint32_t nb_outputs: {doc: How many outputs the model has. Needed for the split layout only.}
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
