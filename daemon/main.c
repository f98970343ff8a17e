/* The offload-linkd command. */
#include "daemon/server.h"
#include "daemon/status.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/endpoint.h"
#include "proto/frame.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct invocation {
    struct words arguments; /* after the command's name */
    struct settings settings;
    struct installation installation;
    struct diag *diag;
};

static bool has_only(const struct invocation *invocation, const char *argument) {
    return invocation->arguments.count == 1 && text_equal(invocation->arguments.items[0], argument);
}

static int refuse_arguments(const struct invocation *invocation) {
    return diag_error(invocation->diag, EXIT_USAGE,
                      "unexpected argument '%s'; see offload-linkd --help",
                      invocation->arguments.items[invocation->arguments.count - 1]);
}

static int serve(const struct invocation *invocation) {
    /* These two are how the shim starts us. */
    enum server_mode mode = has_only(invocation, "--on-demand") ? SERVER_ON_DEMAND
                            : has_only(invocation, "--private") ? SERVER_PRIVATE
                                                                : SERVER_FOREGROUND;
    if (mode == SERVER_FOREGROUND && invocation->arguments.count)
        return refuse_arguments(invocation);
    return server_run(mode, &invocation->settings, &invocation->installation, invocation->diag) < 0;
}

/* Returns -ENOENT, silently, if none is running. */
static int connect_to_daemon(const struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    const char *path = endpoint_path(diag->arena, &invocation->settings, &invocation->installation);
    int fd = endpoint_connect(path, invocation->settings.stall_timeout_s);
    if (fd == -ENOENT || fd == -ECONNREFUSED)
        return -ENOENT;
    return fd < 0 ? diag_error(diag, fd, "cannot connect to %s: %s", path, strerror(-fd)) : fd;
}

static int report_silence(const struct invocation *invocation, int fd) {
    return diag_error(invocation->diag, 1, "the daemon, process %d, does not answer",
                      endpoint_peer(fd).pid);
}

static int stop(const struct invocation *invocation) {
    if (invocation->arguments.count)
        return refuse_arguments(invocation);
    AUTO_CLOSE int fd = connect_to_daemon(invocation);
    if (fd < 0)
        return fd != -ENOENT;
    struct bytes none;
    if (frame_exchange(fd, FRAME_STATUS, (struct bytes_list){0}, invocation->diag->arena, &none) ==
        -ETIMEDOUT)
        return report_silence(invocation, fd);
    frame_set_timeout(fd, 0); /* its links may take any time */
    frame_exchange(fd, FRAME_STOP, (struct bytes_list){0}, invocation->diag->arena, &none);
    return 0;
}

static int status(const struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    bool as_json = has_only(invocation, "--json");
    if (invocation->arguments.count && !as_json)
        return refuse_arguments(invocation);
    AUTO_CLOSE int fd = connect_to_daemon(invocation);
    if (fd < 0 && fd != -ENOENT)
        return 1;

    struct bytes json = {0};
    const struct settings *settings = &invocation->settings;
    int r =
        fd < 0 ? fd : frame_exchange(fd, FRAME_STATUS, (struct bytes_list){0}, diag->arena, &json);
    if (r == -ETIMEDOUT)
        return report_silence(invocation, fd);
    if (r < 0) {
        struct service service = {*settings, invocation->installation,
                                  store_new(settings->cache_dir, settings->max_size), NULL};
        json = status_as_json(diag->arena, &service);
        store_faults(service.store, 0, diag);
        store_free(service.store);
    }
    if (!as_json)
        return status_print(json, settings->cache_dir, diag) < 0;
    return fwrite(json.data, 1, json.size, stdout) != json.size;
}

static int shim_dir(const struct invocation *invocation) {
    return invocation->arguments.count ? refuse_arguments(invocation)
                                       : puts(invocation->installation.shim_dir) < 0;
}

static int run(const struct invocation *invocation) {
    struct diag *diag = invocation->diag;
    struct words command = invocation->arguments;
    if (command.count && text_equal(command.items[0], "--"))
        command = (struct words){.items = command.items + 1, .count = command.count - 1};
    if (!command.count)
        return diag_error(diag, EXIT_USAGE, "usage: offload-linkd run -- COMMAND [ARGUMENT...]");

    /* Clang looks for its tools there before it looks beside itself. */
    const char *shim = invocation->installation.shim_dir, *others = getenv("COMPILER_PATH");
    if (strchr(shim, ':'))
        return diag_error(diag, 1, "%s has a colon, so it cannot go in COMPILER_PATH; use -B",
                          shim);
    setenv("COMPILER_PATH",
           others && *others ? text_format(diag->arena, "%s:%s", shim, others) : shim, true);
    execvp(command.items[0], process_argv(diag->arena, command));
    int error = errno;
    return diag_error(diag, error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                      "cannot run '%s': %s", command.items[0], strerror(error));
}

static const struct subcommand {
    const char *name;
    const char *arguments;
    const char *summary;
    int (*run)(const struct invocation *invocation); /* returns the exit status */
    bool needs_settings;
} subcommands[] = {
    {"shim-dir", "", "print the folder to give clang's -B option", shim_dir, false},
    {"run", "-- COMMAND", "run a build whose device links all use offload-linkd", run, false},
    {"status", "[--json]", "show the daemon, the counters and the cache", status, true},
    {"stop", "", "stop the daemon, once its links have finished", stop, true},
    {"serve", "", "run the daemon in the foreground", serve, true},
};

static void print_help(FILE *out) {
    fputs("offload-linkd links GPU code in parallel, cached units, in place of "
          "clang-linker-wrapper.\n\nusage: offload-linkd COMMAND\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        fprintf(out, "  %s %-*s %s\n", subcommands[i].name, 16 - (int)strlen(subcommands[i].name),
                subcommands[i].arguments, subcommands[i].summary);
    fputs("\nexamples:\n"
          "  clang -B\"$(offload-linkd shim-dir)\" -fopenmp --offload-arch=gfx90a *.o\n"
          "  offload-linkd run -- make -j\n",
          out);
}

static int dispatch(const char *name, struct invocation *invocation) {
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help")) {
        print_help(stdout);
        return 0;
    }
    if (text_equal(name, "--version"))
        return puts("offload-linkd " OFFLOAD_LINKD_VERSION) < 0;
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (!text_equal(name, subcommands[i].name))
            continue;
        if (subcommands[i].needs_settings &&
            settings_load(&invocation->settings, invocation->diag) < 0)
            return 1;
        return subcommands[i].run(invocation);
    }
    return diag_error(invocation->diag, EXIT_USAGE,
                      "unknown command '%s'; see offload-linkd --help", name);
}

int main(int argc, const char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    AUTO_ARENA struct arena arena = {0};
    struct diag diag = {.arena = &arena};
    struct invocation invocation = {.arguments = {.items = argv + 2, .count = (size_t)argc - 2},
                                    .installation = installation_find(&arena, DAEMON_DEPTH),
                                    .diag = &diag};
    int exit_status = dispatch(argv[1], &invocation);
    diag_print(&diag);
    return fflush(stdout) == 0 ? exit_status : 1;
}
