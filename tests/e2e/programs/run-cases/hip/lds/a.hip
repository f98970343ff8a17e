#include "../common.h"

GLOBAL_LDS u32 board[96];

__device__ u32 reverse(u32 x) {
    LOCAL_LDS u32 t[96];
    t[ITEM] = x;
    barrier();
    x = t[95 - ITEM];
    barrier();
    return x;
}

__device__ u32 read_board(u32 x) {
    return board[(ITEM + 1) % 96] + x;
}

__global__ void plain(u32 *out) {
    LOCAL_LDS u32 mine[97];
    mine[ITEM] = INDEX;
    board[ITEM] = ITEM * 5;
    barrier();
    out[INDEX] = reverse(ITEM) + read_board(2) + mine[95 - ITEM];
}
