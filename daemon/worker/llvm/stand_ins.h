/* A unit cannot see the calls that other units make, or the functions that it calls in them. These
 * add functions that stand in for those, so that LLVM decides as it would in the whole program. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

#define SECOND_CALLER "offload-linkd.caller"
#define REGISTER_STAND_IN "offload-linkd.registers"

/* Adds SECOND_CALLER, which calls each function that has asked for one: see plan/inlining.h. */
void stand_ins_add_second_caller(LLVMModuleRef module);

/* `names` are pointer targets of other units, of which this one has copies. Direct calls stay with
 * the copy, and every other use gets the address of the real function. */
void stand_ins_separate_copies(LLVMModuleRef module, struct words names);

/* For a call that it cannot follow, LLVM gives a kernel the most registers that any function of its
 * module uses. This adds REGISTER_STAND_IN, which nothing calls, and which uses that many. */
void stand_ins_add_registers(LLVMModuleRef module, const uint32_t *registers);
