/* What the steps of a link read and write. */
#pragma once

#include "lib/pipeline/provenance.h"
#include "lib/plan/contents.h"

#define UNITS_DID_NOT_LINK "its units did not link"

struct pipeline {
    struct runner *runner;
    enum split_mode split;
    bool cpu_units_failed;                 /* the shim could not link a CPU image from units */
    struct image_provenances *provenances; /* a link adds to these */
};

/* One plan for an image, and what was made from it. It is thrown away whole, either for another
 * plan or once the image is linked, so all of it is in its own arena. */
struct attempt {
    struct arena arena;
    struct plan *plan;           /* NULL if the program stays whole */
    struct units units;          /* just one if the program stays whole */
    struct arena slice_arena;    /* freed earlier, as soon as the units are compiled */
    struct blobs *bitcode;       /* for each unit, its slices; or the whole modules */
    struct blob *masks;          /* for each unit that is masked */
    struct jobs compiled;        /* for each unit */
    struct unit_report *reports; /* likewise */
    struct image_needs needs;
};

/* The link of one image, on one thread. */
struct image_link {
    const struct pipeline *pipeline;
    struct image_request *request;
    struct blobs inputs; /* the request's, with their digests */
    bool wants_shortcut; /* it looks for one of its own, and stores one on a miss */
    struct arena arena;
    struct diag diag;

    struct modules candidates; /* every input, with its summary */
    struct findings findings;  /* what each plan so far has shown, for the next */
    struct attempt attempt;
    struct words retry_cause;   /* the messages of a split link that failed */
    const char *failed_subject; /* what its failed job was working on, or NULL */

    /* The result. The image has no parts if nothing needed any of its archive members. */
    enum outcome outcome;
    struct device_image image;
    struct arena image_arena; /* of the parts, which only wrapping needs */
    struct side_files files;
    struct image_provenance provenance;
    uint32_t units;
    uint64_t work_ms;
    bool was_retried; /* as one module */
    bool was_replanned;

    /* Its messages name input files, which are in no key; or its units failed for a reason that may
     * be temporary. */
    bool stores_no_shortcut;
};

struct image_links VEC_OF(struct image_link);

static inline bool image_is_split(const struct image_link *link) {
    return link->provenance.program && !link->provenance.unsplit_reason;
}

/* The link of all of a program's images. */
struct program_link {
    const struct pipeline *pipeline;
    struct wrap_options *options;
    struct image_links images;
    bool returns_images; /* to a caller that wraps them, or that has to link a CPU image first */
    struct link_result result;
    struct diag *diag;
};
