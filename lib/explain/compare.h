/* Finds why units were compiled, by comparing a link with the last one of the same output. */
#pragma once

#include "lib/explain/record.h"
#include "lib/pipeline/provenance.h"

/* What is kept of an image for the next comparison. Sets are runs of 8-byte hashes. */
struct baseline {
    const char *target;
    struct bytes usage;
    uint64_t toolchain_hash;
    uint64_t options_hash;
    struct bytes names;       /* of its kernels, and of the functions that its units define */
    struct bytes definitions; /* each name with its code, and each unit's callee_needs_hash */
    struct bytes unit_keys;   /* empty if it has never been planned here */
};

struct baselines {
    VEC_FIELDS(struct baseline);
    uint64_t link_hash; /* of the link that they describe */
};

void codec_baselines(struct codec *codec, struct baselines *baselines);

/* Takes the plans of `recalled`, and keeps the usage that the next link is compared with. */
void baselines_restore(struct arena *arena, struct baselines *baselines, struct baselines recalled);

struct circumstances {
    uint64_t toolchain_hash;
    bool was_verified;
};

/* Makes an image's record, and brings its baseline up to date. */
struct image_record compare_image(struct arena *arena, const struct image_provenance *provenance,
                                  struct circumstances circumstances, struct baselines *baselines);
