/* A daemon's settings, and what follows from them. Links under way and threads that were given up
 * on may still use an old one, so none is ever freed. */
#pragma once

#include "lib/config/installation.h"
#include "lib/config/settings.h"

struct configuration {
    struct settings settings;
    struct words tools; /* those that a shared daemon runs */
};

/* Makes sure that a daemon can keep the settings' promises, and finds a shared one's tools. Blocks.
 * What it can do without gets a warning. */
int configuration_check(struct configuration *configuration,
                        const struct installation *installation, struct diag *diag);
