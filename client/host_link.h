/* Runs the host's linker, with the caller's directory, environment and terminal. */
#pragma once

#include "lib/args/command.h"

#include <sys/types.h>

/* Returns a path at which our children can read `contents`. It is in memory, and goes when we do,
 * however we end. */
int host_memory_file(const char *name, struct bytes contents, const char **ret_path,
                     struct diag *diag);

/* Puts the linker before `arguments`, which go in a response file if they are too long for exec. */
int host_linker_command(const struct command *command, struct words arguments,
                        struct words *ret_command, struct diag *diag);

/* Becomes the linker. Returns only on failure. */
int host_link_exec(const struct command *command, struct diag *diag);

/* Starts the linker, with the registration objects added. */
int host_link_start(const struct command *command, struct bytes_list objects, pid_t *ret_pid,
                    struct diag *diag);
