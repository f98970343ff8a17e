/* Puts a request together, and has a daemon answer it. */
#pragma once

#include "client/shim.h"

/* Starts a request for the caller's worker, or refuses the link if it has none. */
int shim_toolchain(struct shim *shim, struct toolchain_request *ret_toolchain);

/* Adds to it the tools whose bits are in `needed`. `cuda_path` may be NULL. */
int shim_find_tools(struct shim *shim, uint32_t needed, const char *cuda_path,
                    struct toolchain_request *toolchain);

/* Sends a request, and passes on its reply's messages, spans and side files. */
int shim_ask(struct shim *shim, enum frame_type type, struct bytes_list request,
             struct link_result *ret_result);
