#include "client/driver.h"

#include "lib/args/response.h"
#include "lib/base/file.h"

#include <string.h>
#include <unistd.h>

static const char *parent_file(struct arena *arena, const char *name) {
    return text_format(arena, "/proc/%d/%s", getppid(), name);
}

const char *driver_program(struct arena *arena) {
    const char *path = path_real(arena, parent_file(arena, "exe"));
    const char *name = path ? path_basename(path) : "";
    return strstr(name, "clang") || strstr(name, "flang") ? path : NULL;
}

struct driver_line driver_command(struct arena *arena) {
    struct bytes text;
    if (!driver_program(arena) || file_read(arena, parent_file(arena, "cmdline"), &text) < 0)
        return (struct driver_line){0};
    struct words words = {0};
    for (size_t at = 0; at < text.size; at += strlen((const char *)text.data + at) + 1)
        VEC_PUSH(arena, words, (const char *)text.data + at);
    /* Clang has read these files, so a fault in one is only a reason to do without its words. */
    struct diag unused = {.arena = arena};
    if (!response_names_a_stream(words))
        response_expand(words, &words, &unused);
    return driver_line_read(arena, words);
}

uint64_t driver_run_id(struct arena *arena) {
    /* In proc(5), field 22 is when the process started, and field 2 is its name in brackets. */
    enum { START_AFTER_NAME = 22 - 2 };
    struct bytes status;
    if (!driver_program(arena) || file_read(arena, parent_file(arena, "stat"), &status) < 0)
        return 0;
    const char *name_end = strrchr((const char *)status.data, ')');
    struct words fields = text_split(arena, name_end ? name_end : "", " ");
    return fields.count > START_AFTER_NAME
               ? bytes_hash(bytes_of(
                     text_format(arena, "%d %s", getppid(), fields.items[START_AFTER_NAME])))
               : 0;
}
