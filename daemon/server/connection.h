/* One client's socket on the event loop. The loop only moves bytes: each request is answered on a
 * thread of its own, while the loop shows the client signs of life and watches for it to go. */
#pragma once

#include "daemon/server/session.h"

#include <uv.h>

struct connection;

/* What a connection needs from its server. Callbacks come on the loop. */
struct connections {
    uv_loop_t *loop;
    const struct service *service;
    bool is_patient; /* even with a client that stops in the middle of a frame */
    void (*on_stop_request)(struct connections *connections);
    void (*on_last_closed)(struct connections *connections); /* latecomers aside */

    struct connection *list;
    size_t count;
    size_t latecomers; /* of those */
    uv_timer_t ticker;
};

/* Set the first group of fields before. */
void connections_init(struct connections *connections);

/* One that comes while the service is stopping is a latecomer, and may ask only for the status or
 * the stop. */
void connection_accept(struct connections *connections, uv_stream_t *listener);

/* Takes over a connected socket. */
void connection_adopt(struct connections *connections, int fd);

/* Closes those that have no link under way, or else all of them. */
void connections_close(struct connections *connections, bool even_linking);
