mlgen: 1
doc: >-
  The static manifest of SiMa.ai's GStreamer plugins (sima-neat/core v0.4.0,
  include/gst/SimaPluginStaticManifestAbi.h). The header compiles only as C++.
headers: [gst/SimaPluginStaticManifestAbi.h]
types:
  typedef char gchar:
  typedef int gint:
  typedef unsigned int guint:
  typedef int gboolean:
  typedef double gdouble:
  typedef uint8_t guint8:
  typedef int64_t gint64:
  typedef uint64_t guint64:
  enum sima_ev_axis_semantic:
    doc: From ev/ev_tensor_abi.h. The sima_ev schema gives these names other values.
    values:
      SIMA_EV_AXIS_UNKNOWN: 0
      SIMA_EV_AXIS_N: 1
      SIMA_EV_AXIS_D: 2
      SIMA_EV_AXIS_H: 3
      SIMA_EV_AXIS_W: 4
      SIMA_EV_AXIS_C: 5
  typedef enum SimaPluginTensorMaterializationKind:
    values:
      SIMA_PLUGIN_TENSOR_MATERIALIZATION_UNKNOWN: 0
      SIMA_PLUGIN_TENSOR_MATERIALIZATION_DIRECT: 1
      SIMA_PLUGIN_TENSOR_MATERIALIZATION_OFFSET_VIEW: 2
      SIMA_PLUGIN_TENSOR_MATERIALIZATION_BF16_LANE_SPLIT_REPACK: 3
  typedef enum SimaPluginDeviceKind:
    values:
      SIMA_PLUGIN_DEVICE_KIND_UNKNOWN: 0
      SIMA_PLUGIN_DEVICE_KIND_CPU: 1
      SIMA_PLUGIN_DEVICE_KIND_MLA: 2
      SIMA_PLUGIN_DEVICE_KIND_EVXX: 3
  typedef struct SimaPluginQuantSpec:
    doc: How a tensor's integers map to real values.
    fields:
      - gint granularity
      - gint axis
      - const gdouble *scales: {count: scales_len}
      - guint scales_len
      - const gint64 *zero_points: {count: zero_points_len}
      - guint zero_points_len
  typedef struct SimaPluginLogicalInput:
    doc: One input tensor of a pipeline stage.
    fields:
      - gint logical_index
      - gint backend_input_index
      - gint physical_index
      - const gint64 *shape: {count: shape_len}
      - guint shape_len
      - const gint64 *stride_bytes: {count: stride_bytes_len}
      - guint stride_bytes_len
      - gint64 byte_offset
      - guint64 size_bytes
      - const gchar *dtype
      - const guint8 *axis_semantics: {count: axis_semantics_len, enum: sima_ev_axis_semantic}
      - guint axis_semantics_len
      - gint logical_name_id
      - const gchar *logical_name
      - gint backend_name_id
      - const gchar *backend_name
      - gint segment_name_id
      - const gchar *segment_name
      - SimaPluginTensorMaterializationKind materialization_kind
      - const SimaPluginQuantSpec *quant
  typedef struct SimaPluginLogicalTensor:
    doc: One output tensor of a pipeline stage.
    fields:
      - gint logical_index
      - gint backend_output_index
      - gint physical_index
      - gint output_slot
      - gint tensor_index
      - gint64 byte_offset
      - guint64 size_bytes
      - const gint64 *shape: {count: shape_len}
      - guint shape_len
      - const gint64 *stride_bytes: {count: stride_bytes_len}
      - guint stride_bytes_len
      - const gchar *dtype
      - const guint8 *axis_semantics: {count: axis_semantics_len, enum: sima_ev_axis_semantic}
      - guint axis_semantics_len
      - gint logical_name_id
      - const gchar *logical_name
      - gint backend_name_id
      - const gchar *backend_name
      - gint segment_name_id
      - const gchar *segment_name
      - const SimaPluginQuantSpec *quant
  typedef struct SimaPluginPhysicalBuffer:
    doc: A block of memory that holds tensors.
    fields:
      - gint physical_index
      - gint allocator_index
      - guint64 size_bytes
      - SimaPluginDeviceKind device_kind
      - guint64 memory_flags
      - gint segment_name_id
      - const gchar *segment_name
      - gint source_physical_index
      - gint64 source_byte_offset
  typedef struct SimaPluginInputBinding:
    doc: Ties an input of one stage to an output of another.
    fields:
      - gint sink_pad_index
      - gint local_logical_input_index
      - gint src_stage_index
      - const gchar *src_stage_id
      - gint src_logical_output_index
      - gint src_output_slot
      - gint src_physical_output_index
      - guint64 src_physical_size_bytes
      - gint64 src_physical_byte_offset
      - gboolean required
      - gint cm_input_name_id
      - const gchar *cm_input_name
      - gint source_segment_name_id
      - const gchar *source_segment_name
