#include "integrate.h"

void check_squares() {
    check(1.0, over_square([](double x, double y) { return x + y; }));
    check(1.0 / 4, over_square([](double x, double y) { return x * y; }));
    check(2.0 / 3, over_square([](double x, double y) { return x * x + y * y; }));
    check(1.0 / 6, over_square([](double x, double y) { return (x - y) * (x - y); }));
    check(1.0 / 3, over_square([](double x, double y) { return x < y ? x : y; }));
    check(2.0 / 3, over_square([](double x, double y) { return x > y ? x : y; }));
    check(ln2 / 2, over_square([](double x, double y) { return x / (1 + y); }));
    check(pi / 8, over_square([](double x, double y) { return x / (1 + y * y); }));
    check(ln2 * ln2, over_square([](double x, double y) { return 1 / ((1 + x) * (1 + y)); }));
    check(pi * pi / 12, over_square([](double x, double y) { return 1 / (1 + x * y); }));
    check(pi / 4, over_square([](double x, double y) { return x * x + y * y < 1; }));
    check(1.0 / 3, over_square([](double x, double y) { return y < x * x; }));
}
