/* What a module's code does with a variable's address. */
#pragma once

#include <llvm-c/Types.h>

#include <stdint.h>

/* Returns any of SYMBOL_WRITTEN, SYMBOL_ESCAPES and SYMBOL_LENT. When in doubt, it escapes. */
uint32_t uses_of_variable(LLVMValueRef variable);
