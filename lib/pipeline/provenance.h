/* How an image was made. The steps work from its `program` and `unsplit_reason`, and `explain`
 * reads it afterwards. It borrows from the link's arena. */
#pragma once

#include "lib/plan/bottleneck.h"

struct unit_provenance {
    struct node_list roots;
    uint32_t ties;
    uint64_t callee_needs_hash; /* of the LDS that its kernels keep for other units; or 0 */

    /* Of its compile job. */
    struct digest key;
    enum job_origin origin;
    uint64_t cost;
    uint64_t work_ms;
};

struct unit_provenances VEC_OF(struct unit_provenance);

struct image_provenance {
    const char *target;     /* its triple and architecture */
    struct bytes usage;     /* encoded */
    enum job_origin origin; /* of the whole image, unless it was planned */

    /* The rest is set only if it was planned. A toolchain with no worker sets just the reason. */
    const struct program *program;
    struct graph graph;
    uint64_t options_hash;
    const char *unsplit_reason;        /* why it is one module, or NULL */
    struct unit_provenances units;     /* those with code */
    const char *tie_causes[TIE_COUNT]; /* for each tie, by its bit: what made it, or NULL */
    struct bottleneck bottleneck;      /* if one unit took most of the time of compiling */
};

struct image_provenances {
    VEC_FIELDS(struct image_provenance);
    uint64_t link_hash; /* of the inputs and options of all the images */
};
