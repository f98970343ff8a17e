/* How long units really take, against job_estimate_ms, which counts only instructions. It is learnt
 * for each kind of code: a target, a level of optimisation, and OpenMP or not.
 *
 * The store keeps each kind's as an entry, so that it outlives the daemon. Its key hashes "offload-
 * linkd pace 1" and the kind, and its one output is the two numbers below, encoded. */
#pragma once

#include "cache/store.h"

/* Units that were estimated at the one took the other. */
struct pace {
    uint64_t estimated_ms, recorded_ms;
};

/* For the kind of that JOB_COMPILE. With nothing recorded, it changes no estimate. */
struct pace pace_load(struct store *store, const struct job *unit);
uint64_t pace_apply(struct pace pace, uint64_t estimate_ms);

/* Learns from those of one image's jobs that are units, and whose results came from `origin`. */
void pace_learn(struct store *store, struct jobs jobs, enum job_origin origin);
