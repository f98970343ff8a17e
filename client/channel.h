/* The shim's line to a daemon. It tries the services, then the user's usual daemon, which it starts
 * if need be, then a private one. So offload-linkd never fails a link that would succeed without
 * it. */
#pragma once

#include "proto/frame.h"
#include "proto/messages.h"

struct channel {
    const struct settings *settings;
    int fd;      /* start with -1 */
    int attempt; /* how far along that list it is */
    uint64_t socket_inode;
    bool socket_is_unsafe;
    uint32_t daemons_lost;
    size_t answer_size; /* of the last one */
};

/* Requests hold no state, so after a fault they are simply sent again. If no daemon can do the
 * work, the reply is OUTCOME_UNSUPPORTED, for DELEGATED_FAULT. */
int channel_request(struct channel *channel, enum frame_type type, struct bytes_list request,
                    struct link_reply *ret_reply, struct diag *diag);

/* Has the link counted, if a daemon can be reached. The daemon takes the time from then until the
 * channel closes for the host linker's. Returns true if it has the same delegation on record for
 * this run of the driver. */
bool channel_report(struct channel *channel, struct arena *arena, struct link_report report);

/* The next message starts again from the first daemon. Returns false if none was connected. */
bool channel_close(struct channel *channel);
