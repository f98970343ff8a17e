#include "lib/plan/plan.h"

#include "lib/plan/costs.h"
#include "lib/plan/grouping.h"
#include "lib/plan/ties.h"

/* What the ties have put in one unit, by its leader. */
struct company {
    bool has_kernel;
    bool has_tied_target;
};

static struct company *find_companies(struct arena *arena, const struct placement *placement,
                                      struct roots roots) {
    struct company *companies = ARENA_NEW(arena, struct company, roots.count);
    for (uint32_t i = 0; i < roots.count; i++) {
        struct company *company = &companies[roots_leader(roots, i)];
        company->has_kernel |=
            symbol_starts_threads(program_symbol(placement->program, roots.items[i].node));
        company->has_tied_target |= (roots.items[i].ties & TIE_ADDRESSES) != 0;
    }
    return companies;
}

/* On AMDGPU, pinned LDS can be laid out beside either kernels or what pointers lead to, but not
 * both. A tie may have brought them together all the same. */
static void check_companies(const struct placement *placement, struct roots roots,
                            struct findings *findings) {
    AUTO_ARENA struct arena scratch = {0};
    const struct company *companies = find_companies(&scratch, placement, roots);
    for (uint32_t i = 0; i < roots.count; i++) {
        uint32_t node = roots.items[i].node;
        struct company company = companies[roots_leader(roots, i)];
        if (company.has_tied_target && placement->pinning.kernel_bytes[node])
            findings_add(findings,
                         (struct finding){FINDING_KEEP_LDS_CALLEES,
                                          .symbol = program_symbol(placement->program, node)});
        if (company.has_kernel && placement_has_own_unit(placement, node))
            findings_add(findings,
                         (struct finding){placement_is_cut(placement, node)
                                              ? FINDING_NO_CUTS
                                              : FINDING_POINTERS_TOGETHER,
                                          "a function that it may call is tied to a kernel"});
    }
}

static bool has_target_with_own_unit(const struct placement *placement) {
    VEC_EACH (target, placement->graph->pointer_targets)
        if (placement_has_own_unit(placement, *target))
            return true;
    return false;
}

bool plan_units(struct arena *arena, const struct graph *graph, enum split_mode split,
                struct findings *findings, struct plan *ret_plan) {
    struct placement placement = placement_decide(arena, graph, split, findings);
    struct roots roots = roots_list(arena, &placement);
    ties_join(&placement, &roots);
    const bool *is_shared = costs_measure(arena, &placement, roots);
    bool has_few_copies = split == SPLIT_MAX || grouping_join(&placement, &roots, is_shared);

    size_t known = findings->count;
    if (!has_few_copies && has_target_with_own_unit(&placement))
        findings_add(findings,
                     (struct finding){
                         FINDING_POINTERS_TOGETHER,
                         "the functions that it may call share most of their code with kernels"});
    if (graph->program->target->needs_whole_call_graph)
        check_companies(&placement, roots, findings);
    if (findings->count > known)
        return false;
    *ret_plan = (struct plan){placement, owners_assign(arena, &placement, roots)};
    ties_describe(arena, &placement, roots, ret_plan->tie_causes);
    return true;
}
