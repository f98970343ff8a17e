/* Matches a link's toolchain to one of our workers, and fingerprints it. Blocks. */
#pragma once

#include "cache/store.h"
#include "lib/config/installation.h"
#include "lib/targets/version.h"
#include "proto/messages.h"

struct toolchain {
    const struct llvm_version *version;
    const char *worker;
    const char *library;
    struct tool_paths tools;
    bool is_confined; /* its jobs are */
    struct fingerprint fingerprint;
    struct fingerprint stamps; /* of the files' identities, just before they were read */
};

/* Checks the files anew at each call. Returns OUTCOME_UNSUPPORTED if the caller's LLVM is no
 * worker's, or a script does not tell its version. `store` remembers digests, and may be NULL. */
enum outcome toolchain_open(const struct installation *installation, struct store *store,
                            const struct toolchain_request *request,
                            struct toolchain *ret_toolchain, struct diag *diag);

struct toolchain toolchain_copy(struct arena *arena, const struct toolchain *toolchain);

/* False if LLVM, or a tool whose bit is in `tools`, has been touched since it was opened. What a
 * job made meanwhile may then not be what its key says. */
bool toolchain_is_current(const struct toolchain *toolchain, uint32_t tools);
