/* The daemon's socket: its name, and reaching or becoming the daemon without races.
 * Functions return a descriptor or a negative errno. */
#pragma once

#include "lib/config/installation.h"
#include "lib/config/settings.h"

#include <sys/socket.h>

#define SERVICE_USER "offload-linkd"

/* The sockets of services, which nobody starts on demand. They are tried in this order. */
enum service_kind { SYSTEM_SERVICE, USER_SERVICE, SERVICE_COUNT };

/* Returns NULL if the settings rule that service out. */
const char *endpoint_service_path(struct arena *arena, const struct settings *settings,
                                  enum service_kind kind);

/* The user's own daemon's. The default name hashes everything that two links must share to share a
 * daemon: our build, the daemon's settings, the mount namespace, the limits of `ulimit` and the
 * Slurm job. */
const char *endpoint_path(struct arena *arena, const struct settings *settings,
                          const struct installation *installation);

/* The default sockets that there are of our own daemons, whatever their settings. */
struct words endpoint_list_defaults(struct arena *arena);

/* Returns -EPERM if the daemon there is run by a user other than us, root or SERVICE_USER.
 * `timeout_s` is for connecting, and then for frames. */
int endpoint_connect(const char *path, uint64_t timeout_s);

/* Returns a listening socket, replacing a stale one. Returns -EADDRINUSE if a daemon is there, and
 * -EPERM if another user could replace the socket. */
int endpoint_listen(struct arena *arena, const char *path);

/* Says why endpoint_listen returned -EPERM. */
const char *endpoint_describe_exposure(struct arena *arena, const char *path);

/* Tells one daemon's socket from the next one's of that name. 0 if there is none. */
uint64_t endpoint_inode(const char *path);

/* Takes away a socket's name, unless another daemon has it by now. */
void endpoint_remove(struct arena *arena, const char *path, uint64_t inode);

/* The process at the other end of a connection. All is -1 if that cannot be told. */
struct ucred endpoint_peer(int fd);
