/* Matches a link's toolchain to one of our workers, and fingerprints it. Blocks. */
#pragma once

#include "cache/store.h"
#include "lib/config/installation.h"
#include "proto/messages.h"

struct toolchain {
    uint32_t llvm_major; /* 0 if its worker has no LLVM */
    const char *worker;
    const char *added; /* the folder of the backend that the worker loads, or "" */
    struct tool_paths tools;
    struct words llvm_files; /* the worker, and what it loads */
    struct words tool_files[TOOL_COUNT];
    bool leads_elsewhere[TOOL_COUNT]; /* so more files are in its key: see tool_survey.h */
    bool is_confined;                 /* its jobs are */
    const char *confiner; /* the worker that confines a tool while we watch it, or NULL */
    struct fingerprint fingerprint;
    struct fingerprint stamps; /* of the files' identities, just before they were read */
};

/* Checks the files anew at each call. Returns OUTCOME_UNSUPPORTED if the caller's LLVM is no
 * worker's, its worker is stale, or we cannot tell which files do a tool's work. For the last, a
 * shared daemon gets OUTCOME_DECLINED. `store` remembers digests, and may be NULL. */
enum outcome toolchain_open(const struct installation *installation, struct store *store,
                            const struct toolchain_request *request, bool is_shared,
                            struct toolchain *ret_toolchain, struct diag *diag);

/* The worker and the options that give it its LLVM. */
struct words toolchain_worker_command(struct arena *arena, const struct toolchain *toolchain);

struct toolchain toolchain_copy(struct arena *arena, const struct toolchain *toolchain);

/* False if LLVM, or a tool whose bit is in `tools`, has been touched since it was opened. What a
 * job made meanwhile may then not be what its key says. */
bool toolchain_is_current(const struct toolchain *toolchain, uint32_t tools);
