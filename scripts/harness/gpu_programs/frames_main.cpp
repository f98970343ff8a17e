// Stock's optimiser finds where each of these calls through a pointer leads, so the program need
// not raise the limit of 1 KiB on a stack whose size is not known. The callees need more than that.
#include "frames.h"

BEGIN_DEVICE

static DEVICE unsigned run_nested(unsigned x) {
    DeepModel inner;
    return run_model(DoubledModel(&inner), x);
}

END_DEVICE

static KERNEL void install() {
    ON_ONE_THREAD {
        store(deep);
    }
}

static KERNEL void through_argument(unsigned *out, int rounds) {
    COMPUTE(out, rounds, apply(deep, x))
}

static KERNEL void through_variable(unsigned *out, int rounds) {
    COMPUTE(out, rounds, call_stored(x))
}

static KERNEL void through_objects(unsigned *out, int rounds) {
    COMPUTE(out, rounds, run_nested(x))
}

int main() {
    LAUNCH(install)();
    check_step("argument", through_argument, [](unsigned x) { return x * 5 + 2; });
    check_step("stored once", through_variable, [](unsigned x) { return x * 5 + 4; });
    check_step("virtual in virtual", through_objects, [](unsigned x) { return x * 10 + 7; });
}
