#include "daemon/pool/worker_process.h"

#include "daemon/pool/activity.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "lib/base/scratch.h"
#include "proto/frame.h"
#include "proto/release.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* An idle worker sends nothing, so anything to read is its end. */
static bool is_alive(const struct worker_process *worker) {
    return worker->pid && poll(&(struct pollfd){worker->fd, POLLIN, 0}, 1, 0) == 0;
}

int worker_process_start(struct worker_process *worker, const struct toolchain *toolchain,
                         struct diag *diag) {
    if (is_alive(worker) && digest_equal(&worker->stamp, &toolchain->stamps.llvm))
        return 0;
    worker_process_stop(worker);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return diag_error(diag, -EIO, "cannot create a worker's socket: %s", strerror(errno));
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct worker_process started = {.stamp = toolchain->stamps.llvm,
                                     .prefers_tmpdir = worker->prefers_tmpdir};
    if (!scratch_create(started.prefers_tmpdir, started.directory))
        return diag_error(diag, -EIO, "cannot create a folder in /tmp or TMPDIR: %s",
                          strerror(errno));
    struct words command = toolchain_worker_command(diag->arena, toolchain);
    WORDS_ADD(diag->arena, command, toolchain->is_confined ? "--confined" : "--free",
              started.directory, release_version);
    int r = process_start(command,
                          (struct process_options){
                              .empty_environment = true, .leads_group = true, .input_fd = theirs},
                          &started.pid, diag);
    if (r < 0) {
        rmdir(started.directory);
        return r;
    }
    started.fd = file_take(&ours);
    *worker = started;
    return 0;
}

int worker_process_stop(struct worker_process *worker) {
    int status = 0;
    if (!worker->pid)
        return status;
    /* Until it is reaped, its ID cannot have become another group's. */
    kill(-worker->pid, SIGKILL);
    close(worker->fd);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    file_remove_tree(worker->directory);
    worker->pid = 0;
    return status;
}

void worker_process_interrupt(const struct worker_process *worker) {
    shutdown(worker->fd, SHUT_RDWR);
}

struct job_request worker_process_request(const struct toolchain *toolchain,
                                          const struct job *job) {
    struct job_request request = {job->kind, .parameters = job->parameters, .inputs = job->inputs};
    for (size_t i = 0; i < TOOL_COUNT; i++)
        if (job->tools & TOOL_BIT(i))
            request.tools.paths[i] = toolchain->tools.paths[i];
    return request;
}

int worker_process_send(struct worker_process *worker, const struct toolchain *toolchain,
                        const struct job *job, uint64_t patience_s) {
    AUTO_ARENA struct arena arena = {0};
    frame_set_timeout(worker->fd, patience_s);
    struct job_request request = worker_process_request(toolchain, job);
    return frame_send(worker->fd, FRAME_JOB, ENCODE_MESSAGE(&arena, codec_job_request, &request));
}

/* A job may take hours, so what is limited is the time in which it uses no processor. */
static int await_reply(const struct worker_process *worker, uint64_t patience_s) {
    enum { CHECKS = 2 };
    struct pollfd watched = {worker->fd, POLLIN, 0};
    uint64_t cpu_ticks = UINT64_MAX;
    for (int idle_checks = 0; patience_s && idle_checks < CHECKS;) {
        int ready = poll(&watched, 1, (int)patience_s * (1000 / CHECKS));
        if (ready > 0)
            return 0;
        if (ready < 0)
            continue;
        struct activity now = activity_of_group(worker->pid);
        idle_checks = now.is_working || now.cpu_ticks != cpu_ticks ? 0 : idle_checks + 1;
        cpu_ticks = now.cpu_ticks;
    }
    return patience_s ? -ETIMEDOUT : 0;
}

int worker_process_receive(struct worker_process *worker, struct arena *arena, uint64_t patience_s,
                           struct job_result *ret_result) {
    struct frame frame;
    struct job_result reply = {0};
    int r = await_reply(worker, patience_s);
    if (r == 0)
        r = frame_receive(worker->fd, arena, &frame);
    if (r == 0)
        r = DECODE_FRAME(arena, frame, codec_job_result, &reply);
    if (r != 0)
        return r;
    /* Many outputs may name one file, so the frame's own limit does not bound them. */
    uint64_t total = 0;
    VEC_EACH (output, reply.outputs)
        if ((total += output->bytes.size) > FRAME_MAX_PAYLOAD)
            return -EMSGSIZE;
    VEC_EACH (output, reply.outputs)
        digest_identify(output);
    *ret_result = reply;
    return 0;
}
