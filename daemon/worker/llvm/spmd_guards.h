/* OpenMPOpt can make a sequential kernel SPMD: all threads then run its code, but only the first
 * makes its stores, in guarded regions, and the others wait for it. It does so more often in a
 * unit, where the kernel's functions have no other callers. These supply what its guards lack. */
#pragma once

#include <llvm-c/Types.h>

#include <stdbool.h>

/* Call these just before and after OpenMPOpt. The second returns false if a guard may be wrong in a
 * way that it cannot mend. */
void spmd_guards_prepare(LLVMModuleRef module);
bool spmd_guards_complete(LLVMModuleRef module);
