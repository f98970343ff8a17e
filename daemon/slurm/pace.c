#include "daemon/slurm/pace.h"

#include "lib/job/parameters.h"

/* The past counts for at most this much estimated work, so that a new project or machine soon
 * outweighs it, and one odd unit does not. */
enum { MEMORY_MS = 60000 };

/* Past this, a record is not believed. */
static const double slowest = 1000;

static struct digest key_of(const struct job *unit) {
    AUTO_ARENA struct arena arena = {0};
    struct compile_parameters parameters = {0};
    const char *kind = "";
    if (DECODE(&arena, unit->parameters, codec_compile_parameters, &parameters) == 0)
        kind =
            text_format(&arena, "%s %s %u %d", parameters.options.triple, parameters.options.arch,
                        parameters.options.opt_level, parameters.guards_openmp);
    return digest_of(bytes_of(text_format(&arena, "offload-linkd pace 1 %s", kind)));
}

static void codec_pace(struct codec *codec, struct pace *pace) {
    CODEC_FIELDS(codec, pace, estimated_ms, recorded_ms);
}

struct pace pace_load(struct store *store, const struct job *unit) {
    AUTO_ARENA struct arena arena = {0};
    struct digest key = key_of(unit);
    struct job_result entry;
    struct pace pace = {0};
    bool is_known = store_load(store, &arena, &key, &entry) && entry.outputs.count == 1 &&
                    DECODE(&arena, entry.outputs.items[0].bytes, codec_pace, &pace) == 0;
    return is_known ? pace : (struct pace){0};
}

uint64_t pace_apply(struct pace pace, uint64_t estimate_ms) {
    if (!pace.estimated_ms)
        return estimate_ms;
    double ratio = (double)pace.recorded_ms / (double)pace.estimated_ms;
    return (uint64_t)((double)estimate_ms * (ratio < slowest ? ratio : slowest) + 0.5);
}

void pace_learn(struct store *store, struct jobs jobs, enum job_origin origin) {
    struct pace pace = {0};
    VEC_EACH (job, jobs) {
        if (job->kind != JOB_COMPILE || job->origin != origin ||
            job->result.outcome != OUTCOME_DONE || !job->result.work_ms)
            continue;
        pace.estimated_ms += job_estimate_ms(job->cost);
        pace.recorded_ms += job->result.work_ms;
    }
    if (!pace.estimated_ms)
        return;
    struct pace past = pace_load(store, jobs.items);
    uint64_t weight_ms = past.estimated_ms < MEMORY_MS ? past.estimated_ms : MEMORY_MS;
    pace.estimated_ms += weight_ms;
    pace.recorded_ms += pace_apply(past, weight_ms);

    AUTO_ARENA struct arena arena = {0};
    struct digest key = key_of(jobs.items);
    struct job_result entry = {OUTCOME_DONE};
    VEC_PUSH(&arena, entry.outputs, digest_blob(ENCODE(&arena, codec_pace, &pace)));
    store_save(store, &key, &entry);
}
