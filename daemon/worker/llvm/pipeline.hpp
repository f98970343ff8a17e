// Optimisation that lto::Config cannot express.
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm/LTO/Config.h>

struct Precautions {
    bool leavesLds;               // for lowerLds, later
    llvm::Function *secondCaller; // to be dropped once inlining is over; or null
};

// Runs LTO's default pipeline.
void optimiseWithPrecautions(llvm::Module &module, const llvm::lto::Config &config,
                             const bridge_lto &request, Precautions precautions);

// Gives AMDGPU's LDS variables their addresses.
void lowerLds(llvm::Module &module, const llvm::lto::Config &config, const bridge_lto &request);

// Runs a pipeline given as text, as clang does under -openmp-opt-disable.
void optimiseWithoutOpenMPOpt(llvm::Module &module, const llvm::lto::Config &config,
                              llvm::StringRef pipeline);

// Below -O2 the pipeline leaves functions that are dead, or will be once the back end has inlined
// what it must. LLVM 19's AMDGPU back end crashes on them.
void dropUnreachable(llvm::Module &module, bool afterInlining);
