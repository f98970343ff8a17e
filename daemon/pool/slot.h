/* Sees one job through on a slot's workers, whatever becomes of them. */
#pragma once

#include "daemon/pool/state.h"

/* What a slot hands to the tasks that wait for its job. The result is in the arena. */
struct delivery {
    struct arena arena;
    struct job_result result;
    enum job_origin origin;
    struct job_facts facts;
};

/* These are called with the lock held, let go of it while they work, and return with it held. */
void slot_run_job(struct slot *slot, struct delivery *delivery);
void slot_stop_workers(struct slot *slot);

/* Changes the slot's share of the pool's memory. */
void slot_reserve(struct slot *slot, uint64_t memory_bytes);
