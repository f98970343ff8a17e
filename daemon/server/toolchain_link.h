/* Requests for a toolchain's own linker, whose words we pass on as they are. */
#pragma once

#include "cache/store.h"
#include "lib/pipeline/pipeline.h"
#include "proto/messages.h"

/* Returns false for one that no shim would send, such as one with a word that names a file. */
bool toolchain_link_read(struct arena *arena, const struct toolchain_link_request *request,
                         struct toolchain_link *ret_link);

/* Adds the request's notice, unless the store remembers that this user has had it. */
void toolchain_link_add_notice(struct store *store, uid_t user,
                               const struct toolchain_link_request *request, struct diag *diag);
