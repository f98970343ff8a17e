/* Intel's OpenMP runtime takes SPIR-V inside an ELF file, with notes that describe it. */
#pragma once

#include "lib/base/bytes.h"

struct bytes intel_elf_write(struct arena *arena, struct bytes spirv);
