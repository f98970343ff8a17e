#include "daemon/toolchains/script_version.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "lib/base/scratch.h"
#include "lib/targets/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VERSION_TIMEOUT_US = 20 * 1000 * 1000, MAX_VERSION_BYTES = 64 << 10 };

bool script_is_at(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[2];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start && !memcmp(start, "#!", 2);
}

static int64_t ms_until(uint64_t deadline_us) {
    return ((int64_t)deadline_us - (int64_t)clock_us(CLOCK_MONOTONIC)) / 1000;
}

/* Returns NULL if the end does not come in time, or there is too much. */
static const char *read_until(struct arena *arena, int fd, uint64_t deadline_us) {
    struct buffer text = {.arena = arena};
    for (int64_t left_ms;
         (left_ms = ms_until(deadline_us)) > 0 && text.size <= MAX_VERSION_BYTES;) {
        uint8_t chunk[4096];
        ssize_t size = poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left_ms) > 0
                           ? read(fd, chunk, sizeof chunk)
                           : -1;
        if (size == 0)
            return buffer_text(&text);
        if (size > 0)
            buffer_append(&text, (struct bytes){chunk, (size_t)size});
    }
    return NULL;
}

/* Leaves it unreaped, so that its ID stays its group's. */
static void await_exit(pid_t pid, uint64_t deadline_us) {
    siginfo_t child = {0};
    while (waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && !child.si_pid &&
           ms_until(deadline_us) > 0)
        usleep(200);
}

static const char *ask_in(struct arena *arena, const char *directory, const char *path) {
    struct diag ignored = {.arena = arena};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    AUTO_CLOSE int output = ends[0];
    AUTO_CLOSE int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    pid_t pid;
    int r = process_start(tool_version_command(arena, path),
                          (struct process_options){.empty_environment = true,
                                                   .leads_group = true,
                                                   .directory = directory,
                                                   .input_fd = input,
                                                   .output_fd = ends[1]},
                          &pid, &ignored);
    close(ends[1]);
    if (r < 0)
        return NULL;
    uint64_t deadline_us = clock_us(CLOCK_MONOTONIC) + VERSION_TIMEOUT_US;
    const char *version = read_until(arena, output, deadline_us);
    if (version)
        await_exit(pid, deadline_us);
    kill(-pid, SIGKILL);
    /* A complaint would stay the same across an upgrade. */
    return process_finish(pid, path, &ignored) == 0 ? version : NULL;
}

const char *script_version(struct arena *arena, const char *path) {
    if (!script_is_at(path))
        return "";
    char directory[PATH_MAX];
    if (!scratch_create(false, directory))
        return NULL;
    const char *version = ask_in(arena, directory, path);
    file_remove_tree(directory);
    return version;
}
