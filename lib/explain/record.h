/* Why a link took its time: what `explain` prints. It is stored, so its numbers keep their
 * meanings. Versions 1 and 4 are still read, and what they lack is read as "" or 0. */
#pragma once

#include "lib/images/usage.h"

enum { RECORD_VERSION = 5 };

enum cause {
    CAUSE_NONE, /* its unit was not compiled */
    CAUSE_FIRST_SEEN,
    CAUSE_CODE,
    CAUSE_CALLEE,
    CAUSE_OPTION,
    CAUSE_TOOLCHAIN,
    CAUSE_EVICTED,
    CAUSE_NEIGHBOUR,
    CAUSE_DEBUG_INFO,
    CAUSE_UNIT,
    CAUSE_VERIFY,
    CAUSE_CALLEE_RESOURCES,
    CAUSE_COUNT
};

/* Where a kernel or another function is from. What is not known is "" or 0. */
struct function_source {
    const char *object;
    const char *file;
    uint32_t line;
};

struct function_record {
    const char *name;
    enum cause cause;
    const char *callee; /* for CAUSE_CALLEE: a function or a variable */
    struct function_source source;
};

struct function_records VEC_OF(struct function_record);

struct unit_record {
    enum job_origin origin;
    uint64_t cost;
    uint64_t work_ms;
    uint32_t ties;
    struct function_records kernels; /* only if it was compiled, or has ties */

    /* If it was compiled and has no kernels, what it defines for other units. */
    struct function_records functions;
};

struct usage_change {
    struct kernel_usage before;
    struct kernel_usage after;
    struct function_source source;
};

struct image_record {
    const char *target;
    bool was_planned;
    enum job_origin origin;        /* if it was not */
    const char *unsplit_reason;    /* why it is one module, or "" */
    VEC(struct unit_record) units; /* if it was not planned, only those with ties */
    VEC(struct usage_change) changes;

    /* By the number of the tie's bit, each a phrase or "". */
    struct words tie_causes;

    /* Why one unit took most of the time, and what would help. Each may be "". */
    const char *bottleneck;
    const char *advice;
};

enum ending { ENDING_LINKED, ENDING_FAILED, ENDING_DELEGATED, ENDING_COUNT };

struct link_record {
    const char *output;
    uint64_t time_us; /* since 1970 */
    enum ending ending;
    const char *subject; /* the cause of a delegation or a failure, or a host linker that we ran */
    uint64_t device_ms;
    uint64_t host_ms;
    VEC(struct image_record) images;

    uint64_t run_id;               /* of the driver, if it ran a link for each image; or 0 */
    const char *native_input;      /* one that -foffload-lto would have let us split, or "" */
    const char *failed_delegation; /* why a link that then failed was delegated, or "" */
};

/* Reading fails for any other version. */
void codec_link_record(struct codec *codec, struct link_record *record);

/* Returns what made that tie, or "". */
static inline const char *image_tie_cause(const struct image_record *image, size_t bit) {
    return bit < image->tie_causes.count && image->tie_causes.items[bit]
               ? image->tie_causes.items[bit]
               : "";
}

/* What a person knows the unit by. */
static inline struct function_records unit_members(const struct unit_record *unit) {
    return unit->kernels.count ? unit->kernels : unit->functions;
}

static inline bool unit_keeps_kernels_together(const struct unit_record *unit) {
    return unit->ties && unit->kernels.count > 1;
}
