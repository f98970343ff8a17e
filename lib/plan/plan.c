#include "lib/plan/plan.h"

#include "lib/plan/costs.h"
#include "lib/plan/grouping.h"
#include "lib/plan/ties.h"

/* An AMDGPU kernel is compiled after the functions that it may call through pointers, so it cannot
 * be in a unit with one. */
static bool has_kernel_beside_target(struct arena *arena, const struct placement *placement,
                                     struct roots roots) {
    bool *has_kernel = ARENA_NEW(arena, bool, roots.count); /* for each leader */
    for (uint32_t i = 0; i < roots.count; i++)
        has_kernel[roots_leader(roots, i)] |=
            symbol_starts_threads(program_symbol(placement->program, roots.items[i].node));
    VEC_EACH (target, placement->graph->pointer_targets)
        if (has_kernel[roots_leader(roots, roots.index_of[*target])])
            return placement->program->target->needs_whole_call_graph;
    return false;
}

/* Some faults of giving pointer targets their own units show only once the units are known. */
static const char *check_pointer_targets(struct arena *arena, const struct placement *placement,
                                         struct roots roots, bool has_few_copies) {
    if (placement->why_together || !placement->graph->pointer_targets.count)
        return NULL;
    if (!has_few_copies)
        return "the functions that it may call share most of their code with kernels";
    return has_kernel_beside_target(arena, placement, roots)
               ? "a function that it may call is tied to a kernel"
               : NULL;
}

bool plan_units(struct arena *arena, const struct graph *graph, enum split_mode split,
                struct findings *findings, struct plan *ret_plan) {
    const struct inlining *inlining = inlining_foresee(arena, graph->program, &graph->along);
    struct placement placement;
    if (!placement_decide(arena, graph, inlining, findings, &placement))
        return false;

    struct roots roots = roots_list(arena, &placement);
    ties_join(&placement, &roots);
    const bool *is_shared = costs_measure(arena, &placement, roots);
    bool has_few_copies = split == SPLIT_MAX || grouping_join(&placement, &roots, is_shared);

    const char *fault = check_pointer_targets(arena, &placement, roots, has_few_copies);
    if (fault) {
        findings_add(findings, (struct finding){FINDING_POINTERS_TOGETHER, fault});
        return false;
    }
    *ret_plan = (struct plan){placement, owners_assign(arena, &placement, roots)};
    ties_describe(arena, &placement, roots, ret_plan->tie_causes);
    return true;
}
