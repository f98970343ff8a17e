/* The IDs of a bundle's entries, and of the targets that are asked of it. */
#pragma once

#include "lib/targets/version.h"

enum bundle_kind { BUNDLE_HOST, BUNDLE_HIP, BUNDLE_OPENMP };
enum { SETTING_SRAMECC, SETTING_XNACK, BUNDLE_SETTING_COUNT };

struct bundle_id {
    enum bundle_kind kind;
    const char *machine;                 /* the host's triple, or an AMDGPU processor */
    char settings[BUNDLE_SETTING_COUNT]; /* '+', '-', or 0 for either */
};

/* Returns false unless it is a host's or AMDGPU's, in a spelling that this version reads so. */
bool bundle_id_read(struct arena *arena, const struct llvm_version *version, const char *text,
                    struct bundle_id *ret_id);

/* True if the target has every setting that the entry's code needs. */
bool bundle_id_serves(const struct bundle_id *entry, const struct bundle_id *target,
                      bool takes_openmp);

/* True if the real tool would refuse to be asked for both. */
bool bundle_ids_conflict(const struct bundle_id *a, const struct bundle_id *b);
