/* The input is an offloading section: containers, one after another. */
#include "lib/inputs/grouping.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(struct arena *arena, const struct container *container) {
    struct bytes written = bytes_join(arena, container_write(arena, container));
    struct container again;
    REQUIRE(!container_read(&written, &again) && !written.size);
    REQUIRE(again.image_kind == container->image_kind &&
            again.offload_kind == container->offload_kind);
    REQUIRE(text_equal(again.triple, container->triple) && text_equal(again.arch, container->arch));
    REQUIRE(bytes_equal(again.image, container->image));
}

void fuzz_one(struct bytes input, struct diag *diag) {
    struct found_inputs images = {0};
    int r = scan_add_containers(&images, (struct found_input){"input"}, input, diag);
    REQUIRE((r < 0) == (diag->messages.count > 0));
    VEC_EACH (image, images) {
        REQUIRE(fuzz_is_inside(image->container.image, input));
        REQUIRE(fuzz_is_inside(bytes_of(image->container.features), input));
        check_round_trip(diag->arena, &image->container);
    }

    struct image_groups groups = group_inputs(diag->arena, images, (struct words){0});
    REQUIRE(groups.count <= images.count && !groups.count == !images.count);
    VEC_EACH (group, groups)
        VEC_EACH (member, group->members)
            REQUIRE(target_ids_compatible(diag->arena, group->arch, member->container.arch));
}
