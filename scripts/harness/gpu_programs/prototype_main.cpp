// A kernel must get the resources of a virtual function, whatever type the vtable's file gave it.
#include "prototype_ray.h"

static KERNEL void trace(unsigned *out, int rounds) {
    COMPUTE(out, rounds, (surface->hit({x, 5})))
}

int main() {
    check_step("hit", trace, [](unsigned x) { return stir(x) + 5; });
}
