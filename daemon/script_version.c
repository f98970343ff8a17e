#include "daemon/script_version.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { VERSION_TIMEOUT_MS = 20000, MAX_VERSION_BYTES = 64 << 10 };

static bool is_script(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[2];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start && !memcmp(start, "#!", 2);
}

/* Returns NULL if the end does not come in time, or there is too much. */
static const char *read_promptly(struct arena *arena, int fd) {
    struct buffer text = {.arena = arena};
    int64_t start_us = (int64_t)clock_us(CLOCK_MONOTONIC), left_ms = VERSION_TIMEOUT_MS;
    while (left_ms > 0 && text.size <= MAX_VERSION_BYTES) {
        uint8_t chunk[4096];
        ssize_t size = poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left_ms) > 0
                           ? read(fd, chunk, sizeof chunk)
                           : -1;
        if (size == 0)
            return buffer_text(&text);
        if (size > 0)
            buffer_append(&text, (struct bytes){chunk, (size_t)size});
        left_ms = VERSION_TIMEOUT_MS - ((int64_t)clock_us(CLOCK_MONOTONIC) - start_us) / 1000;
    }
    return NULL;
}

const char *script_version(struct arena *arena, const char *path) {
    if (!is_script(path))
        return "";
    struct diag ignored = {.arena = arena};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    AUTO_CLOSE int output = ends[0];
    AUTO_CLOSE int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    pid_t pid;
    int r = process_start(WORDS(path, "--version"),
                          (struct process_options){.empty_environment = true,
                                                   .leads_group = true,
                                                   .input_fd = input,
                                                   .output_fd = ends[1]},
                          &pid, &ignored);
    close(ends[1]);
    if (r < 0)
        return NULL;
    const char *version = read_promptly(arena, output);
    kill(-pid, SIGKILL);
    process_finish(pid, path, &ignored);
    return version;
}
