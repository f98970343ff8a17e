#include "client/host_link.h"

#include "lib/args/response.h"
#include "lib/base/file.h"
#include "lib/base/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux promises 128 KiB for the arguments and the environment together. */
enum { LONGEST_COMMAND_BYTES = 64 << 10 };

int host_memory_file(const char *name, struct bytes contents, const char **ret_path,
                     struct diag *diag) {
    /* It is named through our own process, since a linker that is a script may close descriptors.
     * It stays open across exec for when we become the linker. */
    int fd = memfd_create(name, 0);
    int r = fd < 0 ? -errno : file_write_fd(fd, contents);
    const char *self = path_real(diag->arena, "/proc/self");
    if (r < 0 || !self)
        return diag_error(diag, -EIO, "cannot create the %s: %s", name,
                          r < 0 ? strerror(-r) : "/proc is not mounted");
    *ret_path = text_format(diag->arena, "%s/fd/%d", self, fd);
    return 0;
}

int host_linker_command(const struct command *command, struct words arguments,
                        struct words *ret_command, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words words = {0};
    WORDS_ADD(arena, words, command->linker_path);
    words_append(arena, &words, arguments);
    if (command->verbose)
        fprintf(stderr, " \"%s\" %s\n", text_for_terminal(arena, command->linker_path),
                text_for_terminal(arena, words_join(arena, arguments, " ")));

    size_t size = 0;
    VEC_EACH (word, words)
        size += strlen(*word) + 1 + sizeof *word;
    if (size > LONGEST_COMMAND_BYTES) {
        const char *path = NULL;
        int r = host_memory_file("response file", bytes_of(response_quote(arena, arguments)), &path,
                                 diag);
        if (r < 0)
            return r;
        words.count = 1;
        WORDS_ADD(arena, words, text_format(arena, "@%s", path));
    }
    *ret_command = words;
    return 0;
}

int host_link_exec(const struct command *command, struct diag *diag) {
    struct words words;
    int r = host_linker_command(command, command->host.words, &words, diag);
    if (r < 0)
        return r;
    execv(command->linker_path, process_argv(diag->arena, words));
    return diag_error(diag, -ENOEXEC, "cannot run '%s': %s", command->linker_path, strerror(errno));
}

int host_link_start(const struct command *command, struct bytes_list objects, pid_t *ret_pid,
                    struct diag *diag) {
    /* They go before every library, whose members they may need. */
    const struct linker_line *host = &command->host;
    size_t at = host->after_output;
    struct words arguments = {0};
    words_append(diag->arena, &arguments, (struct words){.items = host->words.items, .count = at});
    VEC_EACH (object, objects) {
        const char *path = NULL;
        int r = host_memory_file("registration object", *object, &path, diag);
        if (r < 0)
            return r;
        WORDS_ADD(diag->arena, arguments, path);
    }
    for (; at < host->words.count; at++)
        WORDS_ADD(diag->arena, arguments, host->words.items[at]);

    struct words words;
    int r = host_linker_command(command, arguments, &words, diag);
    return r < 0 ? r : process_start(words, (struct process_options){0}, ret_pid, diag);
}
