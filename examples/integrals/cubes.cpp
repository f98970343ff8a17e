#include "integrate.h"

void check_cubes() {
    check(3.0 / 2, over_cube([](double x, double y, double z) { return x + y + z; }));
    check(1.0 / 8, over_cube([](double x, double y, double z) { return x * y * z; }));
    check(1.0, over_cube([](double x, double y, double z) { return x * x + y * y + z * z; }));
    check(3.0 / 4, over_cube([](double x, double y, double z) { return x * y + y * z + z * x; }));
    check(1.0 / 2, over_cube([](double x, double y, double z) { return (x + y) * z; }));
    check(1.0 / 12, over_cube([](double x, double y, double z) { return (x - y) * (x - z); }));
    check(ln2 / 4, over_cube([](double x, double y, double z) { return x * y / (1 + z); }));
    check(ln2, over_cube([](double x, double y, double z) { return (x + y) / (1 + z); }));
    check(1.0 / 6, over_cube([](double x, double y, double z) { return x + y + z < 1; }));
    check(1.0 / 4, over_cube([](double x, double y, double z) { return z < x * y; }));
    check(pi / 6,
          over_cube([](double x, double y, double z) { return x * x + y * y < 1 - z * z; }));
    check(pi / 8, over_cube([](double x, double y, double z) { return x * x + y * y < z; }));
}
