// Kernels that need all that their descriptors grant, and kernels that do what they must not. The
// program's argument chooses one.
#include "../run-cases/hip/common.h"

extern "C" int strcmp(const char *, const char *);

NOINLINE __device__ u32 through(const volatile u32 *pointer) {
    return *pointer;
}

extern "C" __global__ void everything(u32 *out, u32 last) {
    LOCAL_LDS u32 lds[GROUP_SIZE];
    volatile u32 stack[64];
    u32 item = ITEM + 8 * (__builtin_amdgcn_workitem_id_y() + 4 * __builtin_amdgcn_workitem_id_z());
    u32 group =
        GROUP + 2 * (__builtin_amdgcn_workgroup_id_y() + 2 * __builtin_amdgcn_workgroup_id_z());
    asm volatile("v_mov_b32 v47, 0\ns_mov_b32 s89, 0" : : : "v47", "s89");
#if defined __gfx90a__ || defined __gfx942__
    asm volatile("v_accvgpr_write_b32 a15, 0" : : : "a15");
#endif
    lds[item] = item + __builtin_amdgcn_grid_size_y();
    stack[last] = group;
    barrier();
    out[group * GROUP_SIZE + item] = 100 * lds[GROUP_SIZE - 1 - item] + through(&stack[last]);
}

NOINLINE __device__ u32 descend(u32 depth) {
    volatile u32 frame[8] = {depth};
    return depth ? descend(depth - 1) + frame[0] : 0;
}

extern "C" __global__ void recursive(u32 *out, u32 depth) {
    out[INDEX] = descend(depth);
}

// A work-group of 1,024 has room for no more registers than these.
extern "C" __global__ void crowded(u32 *out) {
#ifdef __gfx1100__
    asm volatile("v_mov_b32 v191, 0" : : : "v191");
#else
    asm volatile("v_mov_b32 v127, 0" : : : "v127");
#endif
    out[ITEM] = 1;
}

extern "C" __global__ void denormal(u32 *out, float tiny) {
    out[INDEX] = tiny * tiny > 0;
}

extern "C" __global__ __launch_bounds__(64) void bounded(u32 *out) {}

extern "C" __global__ void store(u32 *out, u32 index) {
    out[index] = 1;
}

extern "C" __global__ void trap(u32 *out) {
    __builtin_trap();
}

extern "C" __global__ void endless(u32 *out) {
    while (!*(volatile u32 *)out)
        continue;
}

extern "C" __global__ void unknown(u32 *out) {
    asm volatile("s_incperflevel 1");
}

extern "C" __global__ void undecodable(u32 *out) {
    asm volatile(".long 0xffffffff");
}

extern "C" __global__ void race(u32 *out) {
    if (GROUP == 0 && ITEM % 64 == 0)
        *out = ITEM;
}

extern "C" __global__ void unset(u32 *out) {
    LOCAL_LDS u32 lds;
    volatile u32 stack;
    asm volatile("v_mov_b32 %0, v20" : "=v"(out[0]) : : "v20");
    asm volatile("s_mov_b32 %0, s40" : "=s"(out[1]) : : "s40");
    asm volatile("ds_read_b32 %0, %1\ns_waitcnt 0" : "=v"(out[2]) : "v"(u32(u64(&lds))));
    out[3] = through(&stack);
    // No hidden argument is ever in these bytes.
    out[4] = ((const u32 *)__builtin_amdgcn_implicitarg_ptr())[6];
}

int main(int, char **argv) {
    auto is = [argv](const char *name) { return strcmp(argv[1], name) == 0; };
    u32 *out = new_buffer();
    if (is("everything"))
        everything<<<dim3(2, 2, 2), dim3(8, 4, 3)>>>(out, 63);
    if (is("recursive") || is("too-deep"))
        LAUNCH(recursive, 0, out, is("recursive") ? 5 : 50);
    if (is("far-too-deep")) {
        set_stack_limit(65536);
        LAUNCH(recursive, 0, out, 500);
    }
    if (is("crowded"))
        crowded<<<1, 1024>>>(out);
    if (is("denormal"))
        LAUNCH(denormal, 0, out, 1e-20f);
    if (is("bounded"))
        LAUNCH(bounded, 0, out);
    if (is("too-much-lds"))
        LAUNCH(store, 65536 + 1, out, 0);
    if (is("overrun"))
        LAUNCH(store, 0, out, BUFFER_WORDS);
    if (is("trap"))
        LAUNCH(trap, 0, out);
    if (is("endless"))
        LAUNCH(endless, 0, out);
    if (is("unknown"))
        LAUNCH(unknown, 0, out);
    if (is("undecodable"))
        LAUNCH(undecodable, 0, out);
    if (is("race"))
        LAUNCH(race, 0, out);
    if (is("unset"))
        unset<<<1, 1>>>(out);
    for (u32 i = 0; i < 8 * GROUP_SIZE; i++)
        printf("%u\n", out[i]);
}
