#include "../common.h"

#pragma omp declare target
void put(u32 *at, u32 value, bool keeps = false);

u32 through_local(u32 value) {
    u32 mine = 0;
    put(&mine, value);
    return mine;
}
#pragma omp end declare target
