/* Fits the linkage of a module's globals to the way in which its object will be linked. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

/* Call it before optimising. In a unit, it makes all but the exports internal, even what LTO would
 * keep, since another unit may have its own copy. */
void linkage_settle(LLVMModuleRef module, const struct compile_parameters *parameters,
                    const struct map *exports);

/* Call it before generating code. */
void linkage_finish(LLVMModuleRef module, bool is_nvptx);
