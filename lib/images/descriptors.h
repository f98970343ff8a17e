/* Writes what the link has settled for AMDGPU kernels (plan/settle.h) over what LLVM guessed. A
 * kernel's code does not depend on it. It stands twice: in the kernel's descriptor, which the GPU
 * reads, and in the metadata, which the runtime reads. */
#pragma once

#include "lib/images/amdgpu_metadata.h"
#include "lib/job/parameters.h"

struct settlement {
    const char *processor;
    const struct image_needs *needs;
    struct map indices; /* of the kernels that call out of their units, by name */
};

struct settlement settlement_of(struct arena *arena, const char *processor,
                                const struct image_needs *needs);

void settlement_write_descriptors(const struct settlement *settlement, struct elf_edit *object);
void settlement_write_metadata(const struct settlement *settlement,
                               struct amdgpu_metadata *metadata);

/* Returns a kernel whose descriptor is not as settled in the linked image, or NULL. */
const char *settlement_find_unwritten(struct arena *arena, const struct settlement *settlement,
                                      struct bytes image);
