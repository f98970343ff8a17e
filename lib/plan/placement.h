/* Decides for each function where its code goes, why, and what its callers must provide.
 *
 * Most functions are *copied* into each unit that calls them, so that LLVM can inline them and work
 * out each kernel's resources. A function that a pointer may lead to must have one address, so it
 * has *its own unit*, though a unit that also calls it directly has a copy for those calls. Some
 * code is right only if all of its kind is in one object. That is *tied*, and so are its callers.
 *
 * For example, on AMDGPU:
 *
 *     function   does                       is placed      because      its callers provide
 *     scale      arithmetic                 copied
 *     area       is virtual, and uses LDS   own unit       its address  block memory
 *     report     calls printf               tied           TIE_PRINTF   the unit that prints
 *     check      is a kernel, calls report  tied           TIE_PRINTF
 *
 * This pass reads the graph and changes nothing in it. Later passes start from its result. */
#pragma once

#include "lib/plan/inlining.h"
#include "lib/plan/pointers.h"

/* Why kernels share a unit, other than to save a unit's fixed cost. Link records store these. */
enum tie {
    TIE_ADDRESSES = 1 << 0,        /* they use function pointers, whose targets cannot have units */
    TIE_PRINTF = 1 << 1,           /* the numbers of its formats would clash between objects */
    TIE_CONSTRUCTORS = 1 << 2,     /* they run from one list, in link order */
    TIE_UNOPTIMISED = 1 << 3,      /* each unit would keep a whole copy of the OpenMP runtime */
    TIE_BLOCK_MEMORY = 1 << 4,     /* a native object may use it, so there must be one copy */
    TIE_KERNEL_REFERENCE = 1 << 5, /* one refers to another. ties.h finds this one */
    TIE_SHARED_CODE = 1 << 6,      /* copies would cost too much. grouping.h finds this one */
};

enum { TIE_COUNT = 7 };

/* What a function and all that it reaches need of the unit and the kernel that call it. */
enum need {
    NEED_POINTER_TARGETS = 1 << 0, /* the resources of whatever a pointer may lead to */
    NEED_PRINTF_FORMATS = 1 << 1,  /* the one list of numbered formats */
    NEED_BLOCK_MEMORY = 1 << 2,
    NEED_OPENMP_RUNTIME = 1 << 3,
};

enum place_kind { PLACE_COPIED, PLACE_OWN_UNIT, PLACE_TIED };

struct place {
    enum place_kind kind; /* for PLACE_OWN_UNIT, the graph's `taker` is the reason */
    uint32_t ties;        /* the reasons for PLACE_TIED */
    uint32_t causes;      /* the ties for which the node itself is to blame, and not a callee */
    uint32_t needs;
    bool is_root; /* the image must have it, so exactly one unit defines it */
};

struct placement {
    const struct program *program;
    const struct graph *graph;
    const struct inlining *inlining;
    const struct reach *reach; /* the graph's `along` */
    const char *why_together;  /* why pointer targets have no units of their own; or NULL */

    /* For each node. A table has a place too, since it passes needs on to its users. */
    struct place *places;
    enum sharing *sharing;
    struct pinned_variable *pinned; /* its alignment is 0 if it is not pinned */

    uint32_t pinned_bytes;
};

/* Returns false, having added a finding, if the pointer targets cannot have units of their own. */
bool placement_decide(struct arena *arena, const struct graph *graph,
                      const struct inlining *inlining, struct findings *findings,
                      struct placement *ret_placement);

static inline bool placement_has_own_unit(const struct placement *placement, uint32_t node) {
    return node != NO_NODE && placement->places[node].kind == PLACE_OWN_UNIT;
}
