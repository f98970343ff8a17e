// Computes integrals whose values are known, one kernel each, and checks them.
#include <stdio.h>

#include "integrate.h"

static int checked, wrong;

void check(double exact, double computed) {
    constexpr double tolerance = 1e-3;
    checked++;
    if (computed > exact - tolerance && computed < exact + tolerance)
        return;
    printf("integral %d is %f, not %f\n", checked, computed, exact);
    wrong++;
}

int main() {
    check_lines();
    check_squares();
    check_cubes();
    printf("%d of %d integrals are right\n", checked - wrong, checked);
    return wrong != 0;
}
