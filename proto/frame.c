#include "proto/frame.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

static const uint8_t magic[4] = {'O', 'L', 'K', 'D'};

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], enum frame_type type,
                        struct bytes_list pieces) {
    uint64_t size = 0;
    VEC_EACH (piece, pieces)
        size += piece->size;
    memcpy(header, magic, sizeof magic);
    store_le(header + 4, PROTOCOL_VERSION, 2);
    store_le(header + 6, type, 2);
    store_le(header + 8, size, 8);
}

int frame_read_header(const uint8_t header[FRAME_HEADER_SIZE], struct frame *ret_frame) {
    enum frame_type type = (enum frame_type)load_le(header + 6, 2);
    bool is_timeless = type == FRAME_STATUS || type == FRAME_STOP;
    if (memcmp(header, magic, sizeof magic) != 0 ||
        (!is_timeless && load_le(header + 4, 2) != PROTOCOL_VERSION))
        return -EPROTO;
    if (load_le(header + 8, 8) > FRAME_MAX_PAYLOAD)
        return -EMSGSIZE;
    *ret_frame = (struct frame){type, {.size = load_le(header + 8, 8)}};
    return 0;
}

void frame_set_timeout(int fd, uint64_t timeout_s) {
    struct timeval timeout = {.tv_sec = (time_t)timeout_s};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

static int socket_error(void) {
    return errno == EAGAIN ? -ETIMEDOUT : -errno;
}

static int send_all(int fd, struct bytes bytes) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t sent = send(fd, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return socket_error();
        done += sent > 0 ? (size_t)sent : 0;
    }
    return 0;
}

static int receive_all(int fd, uint8_t *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(fd, data + done, size - done, MSG_WAITALL);
        if (got == 0)
            return -ECONNRESET;
        if (got < 0 && errno != EINTR)
            return socket_error();
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

int frame_send(int fd, enum frame_type type, struct bytes_list pieces) {
    uint8_t header[FRAME_HEADER_SIZE];
    frame_write_header(header, type, pieces);
    if (load_le(header + 8, 8) > FRAME_MAX_PAYLOAD)
        return -EMSGSIZE;
    int r = send_all(fd, (struct bytes){header, sizeof header});
    for (size_t i = 0; r == 0 && i < pieces.count; i++)
        r = send_all(fd, pieces.items[i]);
    return r;
}

int frame_receive(int fd, struct arena *arena, struct frame *ret_frame) {
    uint8_t header[FRAME_HEADER_SIZE] = {0};
    struct frame frame;
    int r = receive_all(fd, header, sizeof header);
    if (r == 0)
        r = frame_read_header(header, &frame);
    if (r != 0)
        return r;
    uint8_t *payload = arena_try_alloc(arena, frame.payload.size);
    if (!payload)
        return -ENOMEM;
    frame.payload.data = payload;
    r = receive_all(fd, payload, frame.payload.size);
    if (r == 0)
        *ret_frame = frame;
    return r;
}

int frame_exchange(int fd, enum frame_type type, struct bytes_list pieces, struct arena *arena,
                   frame_watcher *watch, struct bytes *ret_answer) {
    struct frame answer = {0};
    int r = frame_send(fd, type, pieces);
    while (r == 0 && (r = frame_receive(fd, arena, &answer)) == 0 && answer.type == FRAME_WORKING)
        if (watch)
            watch(answer.payload);
    if (r != 0)
        return r;
    if (answer.type != type)
        return -EPROTO;
    *ret_answer = answer.payload;
    return 0;
}
