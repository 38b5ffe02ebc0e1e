#pragma once
#include <stdint.h>

#define CHANNELS 4

struct reading {
    uint32_t sequence;
    int16_t samples[CHANNELS];
};
