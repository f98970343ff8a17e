/* Describes what each function of a compiled unit uses and calls, so that the link can give each
 * kernel what the functions of other units need: see plan/settle.h. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

struct machine_functions VEC_OF(struct machine_function);

/* Call it after code generation. Returns false if the report needs an AMDGPU function that
 * `measured` lacks. */
bool call_report_make(struct arena *arena, LLVMModuleRef module,
                      const struct compile_parameters *parameters,
                      struct machine_functions measured, struct unit_report *ret_report);
