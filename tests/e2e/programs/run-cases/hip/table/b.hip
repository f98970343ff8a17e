// Functions that need many registers of each kind, reached through pointers.
#include "../common.h"

__device__ u32 light(u32), heavy(u32), nested(u32);
__global__ void direct(u32 *);

__device__ u32 scalars(u32 x) {
#ifdef __AMDGCN__
    asm volatile("s_mov_b32 s90, 7\nv_xor_b32 %0, s90, %0" : "+v"(x) : : "s90");
    return x;
#endif
    return x ^ 7;
}

__device__ u32 accum(u32 x) {
#if defined __gfx90a__ || defined __gfx942__
    asm volatile("v_accvgpr_write_b32 a39, %0\nv_accvgpr_read_b32 %0, a39" : "+v"(x) : : "a39");
#endif
    return x + 5;
}

__device__ Function table[5] = {light, heavy, nested, scalars, accum}, chosen;

__global__ void uniform(u32 *out, u32 n) {
    out[INDEX] = table[n](ITEM);
}

__global__ void divergent(u32 *out) {
    out[INDEX] = table[ITEM % 5](INDEX) + table[ITEM / 3 % 5](ITEM);
}

__global__ __launch_bounds__(128) void bounded(u32 *out) {
    out[INDEX] = table[ITEM % 5](INDEX);
}

__global__ void choose(u32 *out) {
    if (INDEX == 0)
        chosen = nested;
}

__global__ void passed(u32 *out, Function f) {
    out[INDEX] = f(ITEM) + (f == nested);
}

int main() {
    for (u32 n = 0; n < 5; n++)
        RUN(uniform, n);
    RUN(divergent);
    RUN(bounded);
    RUN(direct);
    RUN(choose);
    Function f;
    GET(f, chosen);
    RUN(passed, f);
}
