/* Reads a kernel's launch bounds, and writes them for AMDGPU. */
#pragma once

#include "lib/base/map.h"
#include "lib/job/callers.h"

#include <llvm-c/Types.h>

/* `annotations` are the kernel's entries in nvvm.annotations, by key. That is where LLVM 19 keeps
 * NVPTX's bounds, which later became attributes. */
struct launch_bounds launch_bounds_read(LLVMValueRef kernel, const struct map *annotations);

void launch_bounds_write(LLVMValueRef kernel, struct launch_bounds bounds);
