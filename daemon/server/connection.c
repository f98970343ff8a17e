#include "daemon/server/connection.h"

#include "proto/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

enum { TICKS_PER_SECOND = 4, MAX_CONNECTIONS = 4096, MAX_REQUESTS = 4096 };

/* READING, WORKING and WRITING repeat for each request. RELEASING frees the session, which blocks.
 */
enum state { READING, WORKING, WRITING, RELEASING };

struct connection {
    struct connections *owner;
    uv_pipe_t pipe;
    uv_async_t thread_done;
    uv_write_t write;
    uv_thread_t thread;
    uid_t user;
    uint64_t held_bytes; /* of its requests and replies, which last as long as it does */
    size_t requests;
    enum state state;
    bool is_closing;
    int open_handles;
    uint64_t quiet_ticks; /* for which the client has owed us bytes, or room for ours */
    size_t unwritten;     /* at the last tick */

    uint8_t header[FRAME_HEADER_SIZE];
    size_t received; /* of the header and the payload together */
    struct frame request;
    struct arena payloads;

    struct session *session; /* from the first request on */
    struct bytes_list reply;
    int result;
    struct connection *prev, *next;
};

static void on_handle_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    if (--connection->open_handles)
        return;
    struct connections *owner = connection->owner;
    DL_DELETE(owner->list, connection);
    free(connection);
    if (--owner->count == 0) {
        uv_timer_stop(&owner->ticker);
        owner->on_last_closed(owner);
    }
}

static void release(struct connection *connection) {
    if (connection->session) {
        session_free(connection->session);
        store_tidy(connection->owner->service->store);
    }
    arena_clear(&connection->payloads);
}

static void work(void *argument) {
    struct connection *connection = argument;
    if (connection->state == RELEASING) {
        release(connection);
        malloc_trim(0); /* an idle daemon should be small */
    } else {
        connection->result =
            session_answer(connection->session, connection->request, &connection->reply);
    }
    uv_async_send(&connection->thread_done);
}

static bool start_thread(struct connection *connection, enum state state) {
    connection->state = state;
    return uv_thread_create(&connection->thread, work, connection) == 0;
}

/* A thread or a write that is under way calls this again when it ends. */
static void close_connection(struct connection *connection) {
    if (!connection->is_closing) {
        connection->is_closing = true;
        uv_close((uv_handle_t *)&connection->pipe, on_handle_closed);
        if (connection->session)
            session_cancel(connection->session);
    }
    if (connection->state == READING && !start_thread(connection, RELEASING)) {
        release(connection);
        uv_close((uv_handle_t *)&connection->thread_done, on_handle_closed);
    }
}

static void await_request(struct connection *connection, bool failed) {
    connection->state = READING;
    connection->received = connection->quiet_ticks = 0;
    if (failed || connection->is_closing)
        close_connection(connection);
}

static void on_written(uv_write_t *write, int status) {
    await_request(write->handle->data, status < 0);
}

static int write_reply(struct connection *connection) {
    AUTO_ARENA struct arena arena = {0};
    VEC(uv_buf_t) buffers = {0};
    frame_write_header(connection->header, connection->request.type, connection->reply);
    VEC_PUSH(&arena, buffers, (uv_buf_t){(char *)connection->header, FRAME_HEADER_SIZE});
    VEC_EACH (piece, connection->reply) {
        VEC_PUSH(&arena, buffers, (uv_buf_t){(char *)piece->data, piece->size});
        connection->held_bytes += piece->size;
    }
    connection->state = WRITING;
    return uv_write(&connection->write, (uv_stream_t *)&connection->pipe, buffers.items,
                    (unsigned)buffers.count, on_written);
}

static void on_thread_done(uv_async_t *async) {
    struct connection *connection = async->data;
    uv_thread_join(&connection->thread);
    if (connection->state == RELEASING)
        uv_close((uv_handle_t *)async, on_handle_closed);
    else if (connection->result < 0 || connection->is_closing || write_reply(connection) < 0)
        await_request(connection, true);
}

static void answer(struct connection *connection) {
    struct connections *owner = connection->owner;
    if (connection->request.type == FRAME_STOP && service_is_administrator(connection->user)) {
        /* This copy of the socket stays open, so that the client sees the very end of the process.
         */
        uv_os_fd_t fd;
        if (uv_fileno((uv_handle_t *)&connection->pipe, &fd) == 0)
            fcntl(fd, F_DUPFD_CLOEXEC, 0);
        close_connection(connection);
        owner->on_stop_request(owner);
        return;
    }
    if (!connection->session)
        connection->session = session_new(owner->service, connection->user);
    if (!start_thread(connection, WORKING))
        await_request(connection, true);
}

/* A link that is turned away goes on to a daemon of its user's own. */
static bool user_is_within_limits(const struct connection *connection) {
    const struct settings *settings = service_settings(connection->owner->service);
    if (connection->user == geteuid() || !settings->shared)
        return connection->user == geteuid();
    uint64_t count = 0, bytes = 0;
    for (const struct connection *other = connection->owner->list; other; other = other->next) {
        count += other->user == connection->user && !other->is_closing;
        bytes += other->user == connection->user ? other->held_bytes : 0;
    }
    return connection->user == 0 ||
           ((!settings->user_max_connections || count <= settings->user_max_connections) &&
            bytes <= settings->user_max_queued);
}

