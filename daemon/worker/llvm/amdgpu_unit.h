/* AMDGPU's back end decides some things about a kernel from the whole of its module, which in a
 * unit is only a part of the program. These see to it that it still decides rightly. */
#pragma once

#include "lib/job/parameters.h"

#include <llvm-c/Types.h>

/* Call it between optimising and generating code, once LDS has its addresses. */
void amdgpu_unit_prepare(LLVMModuleRef module, const struct call_parameters *calls);

/* Returns a bit for each of OPTIONAL_HIDDEN_ARGUMENTS that its code in this unit may read. */
uint32_t amdgpu_unit_hidden_arguments(LLVMValueRef function);

/* Some intrinsics mean something only in a kernel, and stock may inline a function that we cannot.
 * Returns the name of one that another function still calls, or NULL. */
const char *amdgpu_unit_find_stray_intrinsic(LLVMModuleRef module);
