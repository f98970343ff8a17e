/* Turns the command line, and the images found in its inputs, into requests for the daemon. */
#pragma once

#include "client/shim.h"

struct prepared_link {
    struct link_request request;
    VEC(struct words) cpu_words; /* for each image: what to add when the shim links it */
};

int request_for_link(struct shim *shim, struct image_groups groups, struct prepared_link *ret_link);

/* For --override-image. */
int request_for_given_images(struct shim *shim, struct wrap_request *ret_request);
