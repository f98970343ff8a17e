/* The daemon's life: listening, signals, idleness and stopping. */
#pragma once

#include "daemon/server/listener.h"

/* A socket that is handed over is standard input. */
int server_run(enum server_mode mode, const struct settings *settings,
               const struct installation *installation, struct diag *diag);
