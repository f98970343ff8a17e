#include "lib/link/suspects.h"

#include "lib/plan/names.h"

enum { MOST_LISTED = 20 };

static const char *listed(struct arena *arena, struct words names) {
    if (names.count <= MOST_LISTED)
        return words_join(arena, names, ", ");
    struct words first = {.items = names.items, .count = MOST_LISTED};
    return text_format(arena, "%s and %zu more", words_join(arena, first, ", "),
                       names.count - MOST_LISTED);
}

static const char *describe(struct arena *arena, struct words kernels, struct words files) {
    for (size_t i = 0; i < kernels.count && i < MOST_LISTED; i++)
        kernels.items[i] = names_describe(arena, kernels.items[i]);
    if (!kernels.count)
        return text_format(arena, "device code from %s", listed(arena, files));
    return text_format(arena, "the kernel%s %s, from %s", kernels.count > 1 ? "s" : "",
                       listed(arena, kernels), listed(arena, files));
}

const char *suspects_in_unit(struct arena *arena, const struct program *program,
                             const struct unit *unit) {
    struct words kernels = {0}, files = {0};
    struct map seen = {.arena = arena};
    VEC_EACH (root, unit->roots)
        if (program->nodes.items[*root].symbol->flags & SYMBOL_KERNEL)
            VEC_PUSH(arena, kernels, program->nodes.items[*root].symbol->name);
    VEC_EACH (slice, unit->slices) {
        const char *name = program->modules.items[slice->module].input->name;
        if (map_add(&seen, bytes_of(name)))
            VEC_PUSH(arena, files, name);
    }
    return describe(arena, kernels, files);
}

const char *suspects_in_program(struct arena *arena, const struct program *program) {
    struct words files = {0};
    VEC_EACH (module, program->modules)
        VEC_PUSH(arena, files, module->input->name);
    return describe(arena, program_kernels(arena, program), files);
}
