/* Jobs, and the interface through which the pipeline has them run.
 *
 * A job is a pure function of its kind, its parameters, its inputs' bytes and the toolchain. That
 * is what lets a runner cache it, share it between links, and run it anywhere. */
#pragma once

#include "lib/base/diag.h"
#include "lib/job/blob.h"
#include "lib/job/outcome.h"
#include "lib/targets/tool.h"

/* A file for the user, such as --save-temps asks for. Its name is a suffix for the output's. */
struct side_file {
    const char *name;
    struct bytes bytes;
};

struct side_files VEC_OF(struct side_file);

void codec_side_files(struct codec *codec, struct side_files *files);

enum job_kind {
    JOB_EXTRACT,        /* host bitcode, to the containers in it */
    JOB_SUMMARISE,      /* a module or object, to its summary */
    JOB_SLICE,          /* a module, to the parts of it that units need */
    JOB_COMPILE,        /* a unit's bitcode, to objects */
    JOB_LINK,           /* objects, to an image */
    JOB_WRAP,           /* images, to a registration object */
    JOB_SHORTCUT,       /* never run: the remembered result of many jobs; see pipeline/shortcut.h */
    JOB_TOOLCHAIN_LINK, /* a device linker's inputs, to an image, by the toolchain's own linker */
    JOB_MASK,           /* a unit's slices, to ones with placeholders in their debug information */
    JOB_RESTORE,        /* the object of such a unit, to one with the real values */
    JOB_KIND_COUNT
};

struct job_result {
    enum outcome outcome;
    struct words messages;
    struct blobs outputs;
    struct side_files files;
    uint32_t units;   /* how many compiled units it stands for */
    uint64_t work_ms; /* the CPU time that workers and their tools spent on it */
};

/* Where a link got a job's result. Link records store these numbers. */
enum job_origin {
    FROM_CACHE, /* or from another link's running of it */
    FROM_REMOTE,
    FROM_WORKER,
    FROM_CLUSTER,
    JOB_ORIGIN_COUNT
};

static inline bool job_was_run(enum job_origin origin) {
    return origin == FROM_WORKER || origin == FROM_CLUSTER;
}

struct job {
    enum job_kind kind;
    struct bytes parameters;
    struct blobs inputs;
    uint32_t tools;      /* a bit for each tool that it runs */
    uint64_t cost;       /* a guess at its length, for scheduling; a unit's is in instructions */
    bool has_no_code;    /* it compiles only data or declarations, so it is not counted as a unit */
    bool defers_outputs; /* a hit may give only its outputs' digests: see `maker` in blob.h */

    /* The runner sets the rest. */
    struct digest key;
    enum job_origin origin;
    struct job_result result;
};

/* These take nearly all of the time, and each counts as a unit. */
static inline bool job_compiles(enum job_kind kind) {
    return kind == JOB_COMPILE || kind == JOB_TOOLCHAIN_LINK;
}

/* A JOB_COMPILE's likely time. Real ones are mostly within a factor of three. */
static inline uint64_t job_estimate_ms(uint64_t cost) {
    return 30 + cost / 8;
}

struct jobs VEC_OF(struct job);

/* One runner serves one link, from any of its threads. The daemon's is in
 * daemon/server/cached_runner.c. Results are put in `arena`. */
struct runner {
    /* Returns OUTCOME_DONE if each job ended with a verdict, even a failure: see its
     * `result.outcome`. With anything else, use no result. After OUTCOME_KILLED the runner reports
     * the error, and the killed jobs have that outcome. */
    enum outcome (*run)(struct runner *runner, struct arena *arena, struct jobs jobs);

    /* Looks for a JOB_SHORTCUT's result. */
    bool (*recall)(struct runner *runner, struct arena *arena, struct job *job);

    /* Keeps a JOB_SHORTCUT's result. The job's memory must last as long as the link. */
    void (*remember)(struct runner *runner, const struct job *job);

    /* Computes a blob's digest. */
    struct blob (*identify)(struct bytes bytes);
};
