/* Reads what an AMDGPU image says about its kernels, in its metadata and their descriptors. The
 * layouts are in LLVM's AMDGPUUsage, under "Code Object V3 and Above Metadata" and "Kernel
 * Descriptor". */
#pragma once

#include "daemon/cli/compare/elf_image.h"

struct amdgpu_kernel {
    struct kernel kernel; /* with no function yet */
    uint64_t address;     /* of its code */

    uint32_t arguments_register; /* UINT32_MAX if it gets no pointer to its arguments */
    uint64_t hidden_offset;      /* where its hidden arguments start, or would if it had any */
};

struct amdgpu_kernels {
    VEC_FIELDS(struct amdgpu_kernel);
    enum encoding encoding;
};

/* Returns false for damaged metadata. A kernel that a loader could not launch is left out. */
bool amdgpu_read_kernels(const struct elf_image *elf, struct amdgpu_kernels *ret_kernels);
