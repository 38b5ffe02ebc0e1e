#include <stdio.h>

#include "sensor.h"
#include "sensor/sensor_check.h"

int main(void)
{
    struct reading reading = {7, {1, -2}};
    return fwrite(&reading, sizeof reading, 1, stdout) != 1;
}
