/* A stand-in for the vendor's header. Its numbers are arbitrary, and no schema may rely on them. */
#pragma once
#include <stdint.h>
typedef int32_t morapi_Int32;
typedef uint64_t morapi_Uint64;
typedef char morapi_Char;
typedef enum { STANDIN_REFUSED = -7, STANDIN_DONE = 71 } morapi_Result;
typedef enum { MORAPI_DEVICE_MEMORY_MODEL_DEDICATED = 81 } morapi_DeviceMemoryModel;
typedef enum { MORAPI_DEVICE_THREAD_MODEL_UNSHARED = 91 } morapi_DeviceThreadModel;
typedef struct standin_device morapi_Device;
typedef struct standin_env morapi_Env;

void *morapi_Device_getObj(const morapi_Device *);
const morapi_Char *morapi_Device_getName(const morapi_Device *);
morapi_Int32 morapi_Device_getIndex(const morapi_Device *);
morapi_Uint64 morapi_Device_getArchID(const morapi_Device *);
morapi_Result morapi_Device_setArchID(morapi_Device *, morapi_Uint64);
morapi_DeviceMemoryModel morapi_Device_getMemoryModel(const morapi_Device *);
morapi_Result morapi_Device_setMemoryModel(morapi_Device *, morapi_DeviceMemoryModel);
morapi_DeviceThreadModel morapi_Device_getThreadModel(const morapi_Device *);
morapi_Result morapi_Device_setThreadModel(morapi_Device *, morapi_DeviceThreadModel);
morapi_Int32 morapi_Device_getCacheLineSize(const morapi_Device *);
morapi_Result morapi_Device_setCacheLineSize(morapi_Device *, morapi_Int32);
morapi_Int32 morapi_Device_getFeatureNum(const morapi_Device *);
const morapi_Char **morapi_Device_getFeatures(const morapi_Device *);
morapi_Int32 morapi_Dnn_static_getDeviceNum(morapi_Env *);
const morapi_Device *morapi_Dnn_static_getDevice(morapi_Env *, morapi_Int32);
const morapi_Device *morapi_Dnn_static_findDevice(morapi_Env *, const morapi_Char *);
