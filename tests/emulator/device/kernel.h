/* What a kernel's descriptor and metadata ask for. See "Kernel Descriptor" in LLVM's AMDGPUUsage.
 */
#pragma once

#include "device/image.h"

/* What the hardware can put in a wave's first SGPRs, in the order in which it does. */
enum user_sgpr {
    USER_STACK_BUFFER,
    USER_DISPATCH_POINTER,
    USER_QUEUE_POINTER,
    USER_KERNARG_POINTER,
    USER_DISPATCH_ID,
    USER_FLAT_SCRATCH,
    USER_STACK_SIZE,
    USER_SGPR_KINDS
};

struct kernel {
    const char *name;
    struct image *image;
    const struct metadata *metadata;
    uint64_t descriptor_address, entry;

    unsigned lanes;
    unsigned vgprs, agprs;
    unsigned sgprs; /* On gfx9, VCC and the other special registers take the last few of these. */
    uint32_t lds_bytes, stack_bytes, kernarg_bytes;
    bool has_stack, has_dynamic_stack;
    bool spans_two_compute_units; /* gfx11's WGP mode. */
    bool keeps_denormals;         /* In single precision. */

    unsigned user_sgprs; /* A bit for each enum user_sgpr. */
    unsigned user_sgpr_count;
    unsigned preloaded_words, first_preloaded_word; /* Of the arguments. */
    bool has_group_id[3], has_group_info;
    unsigned item_id_dimensions;
};

/* It is a fault if the image lacks the kernel. */
struct kernel kernel_find(struct image *image, const char *name);
