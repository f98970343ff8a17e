// Kernels call through another file's table, and use objects that other kernels have made.
#include "dispatch.h"

#ifdef __CUDA__
// It leaves a thread 128 registers. ptxas refuses a kernel that may call a function with more.
#define BOUNDED __attribute__((launch_bounds(512, 1)))
#else
#define BOUNDED
#endif

BEGIN_DEVICE

struct StirringFilter : Filter {
    DEVICE unsigned apply(unsigned x) const override;
};

DEVICE unsigned StirringFilter::apply(unsigned x) const {
    return stir(x) + gain;
}

static DEVICE void *storage[2];

END_DEVICE

static KERNEL void make_stirring_filter(unsigned gain) {
    ON_ONE_THREAD {
        filters[1] = new (static_cast<void *>(storage)) StirringFilter;
        filters[1]->gain = gain;
    }
}

static KERNEL void call_table(unsigned *out, int rounds) {
    COMPUTE(out, rounds, operations[x % 3](x))
}

static KERNEL BOUNDED void call_dispatcher(unsigned *out, int rounds) {
    COMPUTE(out, rounds, dispatch(x))
}

static KERNEL void call_both_ways(unsigned *out, int rounds) {
    COMPUTE(out, rounds, negate(x) * 3 + operations[0](x) + (operations[0] == negate))
}

static KERNEL void call_virtual(unsigned *out, int rounds) {
    COMPUTE(out, rounds, filters[x & 1]->apply(x))
}

static KERNEL BOUNDED void call_virtual_twice(unsigned *out, int rounds) {
    COMPUTE(out, rounds, filters[x & 1]->apply_twice(x))
}

static unsigned operation(unsigned x) {
    if (x % 3 == 2)
        return (x & 1 ? stir(x) : ~x) + 7;
    return x % 3 ? stir(x) : ~x;
}

static unsigned filter(unsigned which, unsigned x) {
    return which ? stir(x) + 9 : x * 5;
}

int main() {
    check_step("table", call_table, operation);
    check_step("dispatcher", call_dispatcher, [](unsigned x) { return operation(x) + 1; });
    check_step("both ways", call_both_ways, [](unsigned x) { return ~x * 4 + 1; });
    LAUNCH(make_plain_filter)(5);
    LAUNCH(make_stirring_filter)(9);
    check_step("virtual", call_virtual, [](unsigned x) { return filter(x & 1, x); });
    check_step("virtual in virtual", call_virtual_twice,
               [](unsigned x) { return filter(x & 1, filter(x & 1, x)) + 1; });
}
