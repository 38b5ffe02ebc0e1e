#include "morapi_softneuro.h"
#include <stdlib.h>
#include <string.h>

struct standin_device {
    void *obj;
    const char *name;
    int32_t index;
    uint64_t arch;
    morapi_DeviceMemoryModel memory;
    morapi_DeviceThreadModel thread;
    int32_t line, feature_count;
    const char **features;
};
struct standin_env { int32_t count; morapi_Device devices[2]; };

morapi_Env *standin_env(int32_t count) {
    static const char *features[] = {"neon", "fp16", "uncounted"};
    morapi_Env *env = malloc(sizeof *env);
    *env = (morapi_Env){count, {
        {(void *)0x1000, "cpu", 0, UINT64_MAX, 81, 91, 64, 2, features},
        {NULL, "gpü", 1, 5, 82, 92, 128, 0, NULL},
    }};
    return env;
}

#define GET(type, name, member) \
    type morapi_Device_get##name(const morapi_Device *self) { return self->member; }
#define GET_SET(type, name, member) GET(type, name, member) \
    morapi_Result morapi_Device_set##name(morapi_Device *self, type value) { \
        if (!value) return STANDIN_REFUSED; \
        self->member = value; \
        return STANDIN_DONE; \
    }
GET(void *, Obj, obj)
GET(const char *, Name, name)
GET(int32_t, Index, index)
GET(int32_t, FeatureNum, feature_count)
GET(const char **, Features, features)
GET_SET(uint64_t, ArchID, arch)
GET_SET(morapi_DeviceMemoryModel, MemoryModel, memory)
GET_SET(morapi_DeviceThreadModel, ThreadModel, thread)
GET_SET(int32_t, CacheLineSize, line)

int32_t morapi_Dnn_static_getDeviceNum(morapi_Env *env) { return env->count; }
const morapi_Device *morapi_Dnn_static_getDevice(morapi_Env *env, int32_t index) {
    return index < 2 ? &env->devices[index] : NULL;
}
const morapi_Device *morapi_Dnn_static_findDevice(morapi_Env *env, const char *name) {
    for (int i = 0; i < 2; i++)
        if (!strcmp(env->devices[i].name, name)) return &env->devices[i];
    return NULL;
}
