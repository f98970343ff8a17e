/* The host code that hands device images to their runtime when the program starts, as LLVM IR. */
#pragma once

#include "lib/link/request.h"
#include "lib/targets/version.h"

/* The name of the global that payload N initialises. */
#define REGISTRATION_PAYLOAD "payload.%zu"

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

struct registration registration_for_openmp(struct arena *arena, const struct llvm_version *version,
                                            const struct contained_image *images, size_t count);

/* For CUDA and HIP. */
struct registration registration_for_fat_binary(struct arena *arena,
                                                const struct llvm_version *version,
                                                enum language language, struct bytes fat_binary);
