/* What each kernel of an image needs of its GPU. */
#pragma once

#include "lib/base/codec.h"
#include "lib/images/amdgpu_metadata.h"
#include "lib/job/parameters.h"

enum resource {
    RESOURCE_REGISTERS, /* on AMDGPU, the vector ones */
    RESOURCE_SCALAR_REGISTERS,
    RESOURCE_SHARED_BYTES,
    RESOURCE_SCRATCH_BYTES,
    RESOURCE_COUNT
};

struct kernel_usage {
    const char *name;
    uint64_t amounts[RESOURCE_COUNT];

    /* These are AMDGPU's, and are not encoded. */
    uint64_t accumulators; /* RESOURCE_REGISTERS covers these registers too */
    bool has_fixed_stack;  /* LLVM could follow all of its calls. From code object version 5 */
};

struct usage {
    VEC_FIELDS(struct kernel_usage);
};

void kernel_usage_code(struct codec *codec, struct kernel_usage *kernel);
void usage_code(struct codec *codec, struct usage *usage);

/* These leave out what they cannot read. `kernels` is the elements of amdhsa.kernels. */
struct usage usage_of_amdgpu_kernels(struct arena *arena, struct bytes kernels);
struct usage usage_of_amdgpu_metadata(struct arena *arena, const struct amdgpu_metadata *metadata);
struct usage usage_of_cubin(struct arena *arena, struct bytes cubin);

/* Returns one of `callers`, the kernels that call through pointers, that is not known to have all
 * that the functions of other units need; or NULL. */
const char *usage_find_short_kernel(struct arena *arena, const char *arch, struct usage usage,
                                    struct words callers, const struct pointer_parameters *needs);
