#include <stdint.h>

struct request {
    uint16_t batches;
    uint32_t model_id;
};
