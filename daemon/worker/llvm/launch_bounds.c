#include "daemon/worker/llvm/launch_bounds.h"

#include "daemon/worker/llvm/values.h"

#include <stdlib.h>

static const char threads_name[] = "amdgpu-flat-work-group-size";
static const char waves_name[] = "amdgpu-waves-per-eu";

enum { LARGEST_WORK_GROUP = 1024, DIMENSIONS = 3 };

struct numbers {
    uint32_t items[DIMENSIONS]; /* 0 for those that are left out */
};

static struct numbers numbers_in(struct arena *arena, LLVMValueRef kernel, const char *attribute) {
    const char *text = function_attribute_text(arena, kernel, attribute);
    struct words words = text_split(arena, text ? text : "", ",");
    struct numbers numbers = {{0}};
    for (size_t i = 0; i < words.count && i < DIMENSIONS; i++)
        numbers.items[i] = (uint32_t)strtoul(words.items[i], NULL, 10);
    return numbers;
}

/* Returns the product of the bound's dimensions, or 0 if the kernel has no such bound. */
static uint32_t nvptx_bound(struct arena *arena, LLVMValueRef kernel, const struct map *annotations,
                            const char *name) {
    static const char *const suffixes[] = {"", "x", "y", "z"};
    enum { MORE_THAN_ANY = 1 << 16 };
    struct numbers numbers = numbers_in(arena, kernel, text_format(arena, "nvvm.%s", name));
    uint64_t product = 0;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        uint32_t factor =
            map_get(annotations, bytes_of(text_format(arena, "%s%s", name, suffixes[i])));
        if (factor == MAP_ABSENT)
            factor = i ? numbers.items[i - 1] : 0;
        if (factor)
            product = product ? product * factor : factor;
        product = product < MORE_THAN_ANY ? product : MORE_THAN_ANY;
    }
    return (uint32_t)product;
}

/* A multiprocessor has four parts, each with 16,384 registers. A warp is in one part, and gets them
 * in multiples of 8 for each thread (CUDA's cuda_occupancy.h). */
static uint32_t registers_for(uint64_t threads, uint64_t blocks) {
    enum {
        PARTS = 4,
        REGISTERS_IN_A_PART = 16384,
        WARP = 32,
        GRANULE = 8,
        FEWEST = 24,
        MOST = 255
    };
    uint64_t warps_in_a_part = ((threads + WARP - 1) / WARP * blocks + PARTS - 1) / PARTS;
    uint64_t registers = REGISTERS_IN_A_PART / WARP / warps_in_a_part / GRANULE * GRANULE;
    /* ptxas ignores a number of blocks that cannot fit. */
    if (registers < FEWEST)
        return blocks > 1 ? registers_for(threads, 1) : FEWEST;
    return registers < MOST ? (uint32_t)registers : 0;
}

static struct launch_bounds read_nvptx(struct arena *arena, LLVMValueRef kernel,
                                       const struct map *annotations) {
    uint32_t threads = nvptx_bound(arena, kernel, annotations, "reqntid");
    uint32_t blocks = nvptx_bound(arena, kernel, annotations, "minctasm");
    if (!threads)
        threads = nvptx_bound(arena, kernel, annotations, "maxntid");
    return launch_bounds_join(
        (struct launch_bounds){.most_registers =
                                   nvptx_bound(arena, kernel, annotations, "maxnreg")},
        (struct launch_bounds){.most_registers =
                                   threads ? registers_for(threads, blocks ? blocks : 1) : 0});
}

struct launch_bounds launch_bounds_read(LLVMValueRef kernel, const struct map *annotations) {
    AUTO_ARENA struct arena scratch = {0};
    if (!function_is_amdgpu_kernel(kernel))
        return read_nvptx(&scratch, kernel, annotations);
    struct numbers threads = numbers_in(&scratch, kernel, threads_name);
    struct numbers waves = numbers_in(&scratch, kernel, waves_name);
    if (threads.items[0] <= 1 && threads.items[1] >= LARGEST_WORK_GROUP)
        threads = (struct numbers){{0}};
    return (struct launch_bounds){threads.items[0], threads.items[1], waves.items[0],
                                  waves.items[1]};
}

void launch_bounds_write(LLVMValueRef kernel, struct launch_bounds bounds) {
    AUTO_ARENA struct arena scratch = {0};
    if (bounds.most_threads)
        LLVMAddTargetDependentFunctionAttr(
            kernel, threads_name,
            text_format(&scratch, "%u,%u", bounds.least_threads, bounds.most_threads));
    if (bounds.least_waves)
        LLVMAddTargetDependentFunctionAttr(
            kernel, waves_name,
            bounds.most_waves
                ? text_format(&scratch, "%u,%u", bounds.least_waves, bounds.most_waves)
                : text_format(&scratch, "%u", bounds.least_waves));
}
