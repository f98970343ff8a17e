// LDS that belongs to kernels, to their callees, and to functions that are reached through
// pointers.
#include "../common.h"

extern GLOBAL_LDS u32 board[96];
__device__ u32 reverse(u32), read_board(u32);
__global__ void plain(u32 *);

static NOINLINE __device__ u32 bytes(u32 x) {
    LOCAL_LDS unsigned char c[97];
    c[ITEM + 1] = x;
    barrier();
    x = c[96 - ITEM];
    barrier();
    return x;
}

__device__ u32 wide(u32 x) {
    alignas(16) LOCAL_LDS u64 w[96];
    w[ITEM] = (u64)x << 33;
    barrier();
    x = (w[(ITEM + 5) % 96] >> 32) + bytes(x) + ((u64)w & 15);
    barrier();
    return x;
}

__device__ u32 *where() {
    return board;
}

__device__ Function table[3] = {reverse, read_board, wide};
__device__ u32 *(*volatile finder)() = where;

NOINLINE __device__ u32 helper(u32 x) {
    LOCAL_LDS u32 h[96];
    h[ITEM] = x;
    barrier();
    x = h[(ITEM + 9) % 96];
    barrier();
    return x;
}

__global__ void own_too(u32 *out, u32 n) {
    LOCAL_LDS u32 mine[200];
    mine[ITEM] = INDEX * 7;
    mine[199 - ITEM] = 3;
    board[ITEM] = INDEX;
    barrier();
    u32 x = table[n](INDEX);
    barrier();
    out[INDEX] = x + mine[95 - ITEM] + mine[104 + ITEM] + board[95 - ITEM];
}

__global__ void none(u32 *out, u32 n) {
    out[INDEX] = table[n](table[2 - n](INDEX));
}

__global__ void mixed(u32 *out, u32 n) {
    board[ITEM] = ITEM;
    u32 x = helper(INDEX);
    x = table[n](x);
    out[INDEX] = helper(x) + bytes(ITEM) + reverse(x);
}

__global__ void address(u32 *out) {
    finder()[ITEM] = INDEX;
    barrier();
    out[INDEX] = board[95 - ITEM] + (finder() == board);
}

__global__ void direct(u32 *out) {
    out[INDEX] = helper(ITEM) + wide(INDEX);
}

int main() {
    RUN(plain);
    for (u32 n = 0; n < 3; n++) {
        RUN(own_too, n);
        RUN(mixed, n);
    }
    RUN(none, 0);
    RUN(none, 2);
    RUN(address);
    RUN(direct);
}
