/* How the device images of our link differ from those of the stock tools'. */
#pragma once

#include "daemon/cli/compare/fault.h"
#include "daemon/cli/compare/instructions.h"
#include "daemon/cli/compare/output.h"

/* Of an image, a kernel or a symbol. */
enum presence { IN_BOTH, ONLY_IN_STOCK, ONLY_IN_OURS };

struct kernel_difference {
    const char *name;
    enum presence presence;
    enum instructions instructions;
    const char *callee; /* the function that differs, if the kernel's own code does not */
    uint64_t differing; /* how many instructions, in all that it reaches */

    /* NULL where the kernel is absent, and on the CPU device. */
    const struct kernel *stock;
    const struct kernel *ours;
};

enum symbol_change {
    SYMBOL_MISSING,
    SYMBOL_RESIZED,
    SYMBOL_ADDED,
    SYMBOL_IMPORT_ADDED,
    SYMBOL_IMPORT_DROPPED,
    SYMBOL_CHANGE_COUNT
};

struct symbol_difference {
    const char *name;
    enum symbol_change change;
    uint64_t stock_size;
    uint64_t our_size;
};

struct image_difference {
    struct packed_image image; /* stock's, unless only we have it */
    enum presence presence;
    bool is_identical; /* byte for byte */
    bool is_for_cpu;
    const char *unreadable;                /* why nothing in it was compared, or NULL */
    VEC(struct kernel_difference) kernels; /* all of them, by name */
    VEC(struct symbol_difference) symbols; /* only those that differ, by name */
    struct function_differences functions; /* all that both images' tables hold, by name */
    struct faults faults;                  /* those of kernels, and then those of variables */
};

struct difference {
    VEC(struct image_difference) images;

    /* What fails a comparison. */
    size_t missing_images;
    size_t missing_kernels;
    size_t missing_symbols;
    size_t resized_symbols;
    size_t faults;
    size_t unchecked_images; /* they cannot be read, and their bytes differ */
};

struct difference difference_of(struct arena *arena, struct packed_images stock,
                                struct packed_images ours);

bool difference_passes(const struct difference *difference);
