/* What all of a daemon's connections share. */
#pragma once

#include "daemon/configuration.h"
#include "daemon/roster.h"
#include "daemon/slurm/cluster.h"

struct service {
    _Atomic(const struct configuration *) configuration;
    struct installation installation;
    bool is_private; /* it is the child of its one link, so both see the same files */
    struct store *store;
    struct remote *remote;

    /* These are NULL when a command uses the store with no daemon running. */
    struct pool *pool;
    struct cluster *cluster;
    struct roster *roster;
};

/* A service with no workers. */
void service_open(struct service *service, const struct configuration *configuration,
                  const struct installation *installation);
void service_start_workers(struct service *service);
void service_reconfigure(struct service *service, const struct configuration *configuration);

/* Waits for uploads. There must be no connections left. */
void service_close(struct service *service);

const struct settings *service_settings(const struct service *service);

/* Who may stop or change it, and see everyone's links. */
bool service_is_administrator(uid_t user);

/* Returns false unless this daemon can run the very libLLVM and tools that a link asks for. Behind
 * a socket that is mounted into a container, the same paths lead to other files. A shared daemon
 * opens no path of a client's, so it puts its own in the request. */
bool service_accepts_toolchain(const struct service *service, struct arena *arena,
                               struct toolchain_request *request);
