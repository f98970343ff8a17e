// One kernel stores a function's address. Those of another file call it, and compare it.
#include "pointers.h"

static void call_chosen(unsigned *out, int rounds) {
    COMPUTE(out, rounds, chosen(x))
}

static void compare_chosen(unsigned *out, int rounds) {
    COMPUTE(out, rounds, x * x + (chosen == triple))
}

static void call_directly(unsigned *out, int rounds) {
    COMPUTE(out, rounds, triple(x) + 1)
}

int main() {
    choose(0);
    check("call", call_chosen,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 3; }); });
    check("same address", compare_chosen,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * x + 1; }); });
    choose(1);
    check("call of a static", call_chosen, [](unsigned i) { return i + 100 * checked_rounds; });
    check("direct call", call_directly,
          [](unsigned i) { return repeat(i, [](unsigned x) { return x * 3 + 1; }); });
}
