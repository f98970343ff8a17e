/* Frames on a stream socket. The header is the magic "OLKD", then little-endian u16 version,
 * u16 type and u64 payload size. Payloads are in the encoding of lib/base/codec.h. */
#pragma once

#include "lib/base/codec.h"

enum { FRAME_HEADER_SIZE = 16, PROTOCOL_VERSION = 1 };
#define FRAME_MAX_PAYLOAD (UINT64_C(16) << 30)

/* Each request is answered by one frame of its own type. STATUS and STOP keep their numbers and
 * forms in every version, so that any release can ask after and stop any other's daemon. */
enum frame_type {
    FRAME_LINK = 1, /* link_request, answered by link_reply */
    FRAME_WRAP,     /* wrap_request, answered by link_reply */
    FRAME_EXTRACT,  /* extract_request, answered by link_reply */
    FRAME_REPORT,   /* link_report: how the link ended. The answer is empty */
    FRAME_STATUS,   /* empty, answered by JSON */
    FRAME_STOP,     /* empty, answered by the end of the daemon, or by an empty refusal */
    FRAME_JOB,      /* from the daemon to a worker */
    FRAME_WORKING,  /* progress: the daemon's sign of life, until it has an answer */
    FRAME_ADMIN,    /* admin_request, answered by admin_reply */
};

struct frame {
    enum frame_type type;
    struct bytes payload;
};

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], enum frame_type type,
                        struct bytes_list pieces);

/* Sets the type and the payload's size. Returns -EPROTO for another protocol or version, and
 * -EMSGSIZE past the limit. */
int frame_read_header(const uint8_t header[FRAME_HEADER_SIZE], struct frame *ret_frame);

/* Sets how long the functions below wait for a peer that does nothing; 0 is for ever. */
void frame_set_timeout(int fd, uint64_t timeout_s);

/* These block. A closed peer gives -EPIPE or -ECONNRESET, never a signal, and a silent one
 * -ETIMEDOUT. */
int frame_send(int fd, enum frame_type type, struct bytes_list pieces);
int frame_receive(int fd, struct arena *arena, struct frame *ret_frame);

typedef void frame_watcher(struct bytes progress);

/* Sends a request and waits for its answer. `watch` may be NULL. */
int frame_exchange(int fd, enum frame_type type, struct bytes_list pieces, struct arena *arena,
                   frame_watcher *watch, struct bytes *ret_answer);
