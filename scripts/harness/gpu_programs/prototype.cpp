#include "prototype_ray.h"

BEGIN_DEVICE

// It needs more registers than its kernel does, and in CUDA shared memory too.
DEVICE unsigned Surface::hit(Ray ray) const {
#ifdef __CUDA__
    static __shared__ volatile unsigned tile[threads];
    tile[thread_index()] = ray.origin;
    ray.origin = tile[thread_index()];
#endif
    return stir(ray.origin) + ray.direction;
}

END_DEVICE
