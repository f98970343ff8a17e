/* Tells LLVM what it would know in the whole program about the direct calls between units, so that
 * both sides get stock's code: see plan/cuts.h. */
#pragma once

#include "daemon/worker/llvm/bridge.h"

#include <llvm-c/Core.h>

/* Call it before optimising. */
void cut_functions_prepare(LLVMModuleRef module, const struct call_parameters *calls,
                           bool has_openmp);

struct shown_caller {
    LLVMValueRef kernel;
    LLVMValueRef callee;
    LLVMLinkage linkage; /* the callee's own */
    LLVMVisibility visibility;
};

struct shown_callers {
    VEC_FIELDS(struct shown_caller);
    struct arena *arena;
};

/* From LLVM 20, a late pass of AMDGPU's pipeline gives a function the launch bounds of its kernels.
 * It does so only if it sees every caller. So for that pass alone, we make each cut function local
 * and give it a kernel that stands in for its callers. Call this before the pass and after it. */
void cut_functions_show_callers(LLVMModuleRef module, const struct call_parameters *calls,
                                bool is_after, struct shown_callers *shown);

/* Deletes those kernels, once the pipeline is over. */
void cut_functions_remove_callers(struct shown_callers *shown);

/* Has the back end use block memory's own instructions through the parameters that always point
 * there. Call it after optimising, which would undo it. */
void cut_functions_narrow_pointers(LLVMModuleRef module, const struct call_parameters *calls,
                                   const struct bridge_lto *lto);
