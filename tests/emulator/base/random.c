#include "base/random.h"

#include "base/util.h"

enum { POOL_WORDS = 4096 };

uint64_t random_seed(void) {
    return setting("EMULATE_SEED", 0);
}

/* SplitMix64. */
static uint64_t next_random(void) {
    static uint64_t state;
    if (!state)
        state = random_seed();
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint32_t random_below(uint32_t limit) {
    return (uint32_t)(next_random() % limit);
}

/* Every wave needs kilobytes of it, so it is copied from a random place in a pool. */
void fill_with_garbage(void *memory, size_t size) {
    static uint64_t pool[POOL_WORDS];
    if (!pool[0])
        for (size_t i = 0; i < POOL_WORDS; i++)
            pool[i] = next_random();

    const size_t half = sizeof pool / 2;
    for (size_t done = 0; done < size; done += half)
        memcpy((char *)memory + done, (char *)pool + random_below(half),
               smaller(size - done, half));
}
