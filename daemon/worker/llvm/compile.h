/* Takes a unit, or a whole program, through LTO and code generation. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

/* As the backend's `compile` describes it. */
int compile_bitcode(const struct compile_parameters *parameters, struct bytes_list inputs,
                    struct results *results, struct unit_report *ret_report);
