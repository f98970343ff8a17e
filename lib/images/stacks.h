/* Gives AMDGPU kernels the stacks that their callees in other units need, after they are compiled.
 * A kernel's code does not depend on the size, which stands in its descriptor and its metadata. */
#pragma once

#include "lib/images/amdgpu_metadata.h"

/* `sizes` maps a kernel's name to the least that it must have. No stack is made smaller. */
void stacks_raise_in_descriptors(struct elf_edit *object, const struct map *sizes);
void stacks_raise_in_metadata(struct amdgpu_metadata *metadata, const struct map *sizes);
