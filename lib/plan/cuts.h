/* Decides which functions are *cut* from their callers: compiled once, in a unit with no kernels,
 * and called directly from other units.
 *
 * A program of a few kernels over much code gains nothing from units of kernels, and one of many
 * kernels over the same code would compile that code again in each. But a call between units is a
 * real call, which saves and restores what the ABI says. So a function is cut only if stock would
 * call it too, and if it is large enough, with its callees, for that cost to be small.
 *
 *     function   instructions  is                         so it is
 *     scale      20            inlined                    copied
 *     check      90            noinline                   copied, being small
 *     reduce     30            noinline, and calls `ring` cut
 *     ring       9,000         noinline                   left with `reduce`, its only caller
 *
 * What the callers would have told the optimiser is passed down (callers.h), and what the function
 * needs of its kernels is added up when the image is linked (settle.h). Where neither can make up
 * for the cut, the function stays with its callers, and the verdict says why. */
#pragma once

#include "lib/config/settings.h"
#include "lib/plan/callers.h"
#include "lib/plan/inlining.h"
#include "lib/plan/pointers.h"

enum verdict {
    VERDICT_INLINED, /* or it is no function, or has no direct callers */
    VERDICT_CUT,
    VERDICT_SMALL,
    VERDICT_WITH_WRAPPER,

    /* It would be cut, but for this. */
    VERDICT_UNUSUAL,           /* it is variadic or has an alias, or calls to it may be added */
    VERDICT_TRAIT,             /* it has one of cuts_obstacles */
    VERDICT_TIED_POINTERS,     /* it comes to a tied pointer target */
    VERDICT_BLOCK_MEMORY,      /* its block memory would cost some kernel room */
    VERDICT_OPENMP_CALLER,     /* OpenMPOpt has to see it to optimise a caller */
    VERDICT_RECURSION,         /* larger frames would make the same stack hold fewer rounds */
    VERDICT_FUNCTION_ARGUMENT, /* stock may resolve a call through its parameter */
    VERDICT_FOLDED_ARGUMENT, /* stock may find that an argument is a constant, which we cannot name
                              */
    VERDICT_UNKNOWN_STACK,   /* stock may find the size of its kernel's stack */
    VERDICT_FINDING,
    VERDICT_COUNT
};

/* What the decision rests on. Each array is for each node. */
struct cut_inputs {
    const struct graph *graph;
    const uint32_t *traits;
    const struct inlining *inlining;
    struct callers_of_all callers;
    struct pointers pointers;
    enum split_mode split;
    bool allows_cuts;
    bool *keeps_lds_callees; /* of a kernel whose callees' LDS cannot be pinned without waste */
};

struct cuts {
    enum verdict *verdicts;
    uint32_t *totals; /* roughly, the instructions of each node and of all that it calls */
};

struct cuts cuts_decide(struct arena *arena, const struct cut_inputs *inputs);

/* Returns the traits that a function must not have, if it is to be cut. */
uint32_t cuts_obstacles(const struct program *program);
