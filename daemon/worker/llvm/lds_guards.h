/* LLVM has a pass that gives each AMDGPU kernel its LDS. What it gives depends on the module's
 * other kernels, so in a unit it could give too little or too much, where stock does not. */
#pragma once

#include <llvm-c/Types.h>

#include <stdbool.h>

/* Call these just before and after that pass. */
void lds_mark_uses(LLVMModuleRef module);
void lds_unmark_uses(LLVMModuleRef module);

/* Call it after that pass, or before generating code if that will run it. */
void lds_pass_kernel_number(LLVMModuleRef module);

/* True if the kernel called through a pointer when that pass ran, and so has the LDS of all that
 * one may lead to. A later pass may yet have found the callee. */
bool lds_was_given_for_pointers(LLVMValueRef kernel);

/* To save looking addresses up, the pass puts some variables in one block that several kernels
 * have. Returns true if a kernel could so get variables that it cannot reach, at the cost of room
 * for its dynamic LDS. The option has the pass make no such block. */
bool lds_block_may_crowd_out_dynamic(LLVMModuleRef module);
#define LDS_NO_BLOCK_OPTION "-amdgpu-lower-module-lds-strategy=table"
