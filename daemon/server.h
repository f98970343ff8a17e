/* The daemon's life: listening, signals, idleness and stopping. */
#pragma once

#include "lib/config/installation.h"
#include "lib/config/settings.h"

enum server_mode {
    SERVER_FOREGROUND, /* opens its socket or gets systemd's, and runs until it is stopped */
    SERVER_ON_DEMAND,  /* is handed a listening socket by the shim, and exits when idle */
    SERVER_PRIVATE,    /* is handed one connection by the shim, and exits with it */
};

/* A socket that is handed over is standard input. */
int server_run(enum server_mode mode, const struct settings *settings,
               const struct installation *installation, struct diag *diag);
