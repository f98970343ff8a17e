/* Turns the command line and the images found in its inputs into a request for the daemon. */
#pragma once

#include "client/caller.h"
#include "lib/inputs/grouping.h"
#include "proto/messages.h"

/* Why a link has to go to the stock wrapper. */
struct refusal {
    enum delegation reason;
    const char *subject;
};

/* Returns -ENOTSUP, and sets `ret_refusal`, if we cannot be sure to do this link right. */
int request_build(const struct command *command, const struct caller *caller,
                  struct image_groups groups, struct link_request *ret_request,
                  struct refusal *ret_refusal, struct diag *diag);
