// A callee may assume only what holds for all of its callers: where shared memory is, what its
// pointers point to, and how many registers it may have.
#include "cuda_callees.h"
#include "stir.h"

__global__ void uses_left(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        unsigned sum = fill_left(x);
        return sum + left[thread_index()];
    });
}

__global__ void uses_right(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        unsigned sum = fill_right(x);
        return sum + read_shared(&right[thread_index()], 0);
    });
}

// The three arrays hold values at once, so none may lie over another.
__global__ void uses_all(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) {
        fill_left(x);
        fill_right(x * 10);
        fill_pool(x * 100);
        return left[thread_index()] + right[thread_index()] + pool[thread_index()];
    });
}

__global__ void passes_pointers(unsigned *out, int rounds) {
    compute(out, rounds, [out](unsigned x) {
        unsigned local = x, *global = &out[result_index()], *shared = &left[thread_index()];
        *global = *shared = x;
        return read_global(x & 1 ? global : nullptr, 1) + read_shared(x & 1 ? shared : nullptr, 2) +
               read_local(x & 1 ? &local : nullptr, x) + read_any(global, 0) + read_any(shared, 0);
    });
}

__global__ __attribute__((launch_bounds(threads))) void small(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return stirred(place(x)); });
}

__global__ __attribute__((launch_bounds(512))) void medium(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return stirred(x); });
}

// It must not be given the registers of stirred(), which are more than the 64 that it may have.
__global__ __attribute__((launch_bounds(1024))) void large(unsigned *out, int rounds) {
    compute(out, rounds, [](unsigned x) { return place(x); });
}

int main() {
    check_step("left", uses_left, [](unsigned x) { return scramble<1>(x) + x; });
    check_step("right", uses_right, [](unsigned x) { return scramble<2>(x) + scramble<4>(x); });
    check_step("pointers", passes_pointers,
               [](unsigned x) { return x & 1 ? 5 * scramble<4>(x) : 3 + x + 2 * scramble<4>(x); });
    check_step("small", small, [](unsigned x) { return scramble<6>(stir(scramble<5>(x + 2))); });
    dynamic_shared_bytes = threads * sizeof(unsigned);
    check_step("all", uses_all, [](unsigned x) { return x * 111; });
    block_size = 512;
    check_step("medium", medium, [](unsigned x) { return scramble<6>(stir(x)); });
    block_size = 1024;
    check_step("large", large, [](unsigned x) { return scramble<5>(x + 2); });
}
