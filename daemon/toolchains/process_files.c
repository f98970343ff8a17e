#include "daemon/toolchains/process_files.h"

#include "lib/base/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool script_is_at(const char *path) {
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[2];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start && !memcmp(start, "#!", 2);
}

/* `seen` leads to the file that the process has, and `path` must lead us to the same one. */
static bool add_file(struct arena *arena, const char *seen, const char *path, struct words *files) {
    if (!path)
        return false;
    if (words_contain(*files, path))
        return true;
    VEC_PUSH(arena, *files, path);
    const char *identity = file_identity(arena, path);
    return *identity && text_equal(identity, file_identity(arena, seen));
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE [PATH]", and code has permissions "r-xp". */
static bool add_mapped_code(struct arena *arena, pid_t pid, struct words *files) {
    struct bytes maps;
    if (file_read(arena, text_format(arena, "/proc/%d/maps", pid), &maps) < 0)
        return false;
    struct words lines = text_split(arena, (const char *)maps.data, "\n");
    VEC_EACH (line, lines) {
        const char *permissions = *line + strcspn(*line, " "), *path = strchr(*line, '/');
        if (path && permissions + 3 < path && permissions[3] == 'x' &&
            !add_file(arena, text_format(arena, "/proc/%d/root%s", pid, path), path, files))
            return false;
    }
    return lines.count > 0;
}

static struct words arguments_of(struct arena *arena, pid_t pid) {
    struct bytes command = bytes_of("");
    struct words arguments = {0};
    file_read(arena, text_format(arena, "/proc/%d/cmdline", pid), &command);
    const char *word = (const char *)command.data, *end = word + command.size;
    while ((word += strlen(word) + 1) < end)
        VEC_PUSH(arena, arguments, word);
    return arguments;
}

/* The kernel starts a script as "INTERPRETER [OPTION] SCRIPT ARGUMENTS". Returns NULL for none. */
static const char *script_of(struct arena *arena, pid_t pid) {
    struct words arguments = arguments_of(arena, pid);
    for (size_t i = 0; i < 2 && i < arguments.count; i++) {
        const char *word = arguments.items[i];
        const char *seen =
            text_format(arena, "/proc/%d/%s/%s", pid, *word == '/' ? "root" : "cwd", word);
        if (script_is_at(seen))
            return seen;
    }
    return NULL;
}

bool process_files_add(struct arena *arena, pid_t pid, struct words *files) {
    const char *script = script_of(arena, pid);
    return add_mapped_code(arena, pid, files) &&
           (!script || add_file(arena, script, path_real(arena, script), files));
}

bool process_is_program_given(struct arena *arena, pid_t pid, const char *word) {
    return !script_of(arena, pid) && words_contain(arguments_of(arena, pid), word);
}
