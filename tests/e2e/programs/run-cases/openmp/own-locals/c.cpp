#include "helpers.h"

#pragma omp declare target
u32 by_pointer(u32 *seen, u32 n) {
    u32 mine[4];
    put(&mine[n % 4], n);
    put(seen, n + 1);
    return mine[n % 4];
}

u32 by_view(u32 n) {
    Row mine[2];
    fill(View{mine + n % 2}, n);
    return mine[n % 2].cells[n % 4];
}

u32 by_copy(const Row *rows, u32 n) {
    Row mine;
    fetch(View{&mine}, rows + n);
    return mine.cells[n];
}
#pragma omp end declare target
