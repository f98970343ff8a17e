/* The planner cuts a program into units. The result depends on the program alone, and a change to
 * one kernel nearly always leaves the units of the others as they were: docs/caching.md has the
 * exceptions. It reads no bitcode, only summaries.
 *
 *   summary.h   what a worker found in one module: its symbols, and what each refers to
 *   program.h   which archive members are needed, and which definition of each name prevails
 *   order.h     the order in which modules are linked
 *   unsplit.h   the reasons for which a program is not cut; whole.h plans its one unit
 *   graph.h     what each definition reaches, and whether it may be copied or must exist once
 *   pointers.h  functions that are called through pointers
 *   inlining.h  which functions will stay out of line
 *   roots.h     what the image must have, and which of those must share a unit
 *   grouping.h  which other roots share one, for the sake of time and size
 *   plan.h      the units, and the owner of each variable
 *   unit.h      one unit's contents; slice.h says what to cut from each module for it
 *   declarations.h  what a unit may believe about what it only declares
 *   debug.h     the units for debug information that belongs to no kernel
 *   names.h     placeholders for the parts of names that change while the code does not
 *   late.h      what compiling showed the plan to lack, for the next plan
 *
 * Take three HIP kernels. HIP hides device functions; an exported `scale` would be a root too.
 *
 *     __device__ int total;                       // the host can read it
 *     static __device__ int calls;
 *     __device__ int scale(int x) { return 3 * x; }
 *     __global__ void add(int *p)   { total += scale(*p); }
 *     __global__ void count(int *p) { *p = scale(++calls); }
 *     __global__ void reset()       { total = 0; }
 *
 * The roots are the kernels and `total`. `scale` is only called, so it may be copied. The variables
 * are written, so each must exist once: `calls` with the only root that reaches it, and `total` in
 * its module's data unit. With SPLIT=max, the plan is:
 *
 *     unit   defines   has privately   only declares
 *     1      add       scale           total
 *     2      count     scale, calls
 *     3      reset                     total
 *     4      total
 *
 * Editing `count` changes the slices of unit 2 alone, and editing `scale` those of 1 and 2. With
 * SPLIT=on, kernels so small would share a unit, since each unit has a fixed cost. */
#pragma once

#include "lib/config/settings.h"
#include "lib/plan/pointers.h"
#include "lib/plan/roots.h"

#define NO_UNIT UINT32_MAX

struct unit_plan {
    struct node_list roots; /* what it defines for the image and for other units */
    uint64_t cost;
    uint32_t ties; /* the `enum tie` bits of its kernels */
};

struct plan {
    VEC(struct unit_plan) units;
    uint32_t *owner;       /* for each root and each variable with one owner, its unit */
    const char **new_name; /* for what is not exported, but has to be known across units */
    struct pointers pointers;
    struct inlining *inlining;
    const char *tie_causes[TIE_COUNT]; /* for each tie, by its bit: what makes it, or NULL */
};

/* `pointer_veto` is why code that uses function addresses must stay together, or NULL. */
struct plan plan_units(struct graph *graph, enum split_mode split, const char *pointer_veto);
