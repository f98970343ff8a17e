/* A rough hash of a function's instructions or a variable's value, which volatile names and the
 * rest of the module do not affect. No key depends on its telling two definitions apart. */
#pragma once

#include <llvm-c/Types.h>
#include <stdint.h>

uint64_t code_hash_of(LLVMValueRef global);
