/* What all of a daemon's connections share. */
#pragma once

#include "daemon/pool.h"

struct service {
    struct settings settings;
    struct installation installation;
    struct store *store;
    struct pool *pool; /* NULL when `status` reads the store with no daemon running */
};
