/* Where our own programs are. They find each other from their own paths, so the tree can move:
 *   bin/offload-linkd
 *   libexec/offload-linkd/worker-N
 *   libexec/offload-linkd/llvm-N      a link to the folder of the libLLVM that it loads
 *   libexec/offload-linkd/tool-dirs   where the build found other tools, a folder on each line
 *   libexec/offload-linkd/shim/        clang-linker-wrapper, and links to it under its other names
 */
#pragma once

#include "lib/targets/version.h"

struct installation {
    const char *daemon;
    const char *shim_dir;
    const char *worker_dir;
};

enum { DAEMON_DEPTH = 1, SHIM_DEPTH = 3 };

/* `depth` is how many folders below the prefix the calling program is. */
struct installation installation_find(struct arena *arena, int depth);

/* These may not exist. */
const char *installation_worker(struct arena *arena, const struct installation *installation,
                                const struct llvm_version *version);
const char *installation_library(struct arena *arena, const struct installation *installation,
                                 const struct llvm_version *version);

/* True if both do. */
bool installation_has_worker(struct arena *arena, const struct installation *installation,
                             const struct llvm_version *version);

/* Returns that version's libLLVM in the LLVM installation at `prefix`, or NULL. */
const char *installation_of_llvm(struct arena *arena, const char *prefix,
                                 const struct llvm_version *version);
