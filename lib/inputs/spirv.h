/* The linkage of a SPIR-V module (specification, sections 2.3 and 2.13). */
#pragma once

#include "lib/inputs/elf_file.h"

/* Lists its entry points, exports and imports. Returns NULL, or what is wrong with it. */
const char *spirv_symbols(struct arena *arena, struct bytes module,
                          struct object_symbols *ret_symbols);
