#include "lib/base/log.h"

#include "lib/base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* See JOURNAL_STREAM in systemd.exec(5). */
static bool goes_to_journal(struct arena *arena) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           text_equal(stream, text_format(arena, "%ju:%ju", (uintmax_t)status.st_dev,
                                          (uintmax_t)status.st_ino));
}

void log_line(int priority, const char *format, ...) {
    AUTO_ARENA struct arena arena = {0};
    struct buffer line = {.arena = &arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    const char *prefix =
        goes_to_journal(&arena) ? text_format(&arena, "<%d>", priority) : "offload-linkd: ";
    fprintf(stderr, "%s%s\n", prefix, text_for_line(&arena, buffer_text(&line)));
}
