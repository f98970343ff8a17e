/* Has Slurm compile some of a link's units. They stay in the pool's queue all the while, and
 * whoever finishes one first has done it, so no link ever waits for the cluster. Safe in any
 * thread. */
#pragma once

#include "daemon/pool/pool.h"

struct cluster;

/* `program` is offload-linkd's path, here and on the nodes. */
struct cluster *cluster_new(struct pool *pool, struct store *store, const char *program);

/* Waits a little for its job arrays to be cancelled. It may be freed only if that returns true. */
bool cluster_stop(struct cluster *cluster);
void cluster_free(struct cluster *cluster);

/* Takes copies of those that are worth sending, and returns at once. The tasks are units in the
 * pool. `earlier_ms` is job_estimate_ms's for the link's other uncached ones. */
void cluster_help(struct cluster *cluster, const struct settings *settings,
                  const struct toolchain *toolchain, const struct pool_task *tasks, size_t count,
                  uint64_t earlier_ms);

/* Corrects later estimates by the times of those jobs whose results came from `origin`. */
void cluster_learn(struct cluster *cluster, const struct settings *settings, struct jobs jobs,
                   enum job_origin origin);

struct cluster_health {
    uint64_t open_tasks; /* submitted, and with units still wanted */
    const char *fault;   /* the latest, until an array with none gives a result; or NULL */
};

struct cluster_health cluster_health(struct cluster *cluster, struct arena *arena);
