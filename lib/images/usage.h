/* What each kernel of an image needs of its GPU. */
#pragma once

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

    /* The rest is not encoded. */
    bool has_fixed_stack; /* all of its calls could be followed. From code object version 5 */

    /* These are a cubin's. */
    uint64_t frame_bytes; /* without its callees' */
    bool has_launch_bounds;

    /* These are AMDGPU's. */
    uint64_t accumulators; /* RESOURCE_REGISTERS covers these registers too */
    uint64_t most_threads;
    uint64_t wave_size;
    bool keeps_to_one_compute_unit; /* where a work-group could have two. From version 5 */
    bool can_have_dynamic_stack;    /* it is of version 5 or later */
    struct bytes encoded;           /* where it stands in the metadata */
    struct bytes encoded_arguments;
};

struct usage VEC_OF(struct kernel_usage);

void codec_kernel_usage(struct codec *codec, struct kernel_usage *kernel);
void codec_usage(struct codec *codec, struct usage *usage);

/* These leave out what they cannot read. `kernels` is the elements of amdhsa.kernels. */
struct usage usage_of_amdgpu_kernels(struct arena *arena, struct bytes kernels);
struct usage usage_of_amdgpu_metadata(struct arena *arena, const struct amdgpu_metadata *metadata);
struct usage usage_of_cubin(struct arena *arena, struct bytes cubin);

struct kernel_argument {
    const char *kind;
    uint64_t offset, size;
    struct bytes encoded;
};

struct kernel_arguments VEC_OF(struct kernel_argument);

struct kernel_arguments usage_arguments(struct arena *arena, const struct kernel_usage *kernel);

/* Of the functions that are not kernels. It gives only their registers and frames. */
struct usage usage_of_cubin_functions(struct arena *arena, struct bytes cubin);

/* NVIDIA does not document .nv.info, so the tests compare what we read with what cuobjdump prints.
 * The first two attributes are three numbers, in a kernel's own section. The others are a symbol's
 * index and a number. */
enum { CUBIN_MOST_THREADS = 0x05, CUBIN_REQUIRED_THREADS = 0x10 };
enum { CUBIN_FRAME = 0x11, CUBIN_LEAST_STACK = 0x12, CUBIN_REGISTERS = 0x2f };

/* Takes a record from the start of such a section. Returns false if it has no more. */
bool cubin_next_attribute(struct bytes *info, uint8_t *ret_attribute, struct bytes *ret_value);
