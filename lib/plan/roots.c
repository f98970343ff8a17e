#include "lib/plan/roots.h"

#include "lib/names/placeholders.h"

#include <stdlib.h>
#include <string.h>

uint32_t roots_leader(struct roots roots, uint32_t root) {
    while (roots.items[root].parent != root)
        root = roots.items[root].parent = roots.items[roots.items[root].parent].parent;
    return root;
}

void roots_join(struct roots roots, uint32_t a, uint32_t b) {
    roots.items[roots_leader(roots, a)].parent = roots_leader(roots, b);
}

void roots_blame(struct roots *roots, uint32_t ties, uint32_t node) {
    for (size_t bit = 0; bit < TIE_COUNT; bit++)
        if (ties >> bit & 1 && roots->culprits[bit] == NO_NODE)
            roots->culprits[bit] = node;
}

static int compare_roots(const void *a, const void *b) {
    const struct root *one = a, *other = b;
    int order = strcmp(one->stem, other->stem);
    if (!order)
        order = COMPARE(one->rank, other->rank);
    return order ? order : COMPARE(one->node, other->node);
}

/* Static kernels of different files may have one stem. A module ranks by the first of the sorted
 * `roots` that it alone has, which the link order does not change. */
static void rank_modules(struct arena *arena, const struct program *program, struct roots roots) {
    const struct node *nodes = program->nodes.items;
    uint32_t *ranks = reach_new_values(arena, program->modules.count);
    for (size_t i = roots.count; i-- > 0;) {
        const struct root *root = &roots.items[i];
        bool has_twin = (i > 0 && text_equal(root->stem, root[-1].stem)) ||
                        (i + 1 < roots.count && text_equal(root->stem, root[1].stem));
        if (!has_twin && !nodes[root->node].is_multiply_defined)
            ranks[nodes[root->node].module] = (uint32_t)i;
    }
    VEC_EACH (root, roots)
        root->rank = ranks[nodes[root->node].module];
}

struct roots roots_list(struct arena *arena, const struct placement *placement) {
    const struct program *program = placement->program;
    struct roots roots = {.index_of = reach_new_values(arena, program->nodes.count)};
    memset(roots.culprits, 0xff, sizeof roots.culprits);
    for (uint32_t node = 0; node < program->nodes.count; node++)
        if (placement->places[node].is_root)
            VEC_PUSH(arena, roots,
                     (struct root){node, names_stem(arena, program_symbol(program, node)->name)});
    VEC_SORT(roots, compare_roots);
    rank_modules(arena, program, roots);
    VEC_SORT(roots, compare_roots);
    for (uint32_t i = 0; i < roots.count; i++)
        roots.index_of[roots.items[i].node] = roots.items[i].parent = i;
    return roots;
}