static int begin_payload(struct connection *connection) {
    int r = frame_read_header(connection->header, &connection->request);
    if (r < 0)
        return r;
    struct bytes *payload = &connection->request.payload;
    connection->held_bytes += payload->size;
    if (++connection->requests > MAX_REQUESTS || !user_is_within_limits(connection))
        return -EDQUOT;
    payload->data = arena_try_alloc(&connection->payloads, payload->size);
    return payload->data ? 0 : -ENOMEM;
}

/* Bytes go straight to their place. Any that come out of turn end the connection. */
static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    struct connection *connection = handle->data;
    size_t received = connection->received;
    static char out_of_turn;
    if (connection->state != READING)
        *buffer = (uv_buf_t){&out_of_turn, 1};
    else if (received < FRAME_HEADER_SIZE)
        *buffer = (uv_buf_t){(char *)connection->header + received, FRAME_HEADER_SIZE - received};
    else
        *buffer =
            (uv_buf_t){(char *)connection->request.payload.data + received - FRAME_HEADER_SIZE,
                       FRAME_HEADER_SIZE + connection->request.payload.size - received};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    (void)buffer;
    struct connection *connection = stream->data;
    if (size == 0)
        return;
    if (size < 0 || connection->state != READING) {
        close_connection(connection);
        return;
    }
    connection->received += (size_t)size;
    connection->quiet_ticks = 0;
    if (connection->received == FRAME_HEADER_SIZE && begin_payload(connection) < 0)
        close_connection(connection);
    else if (connection->received >= FRAME_HEADER_SIZE &&
             connection->received - FRAME_HEADER_SIZE == connection->request.payload.size)
        answer(connection);
}

/* So small a write is whole or nothing. */
static void show_life(struct connection *connection) {
    AUTO_ARENA struct arena arena = {0};
    struct progress progress = session_progress(connection->session);
    struct bytes payload = ENCODE(&arena, progress_code, &progress);
    uint8_t header[FRAME_HEADER_SIZE];
    frame_write_header(header, FRAME_WORKING, (struct bytes_list){&payload, 1, 1});
    uv_buf_t buffers[] = {{(char *)header, sizeof header}, {(char *)payload.data, payload.size}};
    uv_try_write((uv_stream_t *)&connection->pipe, buffers, COUNT_OF(buffers));
}

/* Between two requests a link has work of its own, which may take any time. */
static bool is_held_up_by_client(struct connection *connection) {
    size_t unwritten = connection->unwritten;
    connection->unwritten = uv_stream_get_write_queue_size((uv_stream_t *)&connection->pipe);
    if (connection->state == WRITING)
        return connection->unwritten == unwritten;
    return connection->state == READING && (connection->received || !connection->session);
}

/* Ticks are counted rather than timed, so that no client is blamed for a pause of ours. */
static void on_tick(uv_timer_t *timer) {
    struct connections *connections = timer->data;
    uint64_t limit =
        connections->is_patient
            ? 0
            : service_settings(connections->service)->stall_timeout_s * TICKS_PER_SECOND;
    struct connection *connection;
    DL_FOREACH(connections->list, connection) {
        if (connection->is_closing)
            continue;
        if (connection->state == WORKING && connection->request.type != FRAME_STATUS)
            show_life(connection);
        connection->quiet_ticks =
            is_held_up_by_client(connection) ? connection->quiet_ticks + 1 : 0;
        if (limit && connection->quiet_ticks > limit)
            close_connection(connection);
    }
}

void connections_init(struct connections *connections) {
    uv_timer_init(connections->loop, &connections->ticker);
    connections->ticker.data = connections;
}

static struct connection *create(struct connections *connections) {
    struct connection *connection = heap_alloc(sizeof *connection);
    connection->owner = connections;
    connection->open_handles = 2;
    uv_pipe_init(connections->loop, &connection->pipe, false);
    uv_async_init(connections->loop, &connection->thread_done, on_thread_done);
    connection->pipe.data = connection->thread_done.data = connection;
    DL_APPEND(connections->list, connection);
    if (connections->count++ == 0)
        uv_timer_start(&connections->ticker, on_tick, 1000 / TICKS_PER_SECOND,
                       1000 / TICKS_PER_SECOND);
    return connection;
}

static void start_reading(struct connection *connection, int open_result) {
    /* Replies are megabytes, and each refill costs both ends a wake-up. The kernel caps this. */
    int send_buffer_bytes = 4 << 20;
    uv_send_buffer_size((uv_handle_t *)&connection->pipe, &send_buffer_bytes);
    uv_os_fd_t fd = -1;
    uv_fileno((uv_handle_t *)&connection->pipe, &fd);
    connection->user = endpoint_peer(fd).uid;
    if (open_result < 0 || connection->owner->count > MAX_CONNECTIONS ||
        !user_is_within_limits(connection) ||
        uv_read_start((uv_stream_t *)&connection->pipe, on_allocate, on_read) < 0)
        close_connection(connection);
}

void connection_accept(struct connections *connections, uv_stream_t *listener) {
    struct connection *connection = create(connections);
    start_reading(connection, uv_accept(listener, (uv_stream_t *)&connection->pipe));
}

void connection_adopt(struct connections *connections, int fd) {
    struct connection *connection = create(connections);
    start_reading(connection, uv_pipe_open(&connection->pipe, fd));
}

void connections_close(struct connections *connections, bool even_linking) {
    struct connection *connection;
    DL_FOREACH(connections->list, connection) {
        if (even_linking || !connection->session)
            close_connection(connection);
    }
}
