/* Reaching the daemons that this user's links would reach. */
#pragma once

#include "daemon/cli/commands.h"
#include "proto/messages.h"

#include <jansson.h>

/* The sockets where one may be, in the order in which a link tries them. The last is the user's
 * own. */
struct words daemons_sockets(const struct invocation *invocation);

/* Connects to the first of those that has a daemon. Returns -ENOENT, silently, if there is none. */
int daemons_connect(const struct invocation *invocation, struct words sockets,
                    const char **ret_socket);

/* These ask the first daemon, or with none running, the store itself. */
int daemons_status(const struct invocation *invocation, struct words sockets, json_t **ret_report);
int daemons_ask(const struct invocation *invocation, struct words sockets,
                struct admin_request request, struct bytes *ret_output);

/* Describes a failed exchange. */
int daemons_blame(const struct invocation *invocation, int fd, int error);
