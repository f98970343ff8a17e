/* Summarises everything that could take part in an image's symbol resolution. */
#pragma once

#include "lib/plan/program.h"

/* `inputs` are the request's, identified. Returns -ENOTSUP for one that only stock can take. */
int candidates_summarise(struct runner *runner, const struct image_request *request,
                         struct blobs inputs, struct modules *ret_candidates, struct diag *diag);
