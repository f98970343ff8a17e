#include "daemon/toolchains/watched_run.h"

#include "daemon/toolchains/process_files.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/process.h"
#include "lib/base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_US = 20 * 1000 * 1000, MAX_OUTPUT_BYTES = 64 << 10 };

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define SKIP(value, if_equal, otherwise)                                                           \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

/* These filters bind only the calling thread, and the processes that it starts. */
static int install(struct sock_filter *code, size_t count, unsigned flags) {
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0
               ? -1
               : (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                              flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                              &(struct sock_fprog){(unsigned short)count, code});
}

/* Linux 5.0 to 5.4 can hold a process, but not let its call go on. */
static bool can_release_held_processes(void) {
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.5") >= 0;
}

/* Returns the descriptor on which held processes are announced, or -1. The kernel refuses if a
 * container's manager is listening already. Also, /proc must number processes as we do. */
static int hold_execs_and_exits(struct arena *arena) {
    struct sock_filter code[] = {LOAD(offsetof(struct seccomp_data, nr)),
                                 SKIP(SYS_execve, 3, 0),
                                 SKIP(SYS_execveat, 2, 0),
                                 SKIP(SYS_exit_group, 1, 0),
                                 RETURN(SECCOMP_RET_ALLOW),
                                 RETURN(SECCOMP_RET_USER_NOTIF)};
    const char *self = path_real(arena, "/proc/self");
    if (!self || !text_equal(self, text_format(arena, "/proc/%d", getpid())))
        return -1;
    return can_release_held_processes()
               ? install(code, COUNT_OF(code), SECCOMP_FILTER_FLAG_NEW_LISTENER)
               : -1;
}

/* The one exec that is allowed is ours, which is known by the address of its path. */
static bool refuse_later_execs(const char *program) {
    union {
        uint64_t whole;
        uint32_t halves[2];
    } address = {(uintptr_t)program};
    struct sock_filter code[] = {LOAD(offsetof(struct seccomp_data, nr)),
                                 SKIP(SYS_execveat, 6, 0),
                                 SKIP(SYS_execve, 0, 4),
                                 LOAD(offsetof(struct seccomp_data, args)),
                                 SKIP(address.halves[0], 0, 3),
                                 LOAD(offsetof(struct seccomp_data, args) + sizeof(uint32_t)),
                                 SKIP(address.halves[1], 0, 1),
                                 RETURN(SECCOMP_RET_ALLOW),
                                 RETURN(SECCOMP_RET_ERRNO | EPERM)};
    return install(code, COUNT_OF(code), 0) == 0;
}

/* A filter cannot be removed, so a thread of its own takes it and starts the command. */
struct start {
    struct words command;
    struct process_options options;
    sem_t is_filtered; /* and so `listener` is set */
    int listener;
    _Atomic pid_t pid; /* 0 until it has started, and for good if it cannot */
    atomic_bool is_over;
};

static void *start_filtered(void *argument) {
    struct start *start = argument;
    AUTO_ARENA struct arena arena = {0};
    start->listener = hold_execs_and_exits(&arena);
    bool may_start = start->listener >= 0 || refuse_later_execs(start->command.items[0]);
    sem_post(&start->is_filtered);
    pid_t pid;
    if (may_start &&
        process_start(start->command, start->options, &pid, &(struct diag){&arena}) == 0)
        start->pid = pid;
    close(start->options.output_fd);
    start->is_over = true;
    return NULL;
}

struct watch {
    struct arena *arena;
    struct words launchers; /* their identities */
    const char *program;    /* the identity of the command's */
    const char *last_word;
    struct watched_run run;
};

