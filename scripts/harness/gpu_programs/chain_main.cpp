// Large functions that call each other directly, back and forth between two files. The program does
// not raise the limit of 1 KiB on a stack whose size is not known, so that of the first kernel must
// be known.
#include "chain.h"
#include "stir.h"

BEGIN_DEVICE

NOINLINE DEVICE unsigned outer(unsigned x) {
    return scramble<1>(with_frame(x, [](unsigned y) { return middle(y); }));
}

NOINLINE DEVICE unsigned inner(unsigned x) {
    return scramble<3>(with_frame(x, [](unsigned y) { return stir(y); }));
}

NOINLINE DEVICE unsigned ping(unsigned x, unsigned depth) {
    return scramble<4>(depth ? pong(x, depth - 1) : x);
}

static DEVICE unsigned rotate_twice(unsigned x) {
    Record before = {1, 2, 3, x, x + 1};
    Record after = rotate(rotate(before));
    return after.first + 3 * after.second + after.fifth + before.fourth;
}

END_DEVICE

static KERNEL void chain(unsigned *out, int rounds) {
    COMPUTE(out, rounds, outer(x))
}

static KERNEL void recursion(unsigned *out, int rounds) {
    COMPUTE(out, rounds, ping(x, 2 + x % 2))
}

static KERNEL void records(unsigned *out, int rounds) {
    COMPUTE(out, rounds, rotate_twice(x))
}

static KERNEL void mixed(unsigned *out, int rounds) {
    COMPUTE(out, rounds, relay(x) + pong(x, 0))
}

int main() {
    check_step("chain", chain, [](unsigned x) {
        return scramble<1>(scramble<2>(scramble<3>(stir(x) + x) + x) + x);
    });
    check_step("recursion", recursion, [](unsigned x) {
        return scramble<4>(scramble<5>(scramble<4>(x % 2 ? scramble<5>(x) : x)));
    });
    check_step("records", records,
               [](unsigned x) { return scramble<6>(x) + 3 * scramble<6>(x + 1) + 3 + x; });
    check_step("mixed", mixed, [](unsigned x) {
        return scramble<7>(x & 1 ? scramble<4>(x) + 2 : scramble<6>(x) + 1) + scramble<5>(x);
    });
}
