/* A unit cannot see the calls that other units make, or the addresses that they use. These add
 * functions that stand in for those, so that LLVM decides as it would in the whole program. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

#define SECOND_CALLER "offload-linkd.caller"

/* Adds SECOND_CALLER, which calls each function that has asked for one: see plan/inlining.h. */
void stand_ins_add_second_caller(LLVMModuleRef module);

/* `names` are pointer targets of other units, of which this one has copies. Direct calls stay with
 * the copy, and every other use gets the address of the real function. */
void stand_ins_separate_copies(LLVMModuleRef module, struct words names);

/* Adds an AMDGPU kernel that calls `callee`, with arguments of which nothing is known. */
LLVMValueRef stand_ins_add_kernel(LLVMValueRef callee);
