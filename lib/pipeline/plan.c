/* The steps that the daemon does itself, with lib/plan: resolving symbols, and planning units. */
#include "lib/pipeline/steps.h"
#include "lib/plan/unsplit.h"
#include "lib/plan/whole.h"

#include <string.h>

enum outcome step_resolve(struct image_link *link) {
    struct arena *arena = &link->arena;
    struct program *program = ARENA_NEW(arena, struct program, 1);
    struct modules selected = program_select_modules(arena, link->candidates, link->late.wanted);
    if (program_resolve(selected, &link->request->options, program, &link->diag) < 0)
        return OUTCOME_FAILED;
    program_add_findings(arena, program, link->late.calls, link->late.unmasked_roots,
                         link->late.unused);
    link->provenance.program = program;
    return OUTCOME_DONE;
}

/* Returns NULL if nothing that is known before compiling keeps the program whole. */
static const char *why_one_module(struct image_link *link) {
    const struct program *program = link->provenance.program;
    const struct codegen_options *options = &link->request->options.codegen;
    if (link->pipeline->split == SPLIT_OFF)
        return "SPLIT is off";
    if (!program->target->unit_cost || options->emits_bitcode)
        return "this kind of image cannot be linked from parts";
    if (*options->pipeline && program->has_openmp)
        return "only the default pipeline has the guard that OpenMP units need";
    const char *pass = llvm_options_find_unknown_pass(&link->arena, options->pipeline);
    if (pass)
        return text_format(&link->arena, "the pass '%s' may need the whole program", pass);
    const char *word = llvm_options_find_unknown(options->llvm_args);
    if (word)
        return text_format(&link->arena, "the LLVM option '%s' may need the whole program", word);
    if (text_equal(options->record_format, "bitstream"))
        return "optimisation records in the bitstream format cannot be joined";
    const char *reason = unsplit_reason_of(&link->arena, program, options);
    return !reason && link->pipeline->cpu_units_failed && program->target->family == TARGET_CPU
               ? UNITS_DID_NOT_LINK
               : reason;
}

/* A GPU's linker refuses to make an image from nothing. */
static bool needs_an_object(const struct program *program) {
    VEC_EACH (module, program->modules)
        if (module->summary.is_native)
            return false;
    return program->target->family != TARGET_CPU;
}

static struct debug_policy debug_policy_of(const struct image_link *link) {
    static const char *const asks[] = {"g", "device-debug", "lineinfo", "generate-line-info", NULL};
    struct debug_policy policy = {.keeps_real_values = image_why_unmasked(link)};
    VEC_EACH (word, link->request->options.codegen.ptxas_args)
        policy.is_in_every_unit |= text_is_one_of(*word + strspn(*word, "-"), asks);
    return policy;
}

static const char *why_pointers_stay_together(struct image_link *link) {
    const struct codegen_options *options = &link->request->options.codegen;
    if (*options->pipeline && link->provenance.program->target->needs_whole_call_graph)
        return "only the default pipeline can leave their LDS in its place";
    return link->late.pointer_veto;
}

static void keep_plan(struct image_link *link, const struct graph *graph, const struct plan *plan) {
    for (size_t i = 0; i < TIE_COUNT; i++)
        link->provenance.tie_causes[i] =
            plan->tie_causes[i] ? text_clone(&link->arena, plan->tie_causes[i]) : NULL;
    struct attempt *attempt = &link->attempt;
    attempt->addressed.arena = attempt->variables.arena = &attempt->arena;
    bool is_for_nvlink = graph->program->target->family == TARGET_NVPTX;
    for (uint32_t node = 0; graph->is_addressed && node < graph->program->nodes.count; node++) {
        const struct symbol *symbol = graph_symbol(graph, node);
        struct bytes name = bytes_of(plan->new_name[node] ? plan->new_name[node] : symbol->name);
        if (graph->is_addressed[node])
            map_at(&attempt->addressed, name, node);
        else if (is_for_nvlink && symbol->kind == SYMBOL_VARIABLE && plan->new_name[node])
            map_at(&attempt->variables, name, node);
    }
}

void step_plan(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    struct image_provenance *provenance = &link->provenance;
    arena_clear(&attempt->slice_arena);
    arena_clear(&attempt->arena);
    *attempt = (struct attempt){0};
    provenance->options_hash =
        bytes_hash(ENCODE(&attempt->arena, codegen_options_code, &link->request->options.codegen)) +
        link->pipeline->split;
    provenance->unsplit_reason = why_one_module(link);
    if (!provenance->unsplit_reason && link->late.unsplit_reason) {
        provenance->unsplit_reason = link->late.unsplit_reason;
        link->was_retried = true;
    }
    if (!provenance->unsplit_reason) {
        struct graph graph = graph_build(&attempt->arena, provenance->program);
        struct plan plan =
            plan_units(&graph, link->pipeline->split, why_pointers_stay_together(link));
        keep_plan(link, &graph, &plan);
        attempt->units = units_from_plan(&graph, &plan, debug_policy_of(link));
        if (!attempt->units.count && needs_an_object(provenance->program))
            provenance->unsplit_reason = "it has no kernels or variables";
    }
    if (provenance->unsplit_reason)
        attempt->units =
            whole_program_units(&attempt->arena, provenance->program, link->late.wanted);
}
