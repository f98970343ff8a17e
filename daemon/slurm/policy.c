#include "daemon/slurm/policy.h"

/* A job array takes about this long to start, even on an idle cluster. */
enum { START_UP_S = 10 };

struct unit_ranges policy_batches(struct arena *arena, const struct settings *settings,
                                  size_t local_workers, const uint64_t *estimates_ms, size_t count,
                                  uint64_t earlier_ms) {
    struct unit_ranges batches = {0};
    uint64_t left_ms = 0, threshold_s = settings->slurm_threshold_s;
    for (size_t i = 0; i < count; i++)
        left_ms += estimates_ms[i];
    if (!settings->slurm_max_tasks || earlier_ms + left_ms < threshold_s * 1000 * local_workers)
        return batches;

    /* What local workers will have taken by then stays here. */
    uint64_t head_start_ms =
        (threshold_s < START_UP_S ? threshold_s : START_UP_S) * 1000 * local_workers;
    size_t kept = 0;
    for (uint64_t kept_ms = earlier_ms;
         kept < count && (kept < local_workers || kept_ms < head_start_ms); kept++) {
        kept_ms += estimates_ms[kept];
        left_ms -= estimates_ms[kept];
    }

    for (size_t end = count; end > kept;) {
        /* Taking each time an even share of what is left keeps the last batch from being odd. */
        uint64_t tasks = settings->slurm_max_tasks - batches.count, batch_ms = 0;
        if (settings->slurm_batch_s && left_ms / (settings->slurm_batch_s * 1000) < tasks)
            tasks = left_ms / (settings->slurm_batch_s * 1000);
        size_t first = end;
        do
            batch_ms += estimates_ms[--first];
        while (first > kept && (tasks <= 1 || batch_ms < left_ms / tasks));
        VEC_PUSH(arena, batches, (struct unit_range){first, end});
        left_ms -= batch_ms;
        end = first;
    }
    return batches;
}
