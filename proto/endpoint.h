/* The daemon's socket: its name, and reaching or becoming the daemon without races.
 * Functions return a descriptor or a negative errno. */
#pragma once

#include "lib/config/installation.h"
#include "lib/config/settings.h"

/* The default name hashes everything that two links must share to share a daemon: our build, the
 * daemon's settings, the mount namespace and the Slurm job. */
const char *endpoint_path(struct arena *arena, const struct settings *settings,
                          const struct installation *installation);

/* Returns -EPERM if the daemon there is run by a user other than us or root. */
int endpoint_connect(const char *path);

/* Returns a listening socket, replacing a stale one. Returns -EADDRINUSE if a daemon is there. */
int endpoint_listen(struct arena *arena, const char *path);

/* Takes away the name of a socket from endpoint_listen, unless another daemon has it by now. */
void endpoint_remove(struct arena *arena, const char *path, uint64_t inode);

/* True if the other end of a connection is our own user, or root. */
bool endpoint_peer_is_trusted(int fd);
