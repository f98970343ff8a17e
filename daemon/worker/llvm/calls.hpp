// What a unit does about calls that it cannot see: from other units, and into them.
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm/IR/Module.h>

// A slice gives a function this attribute to ask for a second caller.
inline constexpr char secondCallerAttribute[] = "offload-linkd-second-caller";

// Adds a function that calls each of those. Returns it, or null if there are none.
llvm::Function *addSecondCaller(llvm::Module &module);

// Leaves a copy of an addressed function to its direct callers, and has its address be the real
// one's.
void separateCopies(llvm::Module &module, const bridge_pointers &pointers);

// Before optimising: keeps the pinned variables whole, as other units use them too.
void guardPinnedVariables(llvm::Module &module, const bridge_pointers &pointers);

// After optimising, which must have left LDS alone: gives all of it addresses. `lower` runs LLVM's
// pass.
void layOutLds(llvm::Module &module, const bridge_pointers &pointers,
               llvm::function_ref<void()> lower);

// AMDGPU's, including those that do so in a callee.
llvm::SmallVector<llvm::Function *> findKernelsThatCallIndirectly(llvm::Module &module);

// For a call that it cannot follow, LLVM gives a kernel the most registers that any function of its
// module uses. This adds one, which nothing calls, that uses as many as those in other units do.
void addRegisterStandIn(llvm::Module &module, const uint32_t *registers);

// Watches code generation, and raises `registers` to what each function uses. Returns a function
// that says afterwards whether it saw them all.
std::function<bool()> measureRegisters(llvm::Module &module, uint32_t *registers);
