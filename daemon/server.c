#include "daemon/server.h"

#include "daemon/connection.h"
#include "daemon/resources.h"
#include "proto/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM};

struct server {
    struct connections connections; /* first, so that its callbacks can find the rest */
    struct arena *arena;
    enum server_mode mode;
    const char *socket_path;
    uint64_t socket_inode;
    bool is_stopping;
    uv_pipe_t listener;
    uv_timer_t idle_timer;
    uv_signal_t signals[COUNT_OF(stop_signals)];
};

/* Links under way finish first. The loop ends with the last connection. */
static void stop(struct connections *connections) {
    struct server *server = (struct server *)connections;
    if (server->is_stopping)
        return;
    server->is_stopping = true;
    if (server->mode != SERVER_PRIVATE)
        endpoint_remove(server->arena, server->socket_path, server->socket_inode);
    uv_close((uv_handle_t *)&server->listener, NULL);
    uv_close((uv_handle_t *)&server->idle_timer, NULL);
    connections_close(connections, false);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    struct server *server = handle->data;
    if (server->is_stopping) /* asked twice */
        connections_close(&server->connections, true);
    stop(&server->connections);
}

static void on_idle_timeout(uv_timer_t *timer) {
    stop(timer->data);
}

static void on_last_closed(struct connections *connections) {
    struct server *server = (struct server *)connections;
    uint64_t timeout_s = connections->service->settings.idle_timeout_s;
    /* A link takes the name from a daemon that does not answer. */
    if (server->mode == SERVER_PRIVATE ||
        endpoint_inode(server->socket_path) != server->socket_inode)
        stop(connections);
    else if (server->mode == SERVER_ON_DEMAND && timeout_s && !server->is_stopping)
        uv_timer_start(&server->idle_timer, on_idle_timeout, timeout_s * 1000, 0);
}

static void on_connection(uv_stream_t *listener, int status) {
    struct server *server = listener->data;
    if (status < 0)
        return;
    uv_timer_stop(&server->idle_timer);
    connection_accept(&server->connections, listener);
}

static int take_socket(struct server *server, struct diag *diag) {
    if (server->mode != SERVER_FOREGROUND) {
        /* libuv never closes a standard descriptor, so the socket has to move. */
        int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        dup2(STDOUT_FILENO, STDIN_FILENO);
        return fd < 0 ? diag_error(diag, -EBADF, "no socket was handed over") : fd;
    }
    int fd = endpoint_listen(diag->arena, server->socket_path);
    if (fd == -EADDRINUSE)
        return diag_error(diag, fd, "a daemon is already running on %s", server->socket_path);
    if (fd < 0)
        return diag_error(diag, fd, "cannot listen on %s: %s", server->socket_path, strerror(-fd));
    return fd;
}

static int start_serving(struct server *server, int fd, struct diag *diag) {
    if (server->mode == SERVER_PRIVATE) {
        connection_adopt(&server->connections, fd);
        return 0;
    }
    server->socket_inode = endpoint_inode(server->socket_path);
    int r = uv_pipe_open(&server->listener, fd);
    if (r == 0)
        r = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection);
    if (r < 0)
        return diag_error(diag, r, "cannot listen on %s: %s", server->socket_path, uv_strerror(r));
    fprintf(stderr, "offload-linkd: listening on %s\n",
            text_for_terminal(diag->arena, server->socket_path));
    on_last_closed(&server->connections);
    return 0;
}

static void create_handles(struct server *server, uv_loop_t *loop) {
    connections_init(&server->connections);
    uv_pipe_init(loop, &server->listener, false);
    uv_timer_init(loop, &server->idle_timer);
    server->listener.data = server->idle_timer.data = server;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        uv_signal_init(loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)&server->signals[i]);
    }
}

static void prepare_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* malloc_trim can give back the whole of the main heap only. */
    mallopt(M_ARENA_MAX, 1);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static struct pool_limits pool_limits_for(const struct settings *settings) {
    struct resources available = resources_available();
    /* The rest is for the build's compilers and linkers. */
    uint64_t memory_bytes = available.memory_bytes / 4 * 3;
    return (struct pool_limits){settings->jobs ? settings->jobs : available.cpus,
                                settings->max_memory ? settings->max_memory : memory_bytes,
                                settings->stall_timeout_s};
}

int server_run(enum server_mode mode, const struct settings *settings,
               const struct installation *installation, struct diag *diag) {
    struct service service = {.settings = *settings, .installation = *installation};
    struct server server = {
        .connections = {uv_default_loop(), &service,
                        mode == SERVER_PRIVATE ? 0 : settings->stall_timeout_s, stop,
                        on_last_closed},
        .arena = diag->arena,
        .mode = mode,
        .socket_path = endpoint_path(diag->arena, settings, installation),
    };
    int fd = take_socket(&server, diag);
    if (fd < 0)
        return fd;

    prepare_process();
    service.store = store_new(settings->cache_dir, settings->max_size);
    service.pool = pool_new(service.store, pool_limits_for(settings));
    create_handles(&server, server.connections.loop);
    int r = start_serving(&server, fd, diag);
    if (r == 0)
        uv_run(server.connections.loop, UV_RUN_DEFAULT);
    pool_free(service.pool);
    store_free(service.store);
    return r;
}
