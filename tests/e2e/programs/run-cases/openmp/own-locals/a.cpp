// In a kernel that is made SPMD, each thread has its own copy of the sequential code's locals. A
// helper's store to one must then not be left to the first thread.
#include "helpers.h"

#pragma omp declare target
static inline void spread(u32 *out, u32 value) {
#pragma omp parallel for num_threads(4) firstprivate(value)
    for (u32 i = 1; i < 200; i++)
        out[i] = value;
}
#pragma omp end declare target

static void pointer(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    spread(out, by_pointer(out, out[1] + 7));
}

static void view(u32 *out) {
#pragma omp target map(tofrom : out[ : 200])
    spread(out, by_view(out[1] + 7));
}

static void copy(u32 *out) {
    Row rows[2] = {{{1, 2, 3}}, {{4, 5, 6}}};
#pragma omp target map(rows) map(tofrom : out[ : 200])
    spread(out, by_copy(rows, out[1] + 1));
}

static void together(u32 *out) {
#pragma omp target parallel for num_threads(4) map(tofrom : out[ : 200])
    for (u32 i = 0; i < 4; i++) {
        put(out + 100 + i, i);
        fill(View{reinterpret_cast<Row *>(out) + i}, i);
    }
}

int main() {
    RUN(pointer);
    RUN(view);
    RUN(copy);
    RUN(together);
}
