/* The commands that start and stop things: serve, stop, run, shim-dir and task. */
#include "daemon/cli/arguments.h"
#include "daemon/cli/daemons.h"
#include "daemon/server/server.h"
#include "daemon/slurm/task.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/frame.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

int command_serve(struct invocation *invocation) {
    /* These two are how the shim starts us. */
    struct words *arguments = &invocation->arguments;
    enum server_mode mode = arguments_take(arguments, "--on-demand") ? SERVER_ON_DEMAND
                            : arguments_take(arguments, "--private") ? SERVER_PRIVATE
                                                                     : SERVER_FOREGROUND;
    if (arguments_remain(*arguments, (struct words){0}, invocation->diag))
        return EXIT_USAGE;
    return server_run(mode, &invocation->settings, &invocation->installation, invocation->diag) < 0;
}

int command_stop(struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    if (arguments_remain(invocation->arguments, WORDS("--user"), diag))
        return EXIT_USAGE;
    const char *socket;
    AUTO_CLOSE int fd = daemons_connect(invocation, daemons_sockets(invocation), &socket);
    if (fd < 0)
        return fd != -ENOENT;
    struct frame none;
    int r = frame_exchange(fd, FRAME_STATUS, (struct bytes_list){0}, diag->arena, NULL, &none);
    if (r < 0 && (r == -ETIMEDOUT || file_exists(socket)))
        return daemons_blame(invocation, fd, r) < 0;
    frame_set_timeout(fd, 0); /* its links may take any time */
    if (frame_exchange(fd, FRAME_STOP, (struct bytes_list){0}, diag->arena, NULL, &none) < 0)
        return 0;
    return diag_error(diag, 1,
                      "only root and the daemon's user may stop it; flush waits for its "
                      "uploads, and --user addresses your own daemon");
}

int command_shim_dir(struct invocation *invocation) {
    if (arguments_remain(invocation->arguments, (struct words){0}, invocation->diag))
        return EXIT_USAGE;
    return puts(invocation->installation.shim_dir) < 0;
}

int lifecycle_enable_shim(const struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    /* Clang looks for its tools there before it looks beside itself. */
    const char *shim = invocation->installation.shim_dir, *others = getenv("COMPILER_PATH");
    if (strchr(shim, ':'))
        return diag_error(diag, -EINVAL, "%s has a colon, so it cannot go in COMPILER_PATH; use -B",
                          shim);
    setenv("COMPILER_PATH",
           others && *others ? text_format(diag->arena, "%s:%s", shim, others) : shim, true);
    return 0;
}

int command_run(struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    struct words command = invocation->arguments;
    if (command.count && text_equal(command.items[0], "--"))
        command = (struct words){.items = command.items + 1, .count = command.count - 1};
    if (!command.count)
        return diag_error(diag, EXIT_USAGE, "usage: offload-linkd run -- COMMAND [ARGUMENT...]");
    if (lifecycle_enable_shim(invocation) < 0)
        return 1;
    execvp(command.items[0], process_argv(diag->arena, command));
    int error = errno;
    return diag_error(diag, error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                      "cannot run '%s': %s", command.items[0], strerror(error));
}

int command_task(struct invocation *invocation) {
    const char *folder = arguments_shift(&invocation->arguments);
    if (!folder || invocation->arguments.count)
        return diag_error(invocation->diag, EXIT_USAGE, "this command is for Slurm to run");
    return task_run(folder, &invocation->installation, invocation->diag) < 0;
}
