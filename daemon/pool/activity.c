#include "daemon/pool/activity.h"

#include "lib/base/file.h"

#include <glob.h>
#include <string.h>

/* The fields of proc_pid_stat(5) that follow the program's name. */
enum { STATE = 0, GROUP = 2, FIRST_TIME = 11, LAST_TIME = 14 };

static uint64_t field(struct words fields, size_t index) {
    uint64_t number = 0;
    text_to_number(fields.items[index], &number);
    return number;
}

struct activity activity_of_group(pid_t group) {
    struct activity activity = {0};
    glob_t files;
    if (glob("/proc/[1-9]*/stat", GLOB_NOSORT, NULL, &files) != 0)
        return (struct activity){.is_working = true};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        AUTO_ARENA struct arena arena = {0};
        struct bytes file = bytes_of("");
        file_read(&arena, files.gl_pathv[i], &file);
        const char *name_end = strrchr((const char *)file.data, ')');
        struct words fields = text_split(&arena, name_end ? name_end + 1 : "", " ");
        if (fields.count <= LAST_TIME || field(fields, GROUP) != (uint64_t)group)
            continue;
        activity.is_working |= strchr("RD", *fields.items[STATE]) != NULL;
        for (size_t time = FIRST_TIME; time <= LAST_TIME; time++)
            activity.cpu_ticks += field(fields, time);
    }
    globfree(&files);
    return activity;
}
