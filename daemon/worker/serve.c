#include "daemon/worker/serve.h"

#include "daemon/worker/confine.h"
#include "daemon/worker/jobs/execute.h"
#include "daemon/worker/llvm/backend.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/frame.h"
#include "proto/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DAEMON_FD = STDIN_FILENO, STACK_BYTES = 256 << 20, UNTRIMMED_BYTES = 64 << 20 };

static bool confines_jobs;

struct child {
    pid_t pid;
    int reply_fd;
    int printed_fd; /* whatever it writes to standard output and error */
};

static void add_printed(int printed_fd, struct diag *diag) {
    struct bytes printed = {0};
    fflush(NULL);
    if (lseek(printed_fd, 0, SEEK_SET) == 0)
        file_read_fd(diag->arena, printed_fd, &printed);
    while (printed.size && printed.data[printed.size - 1] == '\n')
        printed.size--;
    if (printed.size)
        diag_add(diag, "%s", bytes_to_text(diag->arena, printed));
}

static struct words tools_of(struct arena *arena, const struct job_request *request) {
    struct words tools = {0};
    for (size_t i = 0; i < TOOL_COUNT; i++)
        if (*request->tools.paths[i])
            VEC_PUSH(arena, tools, request->tools.paths[i]);
    return tools;
}

/* A tool that finds the disk full says so in its own way, and removes what it wrote. */
static bool may_have_lacked_room(const struct job_request *request) {
    uint64_t needed_bytes = 1 << 20;
    VEC_EACH (input, request->inputs)
        needed_bytes += 8 * input->bytes.size;
    /* A confined job may ask only about what it can open. */
    AUTO_CLOSE int here = open(".", O_RDONLY | O_CLOEXEC);
    struct statvfs disk;
    return fstatvfs(here, &disk) == 0 && disk.f_blocks &&
           disk.f_bavail * disk.f_frsize < needed_bytes;
}

/* A forked process starts at 0. Rounding up keeps the shortest jobs from counting for nothing. */
static uint64_t cpu_ms_with_tools(void) {
    static const int processes[] = {RUSAGE_SELF, RUSAGE_CHILDREN};
    int64_t total_us = 0;
    for (size_t i = 0; i < COUNT_OF(processes); i++) {
        struct rusage usage;
        if (getrusage(processes[i], &usage) == 0)
            total_us += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                        usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    }
    return (uint64_t)(total_us + 999) / 1000;
}

static _Noreturn void be_child(struct arena *arena, const struct job_request *request,
                               const char *directory, int reply_fd, int printed_fd) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || chdir(directory) < 0 ||
        !freopen("/dev/null", "r", stdin) || dup2(printed_fd, STDOUT_FILENO) < 0 ||
        dup2(printed_fd, STDERR_FILENO) < 0)
        _exit(JOB_EXIT_TOOL_KILLED); /* which has the job tried again */
    struct diag diag = {.arena = arena};
    struct execution execution = {request->tools, request->parameters, request->inputs,
                                  .diag = &diag};
    mallopt(M_PERTURB, 0);
    /* Giving the heap's top back would have the kernel clear another huge page at each regrowth. */
    mallopt(M_TRIM_THRESHOLD, UNTRIMMED_BYTES);
    struct job_result reply = {OUTCOME_UNAVAILABLE};
    if (!confines_jobs || confine_process(tools_of(arena, request), &diag) == 0)
        reply.outcome = job_execute(request->kind, &execution);
    add_printed(printed_fd, &diag);
    if (reply.outcome == OUTCOME_FAILED && may_have_lacked_room(request)) {
        reply.outcome = OUTCOME_UNAVAILABLE;
        diag.messages.count = 0;
        diag_add(&diag, "error: there is no room for temporaries in /tmp or TMPDIR");
    }
    reply.messages = diag.messages;
    reply.work_ms = cpu_ms_with_tools();
    if (reply.outcome == OUTCOME_DONE) {
        reply.outputs = execution.outputs;
        reply.files = execution.files;
    }
    _exit(frame_send(reply_fd, FRAME_JOB, ENCODE_MESSAGE(arena, codec_job_result, &reply)) < 0);
}

static int send_failure(enum outcome outcome, struct diag *diag) {
    struct job_result reply = {.outcome = outcome, .messages = diag->messages};
    return frame_send(DAEMON_FD, FRAME_JOB, ENCODE_MESSAGE(diag->arena, codec_job_result, &reply));
}

