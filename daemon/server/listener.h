/* The socket that a daemon serves, and where it comes from. */
#pragma once

#include "lib/config/installation.h"
#include "lib/config/settings.h"

enum server_mode {
    SERVER_FOREGROUND, /* opens its socket or gets systemd's, and runs until it is stopped */
    SERVER_ON_DEMAND,  /* is handed a listening socket by the shim, and exits when idle */
    SERVER_PRIVATE,    /* is handed one connection by the shim, and exits with it */
};

struct listener {
    int fd;
    const char *path;
    bool is_activated; /* it is systemd's, and so is its name */
    uint64_t inode;    /* of its name; 0 if that is not ours to remove */
};

int listener_open(enum server_mode mode, const struct settings *settings,
                  const struct installation *installation, struct listener *ret_listener,
                  struct diag *diag);

/* The default socket's name hashes the settings, so links look for a new one after a reload. */
void listener_follow(struct listener *listener, const struct settings *settings,
                     const struct installation *installation);
