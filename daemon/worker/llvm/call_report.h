/* Describes a compiled unit's calls, so that the link can give each kernel what the functions of
 * other units need, and check that it has it. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

struct machine_functions VEC_OF(struct machine_function);

/* Call it after code generation. `measured` is empty unless pointers_need_measuring. Returns false
 * if it should have every function, and does not. */
bool call_report_make(struct arena *arena, LLVMModuleRef module,
                      const struct compile_parameters *parameters,
                      struct machine_functions measured, struct unit_report *ret_report);
