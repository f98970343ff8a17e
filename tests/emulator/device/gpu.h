/* The GPUs that can be emulated. */
#pragma once

#include <stdbool.h>

struct gpu {
    const char *name;
    unsigned elf_machine; /* EF_AMDGPU_MACH, in the ELF header's flags. */
    bool is_gfx11;        /* Otherwise it is of gfx9, and has AGPRs and only waves of 64. */
    /* The hardware points FLAT_SCRATCH at a wave's stack, where older ones leave it to the code. */
    bool has_architected_scratch;
    unsigned vgpr_file_bytes;  /* Of one SIMD. */
    unsigned vgpr_block_bytes; /* The unit in which a SIMD hands that file out. */
    unsigned wave_scratch_bytes;
};

/* Returns NULL if it is not one of them. */
const struct gpu *gpu_of_machine(unsigned elf_machine);
