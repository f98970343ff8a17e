// Loads, stores and atomics of each width in each address space.
#include "../run-cases/hip/common.h"

template <class T> __device__ INLINE u32 copy_through(T *cells, u32 from, u32 to) {
    cells[to] = T(INDEX * 0x9e3779b97f4a7c15);
    barrier();
    u64 value = u64(cells[from]);
    barrier();
    return u32(value ^ value >> 32);
}

// Here the compiler cannot tell which address space it is.
template <class T> NOINLINE __device__ u32 copy_flat(T *cells, u32 from, u32 to) {
    return copy_through(cells, from, to);
}

template <class T> __global__ void widths(u32 *out, u32 zero) {
    LOCAL_LDS T lds[GROUP_SIZE];
    T *global = (T *)(out + 1024) + GROUP * GROUP_SIZE, stack[40];
    u32 other = GROUP_SIZE - 1 - ITEM, own = ITEM % 40, hash = 0;
    hash = hash * 31 + copy_through(lds, other, ITEM);
    hash = hash * 31 + copy_through(global, other, ITEM);
    hash = hash * 31 + copy_through(stack, own + zero, own);
    T *const any[] = {lds, global, stack};
    u32 kind = (ITEM + zero) % 3, place = kind == 2 ? own : ITEM;
    out[INDEX] = hash * 31 + copy_flat(any[kind], place, place);
}

// Each cell ends the same in whatever order the work-items come.
template <class T> __device__ INLINE void update(T *cells) {
    T value = T(INDEX * 0x9e3779b97f4a7c15);
    __atomic_fetch_add(&cells[0], value, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&cells[1], 3, __ATOMIC_SEQ_CST);
    __atomic_fetch_and(&cells[2], ~(T(1) << ITEM % 20), __ATOMIC_RELAXED);
    __atomic_fetch_or(&cells[3], value & 0x10100, __ATOMIC_RELAXED);
    __atomic_fetch_xor(&cells[4], value, __ATOMIC_RELAXED);
    __atomic_fetch_min(&cells[5], value, __ATOMIC_RELAXED);
    __atomic_fetch_max(&cells[6], value, __ATOMIC_RELAXED);
    __atomic_fetch_add(&cells[8], __atomic_exchange_n(&cells[7], value, __ATOMIC_RELAXED),
                       __ATOMIC_RELAXED);
    T seen = 0;
    while (!__atomic_compare_exchange_n(&cells[9], &seen, T(u64(seen) * 3 + 1), false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        continue;
    barrier();
    if (ITEM == 0)
        cells[8] = T(u64(cells[8]) + u64(cells[7])), cells[7] = 0;
    barrier();
}

template <class T> NOINLINE __device__ void update_flat(T *cells) {
    update(cells);
}

template <class T> __global__ void atomics(u32 *out) {
    LOCAL_LDS T lds[10];
    T *global = (T *)(out + 1024) + GROUP * 10;
    if (ITEM < 10)
        lds[ITEM] = global[ITEM] = 0x7654321;
    barrier();
    update(lds);
    update(global);
    update_flat(lds);
    update_flat(global);
    out[INDEX] = u32(lds[ITEM % 10] >> 8) + u32(lds[ITEM % 10]);
}

// Whole numbers add up exactly, in any order.
template <class T> __global__ void real_atomics(u32 *out) {
    LOCAL_LDS T lds;
    if (ITEM == 0)
        lds = 0;
    barrier();
    __atomic_fetch_add(&lds, T(ITEM), __ATOMIC_RELAXED);
    __atomic_fetch_add((T *)(out + 1024), T(INDEX), __ATOMIC_RELAXED);
    barrier();
    out[INDEX] = u32(lds);
}

// An array that stays in registers, though its index is not constant.
__global__ void indexed(u32 *out, u32 index) {
    u32 values[16];
    for (u32 i = 0; i < 16; i++)
        values[i] = INDEX * i;
    values[index] = 7;
    values[ITEM % 16] += 9;
    out[INDEX] = values[15 - index] + values[(ITEM + index) % 16];
}

int main() {
    RUN(widths<signed char>, 0);
    RUN(widths<unsigned short>, 0);
    RUN(widths<u32>, 0);
    RUN(widths<u64>, 0);
    RUN(atomics<int>);
    RUN(atomics<u64>);
    RUN(real_atomics<float>);
    RUN(real_atomics<double>);
    RUN(indexed, 5);
}
