/* Matches a link's toolchain to one of our workers, and fingerprints it. Blocks. */
#pragma once

#include "cache/store.h"
#include "lib/config/installation.h"
#include "lib/targets/version.h"
#include "proto/messages.h"

struct toolchain {
    const struct llvm_version *version;
    const char *worker;
    struct tool_paths tools;
    struct fingerprint fingerprint;
};

/* Checks the files anew at each call. Returns -ENOTSUP if the caller's LLVM is no worker's. */
int toolchain_open(const struct installation *installation, struct store *store,
                   const struct toolchain_request *request, struct toolchain *ret_toolchain,
                   struct diag *diag);

/* Lists the LLVM versions that have a worker. */
struct words toolchain_versions(struct arena *arena, const struct installation *installation);
