/* Reads a bitcode module's summary off its IR. */
#pragma once

#include "lib/plan/summary.h"

#include <llvm-c/Types.h>

/* Returns -ENOTSUP if the module has assembly that reads files. */
int summarise_module(struct arena *arena, LLVMModuleRef module, struct summary *ret_summary);
