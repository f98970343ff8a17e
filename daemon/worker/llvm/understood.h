/* The lists of what the planner understands in a module. Cutting is safe only for what is on them,
 * so whatever else a compiler brings keeps the program in one module.
 *
 * The functions that return text give NULL for what is understood, and otherwise a phrase that
 * completes "a.o has ...". */
#pragma once

#include "lib/job/summary.h"

#include <llvm-c/Types.h>

const char *understood_check_module(struct arena *arena, LLVMModuleRef module);

/* `symbol` is the global's, with SYMBOL_KEPT set if it is in a "used" list. */
const char *understood_check_global(struct arena *arena, LLVMValueRef global,
                                    const struct symbol *symbol);

const char *understood_check_intrinsic(const char *name);

/* True for a section of offload entries, through which the host finds kernels and variables. */
bool section_holds_entries(const char *section);
