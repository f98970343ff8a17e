#include "client/wrapper/host_link.h"

#include "lib/args/response.h"
#include "lib/base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Linux promises 128 KiB for the arguments and the environment together. */
enum { LONGEST_COMMAND_BYTES = 64 << 10 };

/* It is named through our own process, since a linker that is a script may close descriptors. */
static int name_descriptor(int fd, const char *name, const char **ret_path, struct diag *diag) {
    const char *self = path_real(diag->arena, "/proc/self");
    if (!self)
        return diag_error(diag, -EIO, "cannot create the %s: /proc is not mounted", name);
    *ret_path = text_format(diag->arena, "%s/fd/%d", self, fd);
    return 0;
}

int host_memory_file(const char *name, struct bytes contents, const char **ret_path,
                     struct diag *diag) {
    /* It stays open across exec, for when we become the linker. */
    int fd = memfd_create(name, 0);
    int r = fd < 0 ? -errno : file_write_fd(fd, contents);
    return r < 0 ? diag_error(diag, -EIO, "cannot create the %s: %s", name, strerror(-r))
                 : name_descriptor(fd, name, ret_path, diag);
}

void host_announce(const struct command *command, struct arena *arena, const char *program,
                   struct words arguments) {
    if (command->verbose || command->dry_run)
        fprintf(stderr, " \"%s\" %s\n", text_for_terminal(arena, program),
                text_for_terminal(arena, words_join(arena, arguments, " ")));
}

int host_linker_command(const struct command *command, struct words arguments,
                        struct words *ret_command, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct words words = {0};
    WORDS_ADD(arena, words, command->linker_path);
    words_append(arena, &words, arguments);
    host_announce(command, arena, command->linker_path, arguments);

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
        if (command->host.is_microsoft)
            WORDS_ADD(arena, words, "--rsp-quoting=posix");
        WORDS_ADD(arena, words, text_format(arena, "@%s", path));
    }
    *ret_command = words;
    return 0;
}

static int add_objects(struct blobs objects, struct words *arguments, struct diag *diag) {
    VEC_EACH (object, objects) {
        const char *path = NULL;
        /* A large one is the daemon's own file, which we never read. */
        const char *name = "registration object";
        int r = object->file && object->file->fd >= 0
                    ? name_descriptor(object->file->fd, name, &path, diag)
                    : host_memory_file(name, object->bytes, &path, diag);
        if (r < 0)
            return r;
        WORDS_ADD(diag->arena, *arguments, path);
    }
    return 0;
}

/* Only __start_ and __stop_ refer to the table of kernels, which by default lld ignores. */
static bool would_drop_entries(struct arena *arena, const struct command *command) {
    if (!command->host.collects_sections)
        return false;
    const char *linker = path_real(arena, command->linker_path);
    return command->host.collects_start_stop ||
           strstr(path_basename(command->linker_path), "lld") ||
           (linker && strstr(path_basename(linker), "lld"));
}

int host_link_arguments(const struct command *command, const struct scan *scan,
                        struct blobs objects, struct words *ret_arguments, struct diag *diag) {
    const struct linker_line *host = &command->host;
    struct words arguments = {0};
    int r = 0;
    for (size_t i = 0, containers = 0; r == 0 && i <= host->words.count; i++) {
        /* They go before every library, whose members they may need. */
        if (i == host->after_output)
            r = add_objects(objects, &arguments, diag);
        if (containers < scan->container_words.count &&
            scan->container_words.items[containers] == i)
            containers++;
        else if (i < host->words.count)
            WORDS_ADD(diag->arena, arguments, host->words.items[i]);
    }
    if (objects.count && would_drop_entries(diag->arena, command))
        WORDS_ADD(diag->arena, arguments, "-z", "nostart-stop-gc");
    *ret_arguments = arguments;
    return r;
}
