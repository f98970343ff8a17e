// One kernel stores a function's address. Those of another file call it, and compare it.
#include "pointers.h"

__global__ void call_chosen(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return chosen(x); });
}

__global__ void compare_chosen(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return x * x + (chosen == triple); });
}

__global__ void call_directly(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return triple(x) + 1; });
}

int main() {
    choose<<<1, 1>>>(0);
    check("call", call_chosen,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 3; }); });
    check("same address", compare_chosen,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * x + 1; }); });
    choose<<<1, 1>>>(1);
    check("call of a static", call_chosen, [](unsigned i) { return i + 100 * checked_rounds; });
    check("direct call", call_directly,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 3 + 1; }); });
}
