/* The shim's line to a daemon. It starts the usual daemon if none is running, and a private one
 * if that cannot be had, so the service never fails a link that would succeed without it. */
#pragma once

#include "lib/config/settings.h"
#include "proto/frame.h"
#include "proto/messages.h"

struct channel {
    const struct settings *settings;
    int fd; /* start with -1 */
    uint64_t socket_inode;
    uint32_t daemons_lost;
};

/* Requests hold no state, so after a fault they are simply sent again. */
int channel_request(struct channel *channel, enum frame_type type, struct bytes_list request,
                    struct link_reply *ret_reply, struct diag *diag);

/* Has the link counted, if a daemon can be reached, and hangs up. */
void channel_report(struct channel *channel, struct arena *arena, struct link_report report);
