// What a unit does about calls that it cannot see: from other units, and into them.
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm/IR/Module.h>

// A slice gives a function this attribute to ask for a second caller.
inline constexpr char secondCallerAttribute[] = "offload-linkd-second-caller";

// Adds an exported function that returns nothing, with one empty block.
llvm::Function *addFunction(llvm::Module &module, llvm::StringRef name,
                            llvm::ArrayRef<llvm::Type *> parameters);

// Adds a function that calls each of those. Returns it, or null if there are none.
llvm::Function *addSecondCaller(llvm::Module &module);

// Leaves a copy of an addressed function to its direct callers, and has its address be the real
// one's.
void separateCopies(llvm::Module &module, const bridge_pointers &pointers);

// For a call that it cannot follow, LLVM gives a kernel the most registers that any function of its
// module uses. This adds one, which nothing calls, that uses as many as those in other units do.
void addRegisterStandIn(llvm::Module &module, const uint32_t *registers);

// Has code generation call the request's note_machine_code.
void watchMachineCode(llvm::Module &module, const bridge_lto &request);
