/* Goes from a request to the links of its images, and from their results to the program's. */
#pragma once

#include "lib/pipeline/link_state.h"

/* Sets up an image_link for each request, with the digest of every input. */
struct program_link gather_requests(const struct pipeline *pipeline, struct image_requests requests,
                                    struct wrap_options *options, struct diag *diag);

/* Once their threads have ended, takes over the images' memory, messages and results. */
enum outcome gather_images(struct program_link *link);

/* Frees the images, unless the result still needs them. A wrapped one has its own copy. */
void gather_release_images(struct program_link *link);
