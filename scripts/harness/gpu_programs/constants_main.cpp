// This file declares as constants two variables that the other file writes. A unit that believed
// these declarations would lose the stores.
#include "either_language.h"

BEGIN_DEVICE

extern DEVICE const unsigned level;
DEVICE void set_level(unsigned value);
DEVICE unsigned first_level;

#ifndef __CUDA__
extern const unsigned limit;
const unsigned *watched;

// Its constructor shares a unit with the one that sets the limit.
struct Watcher {
    Watcher() {
        watched = &limit;
    }
} watcher;
#endif

END_DEVICE

static KERNEL void raise_level(unsigned value) {
    ON_ONE_THREAD {
        first_level = level;
        set_level(value);
    }
}

static KERNEL void read_level(unsigned *out, int rounds) {
    COMPUTE(out, rounds, x * level + first_level)
}

#ifndef __CUDA__
static void read_limit(unsigned *out, int rounds) {
    COMPUTE(out, rounds, x * limit + *watched)
}
#endif

int main() {
    LAUNCH(raise_level)(7);
    check_step("written by its own file", read_level, [](unsigned x) { return x * 7 + 1; });
#ifndef __CUDA__
    check_step("written by a constructor", read_limit, [](unsigned x) { return x * 42 + 42; });
#endif
}