static int reap(pid_t pid) {
    int status = 0;
    kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* The reply goes on before the child is reaped: freeing its memory takes a while. */
static int supervise(struct child child, struct diag *diag) {
    struct pollfd watched[] = {{DAEMON_FD, POLLIN, 0}, {child.reply_fd, POLLIN, 0}};
    while (poll(watched, COUNT_OF(watched), -1) < 0 && errno == EINTR)
        continue;
    struct frame reply;
    if (watched[0].revents || frame_receive(child.reply_fd, diag->arena, &reply) == 0) {
        int r = watched[0].revents ? -ECANCELED
                                   : frame_send(DAEMON_FD, FRAME_JOB,
                                                (struct message){{&reply.payload, 1}, reply.files});
        reap(child.pid);
        return r;
    }
    int status = reap(child.pid);
    /* That is no verdict on the job. Exiting has the daemon try it again. */
    if (process_was_ended(status) ||
        (WIFEXITED(status) && WEXITSTATUS(status) == JOB_EXIT_TOOL_KILLED))
        return -EINTR;
    add_printed(child.printed_fd, diag);
    if (process_failed_to_load(status))
        return send_failure(OUTCOME_UNAVAILABLE, diag);
    const char *who = backend ? text_format(diag->arena, "LLVM %u", backend->llvm_major) : "a job";
    if (WIFSIGNALED(status))
        diag_add(diag, "error: %s crashed: %s", who, strsignal(WTERMSIG(status)));
    else
        diag_add(diag, "error: %s gave up", who);
    return send_failure(OUTCOME_CRASHED, diag);
}

static int run_in(const char *directory, const struct job_request *request, struct diag *diag) {
    int ends[2] = {-1, -1};
    AUTO_CLOSE int printed_fd = memfd_create("printed", MFD_CLOEXEC);
    bool is_ready =
        printed_fd >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    AUTO_CLOSE int reply_fd = ends[0];
    pid_t pid = is_ready ? fork() : -1;
    if (pid == 0) {
        file_close(&reply_fd);
        be_child(diag->arena, request, directory, ends[1], printed_fd);
    }
    if (pid < 0)
        diag_add(diag, "error: cannot start a job: %s", strerror(errno));
    file_close(&ends[1]);
    return pid < 0 ? send_failure(OUTCOME_UNAVAILABLE, diag)
                   : supervise((struct child){pid, reply_fd, printed_fd}, diag);
}

static int serve_one_job(const char *home) {
    AUTO_ARENA struct arena arena = {0};
    struct diag diag = {.arena = &arena};
    struct frame frame;
    struct job_request request = {0};
    int r = frame_receive(DAEMON_FD, &arena, &frame);
    if (r == 0)
        r = DECODE_FRAME(&arena, frame, codec_job_request, &request);
    if (r != 0)
        return r;

    const char *directory = text_format(&arena, "%s/job", home);
    r = file_make_directories(&arena, directory);
    if (r < 0) {
        diag_add(&diag, "error: cannot create %s: %s", directory, strerror(-r));
        return send_failure(OUTCOME_UNAVAILABLE, &diag);
    }
    r = run_in(directory, &request, &diag);
    file_remove_tree(directory);
    /* No process of one job may live to see the next. */
    return r == 0 && confines_jobs && waitpid(-1, NULL, WNOHANG) >= 0 ? -EBUSY : r;
}

/* LLVM recurses deeply on some code, and the link that raised its limit for that may not be the one
 * that started the daemon. */
static void raise_stack_limit(void) {
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < STACK_BYTES) {
        stack.rlim_cur = stack.rlim_max < STACK_BYTES ? stack.rlim_max : STACK_BYTES;
        setrlimit(RLIMIT_STACK, &stack);
    }
}

void serve_jobs(const char *home, bool confines) {
    confines_jobs = confines;
    struct arena arena = {0};
    raise_stack_limit();
    /* A job can be run again, so the kernel should pick one when memory runs out. */
    file_write("/proc/self/oom_score_adj", bytes_of("500"));
    if (confines_jobs) {
        /* A job starts with a copy of our heap, so what is freed there is overwritten. */
        mallopt(M_PERTURB, 1);
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    }
    if (!confines_jobs || confine_prepare(&(struct diag){&arena}) == 0)
        while (serve_one_job(home) == 0)
            continue;
    rmdir(home);
    kill(0, SIGKILL);
    _exit(1);
}
