#include "daemon/worker_process.h"

#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/frame.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool make_directory(struct worker_process *worker, const char *parent) {
    return parent && parent[0] == '/' &&
           snprintf(worker->directory, sizeof worker->directory, "%s/offload-linkd-worker-XXXXXX",
                    parent) < (int)sizeof worker->directory &&
           mkdtemp(worker->directory);
}

int worker_process_start(struct worker_process *worker, const struct toolchain *toolchain,
                         struct diag *diag) {
    if (worker->pid && digest_equal(&worker->fingerprint, &toolchain->fingerprint.llvm))
        return 0;
    worker_process_stop(worker);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return diag_error(diag, -EIO, "cannot create a worker's socket: %s", strerror(errno));
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    struct worker_process started = {.fingerprint = toolchain->fingerprint.llvm};
    /* TMPDIR comes second, as it may go away with the build that started us. */
    if (!make_directory(&started, "/tmp") && !make_directory(&started, getenv("TMPDIR")))
        return diag_error(diag, -EIO, "cannot create a folder in /tmp or TMPDIR: %s",
                          strerror(errno));
    int r = process_start(WORDS(toolchain->worker, started.directory),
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

void worker_process_stop(struct worker_process *worker) {
    if (!worker->pid)
        return;
    worker_process_interrupt(worker);
    close(worker->fd);
    /* If it was killed, its job and its folder are still there. Until it is reaped, its ID cannot
     * have become another group's. */
    siginfo_t ending;
    while (waitid(P_PID, (id_t)worker->pid, &ending, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    kill(-worker->pid, SIGKILL);
    waitpid(worker->pid, NULL, 0);
    file_remove_tree(worker->directory);
    worker->pid = 0;
}

void worker_process_interrupt(const struct worker_process *worker) {
    shutdown(worker->fd, SHUT_RDWR);
}

int worker_process_send(struct worker_process *worker, const struct toolchain *toolchain,
                        const struct job *job) {
    AUTO_ARENA struct arena arena = {0};
    struct job_request request = {.kind = job->kind, .parameters = job->parameters};
    for (size_t i = 0; i < TOOL_COUNT; i++)
        if (job->tools & 1U << i)
            request.tools.paths[i] = toolchain->tools.paths[i];
    VEC_EACH (input, job->inputs)
        VEC_PUSH(&arena, request.inputs, input->bytes);
    return frame_send(worker->fd, FRAME_JOB, ENCODE_PIECES(&arena, job_request_code, &request));
}

int worker_process_receive(struct worker_process *worker, struct arena *arena,
                           struct job_result *ret_result) {
    struct frame frame;
    struct job_reply reply = {0};
    int r = frame_receive(worker->fd, arena, &frame);
    if (r == 0)
        r = DECODE(arena, frame.payload, job_reply_code, &reply);
    if (r != 0)
        return r;
    struct job_result result = {
        .status = reply.status, .messages = reply.messages, .files = reply.files};
    VEC_EACH (output, reply.outputs)
        VEC_PUSH(arena, result.outputs, digest_blob(*output));
    *ret_result = result;
    return 0;
}
