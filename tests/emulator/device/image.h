/* Loads a linked AMDGPU image into the device's memory, as ROCm's loader does. An image lasts as
 * long as the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "device/gpu.h"
#include "device/metadata.h"

struct symbol {
    const char *name;
    uint64_t address, size;
    bool is_function;
    bool is_exported; /* It is in .dynsym, which is all that a runtime looks at. */
};

struct image {
    const struct gpu *gpu;
    bool may_use_xnack;
    uint64_t base;
    uint64_t code_start, code_size;
    struct symbol *symbols;
    size_t symbol_count;
    struct metadata kernels; /* Those of all its notes. */
    /* For waves of 32 and of 64: the instruction at each word of code, once it has been run. */
    struct instruction **decoded[2];
};

/* The GPU that these bytes are an image for. NULL if it cannot be emulated, or if EMULATE_GPU names
 * another. */
const struct gpu *image_gpu(const void *bytes, size_t size);

/* `bytes` must be for such a GPU, and must last. */
struct image *image_load(const void *bytes, size_t size);

/* The exported symbol whose name is `name` and then `suffix`, or NULL. */
const struct symbol *image_symbol(const struct image *image, const char *name, const char *suffix);

/* The function that holds an address, or NULL. */
const struct symbol *image_function_at(const struct image *image, uint64_t address);
