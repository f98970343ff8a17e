#include "either_language.h"

BEGIN_DEVICE

DEVICE unsigned level = 1;

DEVICE void set_level(unsigned value) {
    level = value;
}

// CUDA has no constructors on the device.
#ifndef __CUDA__
volatile unsigned base = 21;
extern const unsigned limit = 2 * base;
#endif

END_DEVICE
