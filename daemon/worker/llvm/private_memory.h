/* Could an address be that of a local, of which each thread has its own? */
#pragma once

#include <llvm-c/Types.h>

#include <stdbool.h>

/* True if the function or its callees may put the address of one of its locals in memory, or
 * otherwise where we cannot follow it. */
bool private_memory_escapes_from(LLVMValueRef function);

/* `has_escaped` says that this is so of a function that may be on the stack. */
bool private_memory_may_be_at(LLVMValueRef address, bool has_escaped);
