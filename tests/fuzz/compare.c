/* The input is a link's output, or one device image. */
#include "daemon/compare/difference.h"
#include "tests/fuzz/fuzz.h"

/* With a byte after its end, an image is the same code but not the same bytes. */
static struct packed_images lengthened(struct arena *arena, struct packed_images images) {
    struct packed_images copies = {0};
    VEC_EACH (image, images) {
        struct buffer bytes = {.arena = arena};
        buffer_append(&bytes, image->bytes);
        buffer_extend(&bytes, 1);
        struct packed_image copy = *image;
        copy.bytes = buffer_bytes(&bytes);
        VEC_PUSH(arena, copies, copy);
    }
    return copies;
}

void fuzz_one(struct bytes input, struct diag *diag) {
    struct arena *arena = diag->arena;
    struct packed_images images = {0};
    if (output_find_images(arena, input, &images))
        REQUIRE(!images.count);
    VEC_PUSH(arena, images, (struct packed_image){"input", "", "", input});

    struct difference same = difference_of(arena, images, images);
    REQUIRE(difference_passes(&same) && same.images.count == images.count);
    struct difference none = difference_of(arena, images, (struct packed_images){0});
    REQUIRE(!difference_passes(&none) && none.missing_images == images.count);

    /* That byte may complete a section that was cut short, so the two may differ. */
    struct difference longer = difference_of(arena, images, lengthened(arena, images));
    REQUIRE(!longer.missing_images);
    VEC_EACH (image, longer.images) {
        REQUIRE(!image->is_identical);
        VEC_EACH (kernel, image->kernels)
            REQUIRE(kernel->presence == IN_BOTH ||
                    kernel->instructions == INSTRUCTIONS_NOT_COMPARED);
    }
}
