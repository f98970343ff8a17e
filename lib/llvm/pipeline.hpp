// Optimisation that lto::Config cannot express.
#pragma once

#include <llvm/LTO/Config.h>

// Runs LTO's default pipeline, guarded against a fault of OpenMPOpt's that deletes calls.
void optimiseWithOpenMPGuard(llvm::Module &module, const llvm::lto::Config &config);

// Runs a pipeline given as text, as clang does under -openmp-opt-disable.
void optimiseWithoutOpenMPOpt(llvm::Module &module, const llvm::lto::Config &config,
                              llvm::StringRef pipeline);

// Below -O2 the pipeline leaves functions that are dead, or will be once the back end has inlined
// what it must. LLVM 19's AMDGPU back end crashes on them.
void dropUnreachable(llvm::Module &module, bool afterInlining);
