/* Decides whose job a free slot takes. */
#pragma once

#include "daemon/pool/state.h"

/* Chooses whose job starts now, and how much memory it takes of the pool's. May return NULL. */
struct pool_client *schedule_next(struct pool *pool, uint64_t *ret_memory_bytes);

uint64_t schedule_guess_memory(const struct job *job);
