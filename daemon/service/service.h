/* What all of a daemon's connections share. */
#pragma once

#include "daemon/service/active_links.h"
#include "daemon/service/configuration.h"
#include "daemon/slurm/cluster.h"

#include <stdatomic.h>

struct service {
    _Atomic(const struct configuration *) configuration;
    struct installation installation;
    bool is_private; /* it is the child of its one link, so both see the same files */
    atomic_bool is_stopping;
    struct store *store;
    struct remote *remote;

    /* These are NULL when a command uses the store with no daemon running. */
    struct pool *pool;
    struct cluster *cluster;
    struct active_links *active_links;

    bool is_finished;
    bool is_held_up; /* by Slurm or its file system, in a thread that ends with the process */
};

/* A service with no workers. */
void service_open(struct service *service, const struct configuration *configuration,
                  const struct installation *installation);
void service_start_workers(struct service *service);
void service_reconfigure(struct service *service, const struct configuration *configuration);

/* Waits for uploads, and for job arrays to be cancelled. There must be no links left. */
void service_finish(struct service *service);

/* Finishes, if that has not been done. There must be no connections left. */
void service_close(struct service *service);

const struct settings *service_settings(const struct service *service);

/* Who may stop or change it, and see everyone's links. */
bool service_is_administrator(uid_t user);
