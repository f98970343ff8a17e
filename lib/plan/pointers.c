#include "lib/plan/pointers.h"

/* Returns the traits that a function cannot have in a unit with no kernels. */
static uint32_t obstacles_in(const struct program *program) {
    enum { OF_AMDGPU = TRAIT_KERNEL | TRAIT_PRINTF | TRAIT_DYNAMIC_BLOCK_MEMORY };
    return TRAIT_OPENMP_STATE | (program->has_native_object ? TRAIT_BLOCK_MEMORY : 0) |
           (program->target->needs_whole_call_graph ? OF_AMDGPU : 0);
}

/* `names_taken` counts, for each function, the names under which its address has been taken. */
static const char *check_name(const struct program *program, uint32_t target,
                              uint32_t *names_taken) {
    const struct symbol *symbol = program_symbol(program, target);
    /* Declared apart, a function and its alias would be taken for different addresses. */
    uint32_t aliasee = program_aliasee(program, target);
    if (aliasee == NO_NODE || names_taken[aliasee] > 1)
        return "has its address taken under another name too";
    if (program->target->needs_whole_call_graph &&
        symbol->flags & (SYMBOL_KEPT | SYMBOL_STANDARD) && symbol->binding != BINDING_LOCAL)
        return "is 'used' or a library function, so code generation may add direct calls to it";
    return NULL;
}

static const char *describe(struct arena *arena, const struct graph *graph, uint32_t target,
                            const char *fault) {
    const struct program *program = graph->program;
    if (!fault)
        fault = text_format(arena, "uses %s%s",
                            traits_describe(arena, graph, target, obstacles_in(program)),
                            program->has_native_object ? ", in a program with native objects" : "");
    return text_format(arena, "%s, whose address is in %s, %s",
                       program_describe(arena, program, target),
                       program_describe(arena, program, graph->taker[target]), fault);
}

static void tie_for_obstacles(struct arena *arena, const struct graph *graph,
                              const uint32_t *traits, struct pointers *pointers) {
    AUTO_ARENA struct arena scratch = {0};
    const struct program *program = graph->program;
    uint32_t *names_taken = ARENA_NEW(&scratch, uint32_t, program->nodes.count);
    VEC_EACH (target, graph->pointer_targets)
        if (program_aliasee(program, *target) != NO_NODE)
            names_taken[program_aliasee(program, *target)]++;
    VEC_EACH (target, graph->pointer_targets) {
        const char *fault = check_name(program, *target, names_taken);
        pointers->is_tied[*target] = fault || traits[*target] & obstacles_in(program);
        if (pointers->is_tied[*target] && !pointers->why_tied)
            pointers->why_tied = describe(arena, graph, *target, fault);
    }
}

struct pointers pointers_decide(struct arena *arena, const struct graph *graph,
                                const uint32_t *traits, const struct findings *findings) {
    const struct finding *for_all = findings_first(findings, FINDING_POINTERS_TOGETHER);
    const struct finding *finding =
        for_all ? for_all : findings_first(findings, FINDING_POINTER_LDS_TOGETHER);
    struct pointers pointers = {finding ? finding->text : NULL, for_all != NULL,
                                ARENA_NEW(arena, uint32_t, graph->all.count)};
    tie_for_obstacles(arena, graph, traits, &pointers);
    if (!pointers.why_tied)
        return pointers;
    /* LLVM lays out the LDS of the tied targets, and cannot be made to fit that around ours. */
    uint32_t tied_too = graph->program->target->needs_whole_call_graph ? TRAIT_BLOCK_MEMORY : 0;
    VEC_EACH (target, graph->pointer_targets)
        pointers.is_tied[*target] |= pointers.ties_all || traits[*target] & tied_too;
    VEC_EACH (node, graph->all.live)
        pointers.is_tied[*node] |= (traits[*node] & TRAIT_POINTER_CALL) != 0;
    reach_spread(&graph->all, TO_USERS, pointers.is_tied, reach_unite, NULL);
    return pointers;
}
