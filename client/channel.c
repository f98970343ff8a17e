#include "client/channel.h"

#include "lib/base/file.h"
#include "lib/base/process.h"
#include "proto/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The usual daemon may have been exiting for idleness just as we connected, so it gets two. */
enum { USUAL_ATTEMPTS = 2, ALL_ATTEMPTS = 3 };

/* The daemon outlives this build, so it keeps nothing of it. An inherited pipe would hang make. */
static _Noreturn void become_daemon(char *const *argv, char *const *environment, int socket_fd) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    umask(S_IRWXG | S_IRWXO);
    int moved_fd = fcntl(socket_fd, F_DUPFD, STDERR_FILENO + 1);
    int null_fd = open("/dev/null", O_RDWR);
    if (chdir("/") == 0 && dup2(null_fd, STDOUT_FILENO) >= 0 && dup2(null_fd, STDERR_FILENO) >= 0 &&
        dup2(moved_fd, STDIN_FILENO) >= 0) {
        closefrom(STDERR_FILENO + 1);
        execve(argv[0], argv, environment);
    }
    _exit(1);
}

static void start_daemon(struct arena *arena, const char *program, const struct settings *settings,
                         const char *mode, int socket_fd) {
    char *const *argv = process_argv(arena, WORDS(program, "serve", mode));
    struct words variables = settings_daemon_environment(arena, settings);
    const char *temporary_dir = getenv("TMPDIR");
    if (temporary_dir)
        WORDS_ADD(arena, variables, text_format(arena, "TMPDIR=%s", temporary_dir));
    char *const *environment = process_argv(arena, variables);
    pid_t pid = fork();
    if (pid == 0) {
        if (setsid() >= 0 && fork() == 0)
            become_daemon(argv, environment, socket_fd);
        _exit(0);
    }
    while (pid > 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

/* We open the socket for the daemon, so that nobody has to wait for it to come up. */
static int connect_usual(struct channel *channel, struct arena *arena,
                         const struct settings *settings, const struct installation *installation) {
    channel->socket_inode = endpoint_inode(settings->socket);
    int fd = endpoint_connect(settings->socket, settings->stall_timeout_s);
    if (fd != -ENOENT && fd != -ECONNREFUSED)
        return fd;
    AUTO_CLOSE int listener = endpoint_listen(arena, settings->socket);
    if (listener >= 0)
        start_daemon(arena, installation->daemon, settings, "--on-demand", listener);
    channel->socket_inode = endpoint_inode(settings->socket);
    return endpoint_connect(settings->socket, settings->stall_timeout_s);
}

/* It is the last resort, so it has as long as it takes. */
static int connect_private(struct arena *arena, const struct settings *settings,
                           const struct installation *installation) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    start_daemon(arena, installation->daemon, settings, "--private", ends[1]);
    close(ends[1]);
    return ends[0];
}

static int exchange(struct channel *channel, struct arena *arena, enum frame_type type,
                    struct bytes_list request, struct bytes *ret_answer) {
    struct installation installation = installation_find(arena, SHIM_DEPTH);
    struct settings settings = *channel->settings;
    settings.socket = endpoint_path(arena, &settings, &installation);
    int r = -ECONNRESET;
    for (int attempts = 0; channel->fd >= 0 || attempts < ALL_ATTEMPTS;) {
        if (channel->fd < 0)
            channel->fd = attempts++ < USUAL_ATTEMPTS
                              ? connect_usual(channel, arena, &settings, &installation)
                              : connect_private(arena, &settings, &installation);
        r = channel->fd < 0 ? channel->fd
                            : frame_exchange(channel->fd, type, request, arena, ret_answer);
        if (r == 0 || r == -EMSGSIZE)
            break;
        /* Otherwise every link of the build would wait for it in turn. */
        if (r == -ETIMEDOUT)
            endpoint_remove(arena, settings.socket, channel->socket_inode);
        channel->daemons_lost++;
        file_close(&channel->fd);
    }
    return r;
}

int channel_request(struct channel *channel, enum frame_type type, struct bytes_list request,
                    struct link_reply *ret_reply, struct diag *diag) {
    struct bytes answer = {0};
    struct link_reply reply = {0};
    int r = exchange(channel, diag->arena, type, request, &answer);
    if (r == 0)
        r = DECODE(diag->arena, answer, link_reply_code, &reply);
    if (r == -EMSGSIZE)
        return diag_error(diag, r, "a link is limited to %d GiB of device code",
                          (int)(FRAME_MAX_PAYLOAD >> 30));
    if (r < 0)
        return diag_error(diag, r, "cannot get an answer from %s: %s",
                          installation_find(diag->arena, SHIM_DEPTH).daemon, strerror(-r));
    *ret_reply = reply;
    return 0;
}

void channel_report(struct channel *channel, struct arena *arena, struct link_report report) {
    struct bytes nothing;
    report.daemons_lost = channel->daemons_lost;
    exchange(channel, arena, FRAME_REPORT, ENCODE_PIECES(arena, link_report_code, &report),
             &nothing);
    file_close(&channel->fd);
}