static void look_at_held_process(struct watch *watch, int listener) {
    struct arena *arena = watch->arena;
    struct seccomp_notif held = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held) < 0)
        return;
    pid_t pid = (pid_t)held.pid;
    const char *program = file_identity(arena, text_format(arena, "/proc/%d/exe", pid));
    if (!words_contain(watch->launchers, program)) {
        watch->run.hands_on |= !text_equal(program, watch->program) &&
                               process_is_program_given(arena, pid, watch->last_word);
        watch->run.has_unknown_code |= !process_files_add(arena, pid, &watch->run.files);
        watch->run.starts_others |= held.data.nr != SYS_exit_group;
    }
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){.id = held.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

/* Leaves it unreaped, so that its ID stays its group's. */
static bool has_ended(const struct start *start) {
    siginfo_t child = {0};
    return start->is_over &&
           (!start->pid ||
            waitid(P_PID, (id_t)start->pid, &child, WEXITED | WNOHANG | WNOWAIT) < 0 ||
            child.si_pid);
}

/* Returns what it printed, or NULL if the end does not come in time, or there is too much. */
static const char *watch_until_end(struct watch *watch, const struct start *start, int output) {
    struct buffer text = {.arena = watch->arena};
    struct pollfd sources[] = {{output, POLLIN}, {start->listener, POLLIN}};
    struct pollfd *printed = &sources[0], *held = &sources[1];
    uint64_t deadline_us = clock_us(CLOCK_MONOTONIC) + TIMEOUT_US;
    while (clock_us(CLOCK_MONOTONIC) < deadline_us && text.size <= MAX_OUTPUT_BYTES) {
        if (printed->fd < 0 && has_ended(start))
            return buffer_text(&text);
        /* Nothing announces the exit, but it comes just after the end of the output. */
        struct timespec patience = {.tv_nsec = printed->fd < 0 ? 100 * 1000 : 100 * 1000 * 1000};
        if (ppoll(sources, COUNT_OF(sources), &patience, NULL) <= 0)
            continue;
        if (held->revents & POLLIN)
            look_at_held_process(watch, held->fd);
        else if (held->revents)
            held->fd = -1;
        uint8_t chunk[4096];
        ssize_t size = printed->revents ? read(output, chunk, sizeof chunk) : -1;
        if (size == 0)
            printed->fd = -1;
        if (size > 0)
            buffer_append(&text, (struct bytes){chunk, (size_t)size});
    }
    return NULL;
}

static void run_in(struct watch *watch, const char *directory, struct words command) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_CLOSE int output = ends[0];
    AUTO_CLOSE int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct start start = {command,
                          {.empty_environment = true,
                           .leads_group = true,
                           .directory = directory,
                           .input_fd = input,
                           .output_fd = ends[1]}};
    sem_init(&start.is_filtered, false, 0);
    pthread_t thread;
    if (pthread_create(&thread, NULL, start_filtered, &start) != 0) {
        close(ends[1]);
        return;
    }
    while (sem_wait(&start.is_filtered) < 0)
        continue;
    watch->run.was_unwatched = start.listener < 0;
    watch->run.output = watch_until_end(watch, &start, output);
    file_close(&start.listener); /* which releases any process that is still held */
    pthread_join(thread, NULL);
    sem_destroy(&start.is_filtered);
    if (!start.pid)
        return;
    kill(-start.pid, SIGKILL);
    watch->run.succeeded =
        process_finish(start.pid, "", &(struct diag){watch->arena}) == 0 && watch->run.output;
}

struct watched_run watched_run(struct arena *arena, struct words command, const char *launcher) {
    struct watch watch = {arena, .program = file_identity(arena, command.items[0]),
                          .last_word = command.items[command.count - 1]};
    /* The first process is ours, until it execs the command. */
    WORDS_ADD(arena, watch.launchers, file_identity(arena, "/proc/self/exe"));
    if (launcher)
        WORDS_ADD(arena, watch.launchers, file_identity(arena, launcher));
    char directory[PATH_MAX];
    if (scratch_create(false, directory)) {
        run_in(&watch, directory, command);
        file_remove_tree(directory);
    }
    return watch.run;
}
