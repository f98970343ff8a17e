/* The host code that hands device images to their runtime when the program starts, as LLVM IR. */
#pragma once

#include "lib/job/request.h"
#include "lib/targets/version.h"

/* The name of the global that payload N initialises. */
#define REGISTRATION_PAYLOAD "payload.%zu"

struct registration_style {
    const struct llvm_version *version;
    bool is_coff;
    bool is_relocatable; /* its containers must not look like ones still to be linked */
};

struct registration {
    const char *ir;
    struct bytes_list payloads; /* kept out of the text, which would be three times their size */
};

/* An image in its container, which the OpenMP runtime and LLVM's tools read too. */
struct contained_image {
    struct bytes container;
    size_t image_offset;
    size_t image_size;
};

struct registration registration_for_openmp(struct arena *arena, struct registration_style style,
                                            const struct contained_image *images, size_t count);

/* For CUDA and HIP. */
struct registration registration_for_fat_binary(struct arena *arena,
                                                struct registration_style style,
                                                enum language language, struct bytes fat_binary);
