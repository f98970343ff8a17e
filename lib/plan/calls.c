#include "lib/plan/calls.h"

static const char *name_of(const struct border *border, uint32_t node) {
    return border->name(border->context, node);
}

static void describe_cut(const struct border *border, uint32_t node,
                         struct call_parameters *calls) {
    const struct callers *callers = callers_of(border->placement->callers, node);
    bool is_amdgpu = border->placement->program->target->family == TARGET_AMDGPU;
    struct cut_function cut = {name_of(border, node),
                               .knows_callers = is_amdgpu && callers->are_all_known};
    if (cut.knows_callers)
        cut.bounds = callers->bounds;
    VEC_APPEND(border->arena, cut.arguments, callers->arguments);
    VEC_PUSH(border->arena, calls->cuts, cut);
}

static void list_cut_callees(const struct border *border, struct unit *unit) {
    AUTO_ARENA struct arena scratch = {0};
    const struct program *program = border->placement->program;
    struct call_parameters *calls = &unit->parameters.calls;
    struct map listed = {.arena = &scratch};
    VEC_EACH (node, border->contents) {
        if (!symbol_is_code(program_symbol(program, *node)))
            continue; /* it may be another unit's table of a million addresses */
        VEC_EACH (reference, program_symbol(program, *node)->references) {
            uint32_t callee = program_follow(program, *node, *reference);
            if (reference->kind != REFERENCE_CALL || !placement_is_cut(border->placement, callee) ||
                !map_add(&listed, bytes_copy(&scratch, BYTES_IN(callee))))
                continue;
            const char *name = name_of(border, callee);
            uint32_t traits = border->placement->traits[callee];
            VEC_PUSH(border->arena, unit->imports, name);
            struct cut_callee known = {name};
            if (program->target->family == TARGET_AMDGPU) {
                known.uses_lds =
                    traits & TRAIT_BLOCK_MEMORY ||
                    (traits & TRAIT_POINTER_CALL && border->placement->pinning.pointer_bytes);
                known.may_use_accumulators = traits & (TRAIT_ACCUMULATORS | TRAIT_POINTER_CALL);
                known.stays_outside =
                    calls->has_kernels && !(traits & (TRAIT_BLOCK_MEMORY | TRAIT_POINTER_CALL));
            }
            if (program->target->family != TARGET_CPU)
                VEC_PUSH(border->arena, calls->callees, known);
        }
    }
}

static void provide_for_amdgpu(const struct border *border, struct unit *unit) {
    const struct placement *placement = border->placement;
    struct call_parameters *calls = &unit->parameters.calls;
    calls->has_own_targets = calls->calls_indirectly && placement->pointers.why_tied;
    calls->passes_printf_buffer = calls->has_kernels && placement->program->has_printf_formats &&
                                  (calls->calls_indirectly || calls->callees.count);
    VEC_EACH (root, unit->roots)
        if (placement->pinning.kernel_bytes[*root] > calls->pinned_bytes)
            calls->pinned_bytes = placement->pinning.kernel_bytes[*root];
    if (calls->has_kernels && !calls->pinned_bytes)
        return;
    calls->pointers_need_lds = calls->has_kernels && placement->pinning.pointer_bytes;
    VEC_EACH (node, border->contents) {
        struct pinned_variable variable = placement->pinning.variables[*node];
        if (!variable.alignment)
            continue;
        variable.name = name_of(border, *node);
        VEC_PUSH(border->arena, calls->pinned, variable);
    }
}

void calls_provide(const struct border *border, struct unit *unit) {
    const struct placement *placement = border->placement;
    struct call_parameters *calls = &unit->parameters.calls;
    struct launch_bounds bounds = {0};
    VEC_EACH (node, border->contents) {
        const struct symbol *symbol = program_symbol(placement->program, *node);
        calls->has_kernels |= symbol_starts_threads(symbol);
        calls->calls_indirectly |= symbol->binding == BINDING_LIST ||
                                   (symbol->flags & SYMBOL_CALLS_INDIRECTLY &&
                                    !program_module_of(placement->program, *node)->is_runtime);
        if (!placement_has_own_unit(placement, *node))
            continue;
        if (border->owners->unit_of[*node] != border->unit) {
            VEC_PUSH(border->arena, calls->copies, name_of(border, *node));
            VEC_PUSH(border->arena, unit->imports, name_of(border, *node));
            continue;
        }
        bounds = launch_bounds_join(bounds, callers_of(placement->callers, *node)->bounds);
        if (placement_is_cut(placement, *node))
            describe_cut(border, *node, calls);
    }
    unit->most_registers = calls->has_kernels ? 0 : bounds.most_registers;
    list_cut_callees(border, unit);
    if (placement->program->target->needs_whole_call_graph && unit->has_code)
        provide_for_amdgpu(border, unit);
}
