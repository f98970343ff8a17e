/* Why a link took its time: what `explain` prints. It is stored, so its numbers keep their
 * meanings.
 */
#pragma once

#include "lib/images/usage.h"
#include "lib/work/job.h"

enum { STORY_VERSION = 1 };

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
    CAUSE_COUNT
};

struct kernel_story {
    const char *name;
    enum cause cause;
    const char *callee; /* for CAUSE_CALLEE: a function or a variable */
};

struct unit_story {
    enum job_origin origin;
    uint64_t cost;
    uint64_t work_ms;
    uint32_t ties;
    VEC(struct kernel_story) kernels; /* only if it was compiled, or has ties */
};

struct usage_change {
    struct kernel_usage before;
    struct kernel_usage after;
};

struct image_story {
    const char *target;
    bool was_planned;
    enum job_origin origin; /* if it was not */
    const char *obstacle;   /* why it is one module, or "" */
    VEC(struct unit_story) units;
    VEC(struct usage_change) changes;
};

enum ending { ENDING_LINKED, ENDING_FAILED, ENDING_DELEGATED, ENDING_COUNT };

struct story {
    const char *output;
    uint64_t time_us; /* since 1970 */
    enum ending ending;
    const char *subject; /* the cause of a delegation or a failure, or else the host linker */
    uint64_t device_ms;
    uint64_t host_ms;
    VEC(struct image_story) images;
};

/* Reading fails for a later version's. */
void story_code(struct codec *codec, struct story *story);

static inline bool unit_was_compiled(enum job_origin origin) {
    return origin == FROM_WORKER || origin == FROM_CLUSTER;
}
