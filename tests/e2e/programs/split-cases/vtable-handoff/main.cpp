// One kernel builds an object, another calls it through the vtable, a third reads the side effect.
#include "shape.h"
#include <cstdio>
#include <omp.h>
int main() {
    void *p = omp_target_alloc(64, 0);
    int a = 0;
    make(p, 6);
#pragma omp target is_device_ptr(p) map(from : a)
    a = ((Shape *)p)->area();
    int n = areas_computed();
    if (a == 36 && n == 1)
        return puts("OK"), 0;
    return printf("FAIL %d %d\n", a, n), 1;
}
