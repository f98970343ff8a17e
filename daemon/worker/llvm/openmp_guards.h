/* OpenMPOpt has faults that depend on what else is in the module. A unit can meet one in a kernel
 * that the whole program compiles rightly, so we keep them from happening. */
#pragma once

#include "daemon/worker/llvm/values.h"

/* OpenMPOpt's analysis starts from the best case, and gives up after 256 rounds. It then forgets to
 * take back its guess that a kernel can run on all threads at once, so that sequential code runs on
 * every one of them. A chain of dependent instructions takes a round for each, and a unit lets the
 * analysis follow longer ones than the whole program does. Nearly all need far fewer rounds than
 * this, and a link checks for those that do not. */
#define OPENMP_ROUNDS_OPTION "-openmp-opt-max-iterations=16384"

/* Keeps all kernels as they were written. */
#define OPENMP_NO_SPMD_OPTION "-openmp-opt-disable-spmdization"

/* A function that is weak only while OpenMPOpt runs. */
struct weakened_function {
    const char *name;
    LLVMLinkage linkage;
};

struct openmp_guards {
    struct arena *arena;
    VEC(struct weakened_function) weakened;
    bool needs_no_spmd; /* it may have made a kernel SPMD wrongly all the same */
};

/* Call these around each run of OpenMPOpt over the module. */
void openmp_guard_before_pass(struct openmp_guards *guards, LLVMModuleRef module);
void openmp_guard_after_pass(struct openmp_guards *guards, LLVMModuleRef module);
