/* Reads what ptxas and nvlink record about a cubin's functions: their registers and stacks, their
 * launch bounds, and who calls whom. NVIDIA does not document these sections, but `cuobjdump -elf`
 * prints them. */
#pragma once

#include "daemon/cli/compare/elf_image.h"

/* Fills in the behaviour of the image's functions and the launches of its kernels. */
void cubin_read_info(const struct elf_image *elf, const uint32_t *part_of_symbol,
                     struct image *image);
