/* Takes the code for each target out of an object or an archive, as clang-offload-bundler does.
 * The functions fill in one list of pieces for each target, which borrow from the input. They
 * return false wherever the real tool would fail, or we cannot be sure what it would do. */
#pragma once

#include "lib/inputs/archive.h"
#include "lib/targets/version.h"

struct unbundling {
    const struct llvm_version *version;
    struct words targets;
    bool allows_missing; /* a target with no code gets an empty file or archive */
    bool takes_openmp;   /* its entries count as HIP's */
};

bool unbundle_object(struct arena *arena, const struct unbundling *unbundling, struct bytes file,
                     struct bytes_list *outputs);
bool unbundle_archive(struct arena *arena, const struct unbundling *unbundling,
                      struct archive_members members, struct bytes_list *outputs);
