#include "../common.h"

struct Row {
    u32 cells[12];
};

struct View {
    Row *row;
};

#pragma omp declare target
void put(u32 *at, u32 value);
void fill(const View &view, u32 value);
void fetch(const View &view, const Row *from);

u32 by_pointer(u32 *seen, u32 n);
u32 by_view(u32 n);
u32 by_copy(const Row *rows, u32 n);
#pragma omp end declare target
