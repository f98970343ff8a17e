/* The emulator's randomness. It all follows from EMULATE_SEED, so a run can be repeated. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t random_seed(void);
uint32_t random_below(uint32_t limit);

/* Gives memory or registers what a GPU would leave in them: nothing that a program can rely on. */
void fill_with_garbage(void *memory, size_t size);
