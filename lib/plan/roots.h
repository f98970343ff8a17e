/* Roots are the definitions that the image must have whether or not anything refers to them. Each
 * goes in exactly one unit. This finds them, and the ties that correctness puts between them. */
#pragma once

#include "lib/plan/inlining.h"

#define NO_ROOT UINT32_MAX
#define SEVERAL_ROOTS (UINT32_MAX - 1)

/* Why roots share a unit, other than to save a unit's fixed cost. Link records store these numbers.
 */
enum tie {
    TIE_ADDRESSES = 1 << 0,
    TIE_PRINTF = 1 << 1,
    TIE_CONSTRUCTORS = 1 << 2,
    TIE_UNOPTIMISED = 1 << 3,
    TIE_BLOCK_MEMORY = 1 << 4,
    TIE_KERNEL_REFERENCE = 1 << 5,
    TIE_SHARED_CODE = 1 << 6,
};

enum { TIE_COUNT = 7 };

struct root {
    uint32_t node;
    const char *stem; /* its name without the volatile parts */
    uint32_t rank;    /* of its module, to order the roots of one stem */
    uint32_t parent;  /* in the union-find forest whose trees become units */
    bool is_placed;   /* a rule has chosen its unit, so it takes no part in cutting by cost */
    uint32_t ties;
    bool calls_indirectly;

    /* Instructions, outside the OpenMP runtime. */
    uint64_t own_cost;
    uint64_t shared_cost; /* in out-of-line functions that other roots reach too */
    uint32_t heaviest_shared;
    uint32_t cluster; /* the same for all roots that such functions connect */
    bool uses_runtime;
};

struct roots {
    VEC_FIELDS(struct root);

    /* For each variable with one owner, a root that reaches it, or NO_ROOT. SEVERAL_ROOTS if those
     * that do could be in different units, whether or not they turn out to be. */
    uint32_t *user;

    uint32_t *reachers;           /* for each node that leads to code, how many roots reach it */
    uint32_t culprits[TIE_COUNT]; /* for each tie, by its bit: a node that makes it, or NO_NODE */
};

/* They are sorted by stem, so that their order does not depend on the link's. */
struct roots roots_find(struct graph *graph, const struct inlining *inlining);

uint32_t roots_leader(struct roots roots, uint32_t root);
void roots_join(struct roots roots, uint32_t a, uint32_t b);
