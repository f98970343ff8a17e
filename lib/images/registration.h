/* The host code that hands device images to their runtime when the program starts, as LLVM IR. */
#pragma once

#include "lib/job/request.h"
#include "lib/targets/version.h"

/* The global that holds the fat binary. Its contents are kept out of the text, which would be three
 * times their size. */
#define REGISTRATION_PAYLOAD "payload"

struct registration_style {
    const struct llvm_version *version;
    bool is_coff;
    bool is_relocatable; /* its containers must not look like ones still to be linked */
};

struct registration {
    const char *ir;
    const char *payload_section; /* which holds nothing else */
};

/* Where an image lies in OpenMP's payload, which is its containers one after another. */
struct contained_image {
    size_t offset;
    size_t size;
};

struct registration registration_for_openmp(struct arena *arena, struct registration_style style,
                                            size_t payload_size,
                                            const struct contained_image *images, size_t count);

/* For CUDA and HIP. */
struct registration registration_for_fat_binary(struct arena *arena,
                                                struct registration_style style,
                                                size_t payload_size, enum language language);
