#include "lib/plan/ties.h"

#include "lib/names/placeholders.h"

static void tie_to(struct roots roots, uint32_t root, uint32_t other) {
    roots.items[root].is_tied = true;
    roots_join(roots, root, other);
}

static void join_by_placement(const struct placement *placement, struct roots roots) {
    for (unsigned bit = 0; bit < TIE_COUNT; bit++) {
        uint32_t first = NO_ROOT;
        for (uint32_t i = 0; i < roots.count; i++) {
            if (!(placement->places[roots.items[i].node].ties >> bit & 1))
                continue;
            first = first == NO_ROOT ? i : first;
            roots.items[i].ties |= 1U << bit;
            tie_to(roots, i, first);
        }
    }
}

/* OpenMPOpt rewrites these variables as it optimises their kernel, so they cannot be copied. */
static void join_environment(struct arena *arena, const struct program *program, struct roots roots,
                             uint32_t kernel, uint32_t *anchors) {
    static const char *const suffixes[] = {"_kernel_environment", "_dynamic_environment",
                                           "_exec_mode"};
    const char *name = program_symbol(program, roots.items[kernel].node)->name;
    for (size_t i = 0; i < COUNT_OF(suffixes) && text_starts_with(name, OPENMP_PREFIX); i++) {
        uint32_t node = program_find_body(program, text_format(arena, "%s%s", name, suffixes[i]));
        if (node != NO_NODE && roots.index_of[node] != NO_ROOT) {
            anchors[node] = kernel;
            tie_to(roots, roots.index_of[node], kernel);
        }
    }
}

static uint32_t join_anchors(const void *roots, uint32_t known, uint32_t arriving) {
    if (known != NO_ROOT && arriving != NO_ROOT)
        roots_join(*(const struct roots *)roots, known, arriving);
    return known == NO_ROOT ? arriving : known;
}

/* A node's anchor is a kernel whose unit all of the node's users must be in. */
static void join_users_of_kernels(struct arena *arena, const struct placement *placement,
                                  struct roots roots) {
    uint32_t *anchors = reach_new_values(arena, placement->reach->count);
    for (uint32_t i = 0; i < roots.count; i++) {
        if (!program_is_kernel(placement->program, roots.items[i].node))
            continue;
        anchors[roots.items[i].node] = i;
        join_environment(arena, placement->program, roots, i, anchors);
    }
    reach_spread(placement->reach, TO_USERS, anchors, join_anchors, &roots);
    for (uint32_t i = 0; i < roots.count; i++)
        join_anchors(&roots, i, anchors[roots.items[i].node]);
}

/* Returns a value for each node: a kernel's index among the roots, and otherwise NO_ROOT. */
static uint32_t *number_kernels(struct arena *arena, const struct placement *placement,
                                struct roots roots) {
    uint32_t *numbers = reach_new_values(arena, placement->reach->count);
    for (uint32_t i = 0; i < roots.count; i++)
        if (program_is_kernel(placement->program, roots.items[i].node))
            numbers[roots.items[i].node] = i;
    return numbers;
}

static uint32_t keep_first(__attribute__((unused)) const void *context, uint32_t known,
                           uint32_t arriving) {
    return arriving < known ? arriving : known;
}

/* With no kernel beside it, a function's uses of block memory compile to traps and warnings. So an
 * exported one goes with the first kernel that calls it. */
static void join_users_of_block_memory(struct arena *arena, const struct placement *placement,
                                       struct roots roots) {
    uint32_t *first_kernel = number_kernels(arena, placement, roots);
    reach_spread(placement->reach, TO_USES, first_kernel, keep_first, NULL);
    for (uint32_t i = 0; i < roots.count; i++) {
        uint32_t node = roots.items[i].node;
        struct place place = placement->places[node];
        if (placement->sharing[node] == SHARING_CODE &&
            !program_is_kernel(placement->program, node) && place.kind != PLACE_OWN_UNIT &&
            !(place.ties & TIE_ADDRESSES) && place.needs & NEED_BLOCK_MEMORY &&
            first_kernel[node] != NO_ROOT)
            tie_to(roots, i, first_kernel[node]);
    }
}

/* The rest is only for `explain`, which names the first cause in the order of the roots. */
static void blame_kernel_references(struct walker *walker, const struct placement *placement,
                                    struct roots *roots) {
    uint32_t *kernels = number_kernels(walker->arena, placement, *roots);
    reach_spread(placement->reach, TO_USERS, kernels, reach_one_or_several, NULL);
    struct node_list first = {0};
    VEC_EACH (root, *roots) {
        if (!program_is_kernel(placement->program, root->node) || kernels[root->node] != SEVERAL)
            continue;
        root->ties |= TIE_KERNEL_REFERENCE;
        if (!first.count)
            first = walker_list(walker, (struct node_list){&root->node, 1}, NULL, NULL);
    }
    for (size_t i = 1; i < first.count; i++)
        if (program_is_kernel(placement->program, first.items[i]))
            roots_blame(roots, TIE_KERNEL_REFERENCE, first.items[i]);
}

static void blame_causes(struct walker *walker, const struct placement *placement,
                         struct roots *roots) {
    enum { OF_ANY_FUNCTION = TIE_ADDRESSES | TIE_PRINTF };
    struct node_list starts = {0};
    VEC_EACH (root, *roots) {
        VEC_PUSH(walker->arena, starts, root->node);
        roots_blame(roots, placement->places[root->node].causes & ~(uint32_t)OF_ANY_FUNCTION,
                    root->node);
    }
    struct node_list reached = walker_list(walker, starts, NULL, NULL);
    VEC_EACH (node, reached)
        roots_blame(roots, placement->places[*node].causes, *node);
}

void ties_join(const struct placement *placement, struct roots *roots) {
    AUTO_ARENA struct arena scratch = {0};
    join_by_placement(placement, *roots);
    join_users_of_kernels(&scratch, placement, *roots);
    join_users_of_block_memory(&scratch, placement, *roots);
    for (uint32_t i = 0; i < roots->count; i++)
        roots->items[i].tied_leader = roots_leader(*roots, i);

    struct walker walker = walker_new(&scratch, placement->reach);
    blame_kernel_references(&walker, placement, roots);
    blame_causes(&walker, placement, roots);
}

void ties_describe(struct arena *arena, const struct placement *placement, struct roots roots,
                   const char **ret_causes) {
    static const char *const phrases[TIE_COUNT][2] = {{"", " calls through a pointer"},
                                                      {"", " calls it"},
                                                      {"the first list is ", ""},
                                                      {"the first is ", ""},
                                                      {"it may call ", ""},
                                                      {"such as ", ""},
                                                      {"such as ", ""}};
    for (size_t bit = 0; bit < TIE_COUNT; bit++)
        if (roots.culprits[bit] != NO_NODE)
            ret_causes[bit] = text_format(
                arena, "%s%s%s", phrases[bit][0],
                program_describe(arena, placement->program, roots.culprits[bit]), phrases[bit][1]);
    const char **addresses = &ret_causes[__builtin_ctz(TIE_ADDRESSES)];
    if (placement->pointers.why_tied)
        *addresses = text_format(arena, "%s%s%s", *addresses ? *addresses : "",
                                 *addresses ? ", and " : "", placement->pointers.why_tied);
}
