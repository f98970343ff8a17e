#include "dispatch.h"

BEGIN_DEVICE

DEVICE unsigned negate(unsigned x) {
    return ~x;
}

static DEVICE unsigned hungry(unsigned x) {
    return stir(x);
}

static DEVICE unsigned relay(unsigned x) {
    return operations[x & 1](x) + 7;
}

DEVICE Operation operations[3] = {negate, hungry, relay};

__attribute__((noinline)) DEVICE unsigned dispatch(unsigned x) {
    return operations[x % 3](x) + 1;
}

DEVICE Filter *filters[2];
static DEVICE void *storage[2];

DEVICE unsigned Filter::apply(unsigned x) const {
    return x * gain;
}

DEVICE unsigned Filter::apply_twice(unsigned x) const {
    return apply(apply(x)) + 1;
}

END_DEVICE

KERNEL void make_plain_filter(unsigned gain) {
    ON_ONE_THREAD {
        filters[0] = new (static_cast<void *>(storage)) Filter;
        filters[0]->gain = gain;
    }
}
