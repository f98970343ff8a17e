/* Reads a bitcode module's summary off its IR. */
#pragma once

#include "lib/job/summary.h"

#include <llvm-c/Types.h>

struct summary summarise_module(struct arena *arena, LLVMModuleRef module);
