/* Reads what a call passes, for a summary: see job/callers.h. A callee is compiled on the strength
 * of it, so it must be true of every run. */
#pragma once

#include "lib/job/callers.h"

#include <llvm-c/Types.h>

struct arguments arguments_of_call(struct arena *arena, LLVMValueRef call, LLVMValueRef callee);
