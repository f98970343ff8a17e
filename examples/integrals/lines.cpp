#include "integrate.h"

// scripts/demo edits this, which changes one kernel.
constexpr double slope = 3;

void check_lines() {
    check(slope / 2, over_line([](double x) { return slope * x; }));
    check(1.0 / 3, over_line([](double x) { return x * x; }));
    check(1.0 / 6, over_line([](double x) { return x * (1 - x); }));
    check(1.0 / 30, over_line([](double x) { return x * x * (1 - x) * (1 - x); }));
    check(ln2, over_line([](double x) { return 1 / (1 + x); }));
    check(1 - ln2, over_line([](double x) { return x / (1 + x); }));
    check(1.0 / 2, over_line([](double x) { return 1 / ((1 + x) * (1 + x)); }));
    check(pi / 4, over_line([](double x) { return 1 / (1 + x * x); }));
    check(ln2 / 2, over_line([](double x) { return x / (1 + x * x); }));
    check(1 - pi / 4, over_line([](double x) { return x * x / (1 + x * x); }));
    check(ln2 / 3, over_line([](double x) { return x * x / (1 + x * x * x); }));
    check(pi / 8, over_line([](double x) { return x / (1 + x * x * x * x); }));
}
