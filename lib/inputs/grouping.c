#include "lib/inputs/grouping.h"

#include <stdlib.h>
#include <string.h>

static int compare_groups(const void *a, const void *b) {
    const struct image_group *one = a, *other = b;
    int order = strcmp(one->triple, other->triple);
    return order ? order : strcmp(other->arch, one->arch);
}

static void start_group(struct arena *arena, struct image_groups *groups,
                        const struct container *container) {
    bool generic = target_id_is_generic(container->arch);
    VEC_EACH (group, *groups)
        if (text_equal(group->triple, container->triple) &&
            (generic || text_equal(group->arch, container->arch)))
            return;
    VEC_PUSH(
        arena, *groups,
        (struct image_group){.triple = container->triple, .arch = generic ? "" : container->arch});
}

/* Plain gfx90a is compatible with both xnack+ and xnack-, but one image cannot take both. */
static struct words joining_archs(struct arena *arena, const struct image_group *group,
                                  struct found_inputs images) {
    struct words candidates = {0}, accepted = {0};
    VEC_EACH (image, images) {
        const char *arch = image->container.arch;
        if (text_equal(image->container.triple, group->triple) &&
            !words_contain(candidates, arch) &&
            (*group->arch ? target_ids_compatible(arena, group->arch, arch)
                          : target_id_is_generic(arch)))
            VEC_PUSH(arena, candidates, arch);
    }
    VEC_SORT(candidates, words_compare);

    VEC_EACH (candidate, candidates) {
        bool fits = true;
        VEC_EACH (arch, accepted)
            fits = fits && target_ids_compatible(arena, *arch, *candidate);
        if (fits)
            VEC_PUSH(arena, accepted, *candidate);
    }
    return accepted;
}

struct image_groups group_inputs(struct arena *arena, struct found_inputs images,
                                 struct words wanted_archs) {
    /* Generic code goes second: it needs an image of its own only where it can join no other. */
    struct image_groups groups = {0};
    for (int generic = 0; generic < 2; generic++)
        VEC_EACH (image, images)
            if (target_id_is_generic(image->container.arch) == generic &&
                (!image->is_optional || image->starts_image ||
                 words_contain(wanted_archs, image->container.arch)))
                start_group(arena, &groups, &image->container);
    VEC_SORT(groups, compare_groups);

    VEC_EACH (group, groups) {
        struct words archs = joining_archs(arena, group, images);
        VEC_EACH (image, images)
            if (text_equal(image->container.triple, group->triple) &&
                words_contain(archs, image->container.arch))
                VEC_PUSH(arena, group->members, *image);
    }
    return groups;
}
