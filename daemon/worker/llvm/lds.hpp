// Gives AMDGPU's pinned LDS variables the addresses that other units expect: see plan/pointers.h.
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm/IR/Module.h>

// Before optimising: keeps the pinned variables whole, as other units use them too.
void guardPinnedVariables(llvm::Module &module, const bridge_pointers &pointers);

// After optimising, which must have left LDS alone: gives all of it addresses. `lower` runs LLVM's
// pass.
void layOutLds(llvm::Module &module, const bridge_pointers &pointers,
               llvm::function_ref<void()> lower);
