mlgen: 1
doc: >-
  Morpho's SoftNeuro (morapi_softneuro.h), from its reference pages, which name no version. The
  header and the library were not available, so nothing here has been checked against them.
headers: [morapi_softneuro.h]
types:
  typedef int32_t morapi_Int32: {assumed: true}
  typedef uint64_t morapi_Uint64: {assumed: true}
  typedef char morapi_Char: {assumed: true}
  typedef int morapi_Result:
    assumed: true
    any_sign: true
    doc: What a setter returns. The value that means success is unknown.
  typedef int morapi_DeviceMemoryModel:
    assumed: true
    any_sign: true
    doc: An enum whose numbers are unknown.
  typedef int morapi_DeviceThreadModel:
    assumed: true
    any_sign: true
    doc: An enum whose numbers are unknown.

  typedef struct morapi_Device:
    opaque: true
    doc: A device that runs networks. The library shows its functions, but no members and no size.
    functions:
      - void *morapi_Device_getObj(const morapi_Device *self): {get: obj}
      - const morapi_Char *morapi_Device_getName(const morapi_Device *self): {get: name}
      - morapi_Int32 morapi_Device_getIndex(const morapi_Device *self): {get: index}
      - morapi_Uint64 morapi_Device_getArchID(const morapi_Device *self): {get: arch_id}
      - morapi_Result morapi_Device_setArchID(morapi_Device *self, morapi_Uint64 arch_id):
          set: arch_id
      - morapi_DeviceMemoryModel morapi_Device_getMemoryModel(const morapi_Device *self):
          get: memory_model
          default: MORAPI_DEVICE_MEMORY_MODEL_DEDICATED
      - morapi_Result morapi_Device_setMemoryModel(morapi_Device *self, morapi_DeviceMemoryModel model):
          set: memory_model
      - morapi_DeviceThreadModel morapi_Device_getThreadModel(const morapi_Device *self):
          get: thread_model
          default: MORAPI_DEVICE_THREAD_MODEL_UNSHARED
      - morapi_Result morapi_Device_setThreadModel(morapi_Device *self, morapi_DeviceThreadModel model):
          set: thread_model
      - morapi_Int32 morapi_Device_getCacheLineSize(const morapi_Device *self):
          get: cache_line_size
          default: 64
          doc: The default holds on Arm and Intel CPUs.
      - morapi_Result morapi_Device_setCacheLineSize(morapi_Device *self, morapi_Int32 size):
          set: cache_line_size
      - morapi_Int32 morapi_Device_getFeatureNum(const morapi_Device *self)
      - const morapi_Char **morapi_Device_getFeatures(const morapi_Device *self):
          get: features
          count: morapi_Device_getFeatureNum

  typedef struct morapi_Env:
    opaque: true
    doc: An environment, which has devices.
    functions:
      - morapi_Int32 morapi_Dnn_static_getDeviceNum(morapi_Env *env)
      - const morapi_Device *morapi_Dnn_static_getDevice(morapi_Env *env, morapi_Int32 i_index):
          list: devices
          count: morapi_Dnn_static_getDeviceNum
      - const morapi_Device *morapi_Dnn_static_findDevice(morapi_Env *env, const morapi_Char *i_device_name):
          find: find_device
