/* Works out what each kernel needs for its calls into other units, from the units' reports.
 *
 * A call is *in doubt* if the whole program might show where it leads, although its unit does not.
 * Stock would then give the kernel a stack of a known size, and the program would have no reason to
 * ask for more at run time. So such a kernel gets enough for any function that it might call. */
#include "lib/names/display.h"
#include "lib/pipeline/steps.h"

/* OpenMP's runtime gives a dynamic stack this much, whatever the descriptor says. HIP's gives it
 * the descriptor's size, but in some releases no more than this either. */
enum { MOST_STACK_BYTES = 16 << 10 };

/* If stock knows how deep a chain of calls through pointers goes, no function is in it twice. So at
 * worst it has all of those that make such calls themselves, and then the deepest of the rest. */
struct stack_bound {
    uint64_t nested;
    uint64_t deepest;
};

static struct stack_bound with_unit(struct stack_bound bound, const struct unit_report *report) {
    bound.nested += report->nested_stack_bytes;
    if (report->deepest_stack_bytes > bound.deepest)
        bound.deepest = report->deepest_stack_bytes;
    return bound;
}

/* Stock gives a kernel only the LDS of the functions that it finds it to call, or whose addresses
 * are still taken after optimising. We would give it that of all whose addresses the bitcode takes,
 * and its dynamic LDS might then no longer fit. */
static bool has_more_lds_than_under_stock(uint32_t lds_bytes, const struct kernel_report *kernel) {
    if (!lds_bytes)
        return false;
    return kernel->calls_indirectly ? kernel->uses_dynamic_lds : kernel->is_in_doubt;
}

/* Returns false, having added a finding, if the kernel cannot be given what it needs. */
static bool add_kernel(struct image_link *link, size_t index, const struct kernel_report *kernel,
                       uint64_t callees_stack) {
    struct attempt *attempt = &link->attempt;
    struct arena *arena = &attempt->arena;
    const struct unit *unit = &attempt->units.items[index];
    const char *name = kernel->name;
    /* The back end adds the kernels that run constructors after LDS is laid out, as under stock. */
    uint32_t lds_bytes =
        text_starts_with(name, "amdgcn.device.") ? 0 : unit->parameters.pointers.pinned_bytes;
    if (has_more_lds_than_under_stock(lds_bytes, kernel)) {
        const char *reason =
            text_format(arena, "%s would get shared memory that it may have no use for",
                        names_describe(arena, name));
        findings_add(&link->findings, (struct finding){FINDING_POINTERS_TOGETHER, reason});
        return false;
    }
    uint64_t stack = kernel->is_in_doubt ? kernel->stack_bytes + callees_stack : 0;
    if (stack > MOST_STACK_BYTES) {
        const char *reason =
            text_format(arena, "in units, the kernel %s could need a stack of %s for its callees",
                        names_describe(arena, name), text_of_size(arena, stack));
        findings_add(&link->findings, (struct finding){FINDING_ONE_MODULE, reason});
        return false;
    }
    struct kernel_needs needs = {*kernel, lds_bytes, callees_stack ? (uint32_t)stack : 0};
    registers_raise(needs.reported.registers, attempt->reports[index].registers);
    if (unit->parameters.pointers.calls_other_units)
        registers_raise(needs.reported.registers, attempt->callee_registers);
    VEC_PUSH(&attempt->arena, attempt->needs.kernels, needs);
    return true;
}

static void add_pointer_targets(struct attempt *attempt, struct words taken, struct map *seen) {
    const struct placement *placement = &attempt->plan->placement;
    VEC_EACH (name, taken) {
        uint32_t node = map_get(&attempt->plan->owners.by_name, bytes_of(*name));
        if (!placement_has_own_unit(placement, node) || !map_add(seen, bytes_of(*name)))
            continue;
        const char *prototype =
            summary_prototype(&program_module_of(placement->program, node)->summary,
                              program_symbol(placement->program, node));
        VEC_PUSH(&attempt->arena, attempt->needs.pointer_targets,
                 (struct pointer_target){*name, prototype});
    }
}

/* Once any unit stores computed values in a variable, stock cannot know what it holds. */
static void settle_doubts(struct attempt *attempt) {
    struct map varied = {.arena = &attempt->arena};
    for (size_t i = 0; i < attempt->units.count; i++)
        VEC_EACH (name, attempt->reports[i].varied_variables)
            map_add(&varied, bytes_of(*name));
    for (size_t i = 0; i < attempt->units.count; i++)
        VEC_EACH (kernel, attempt->reports[i].kernels)
            VEC_EACH (name, kernel->doubted_variables)
                kernel->is_in_doubt |= !map_has(&varied, bytes_of(*name));
}

enum outcome step_gather_needs(struct image_link *link) {
    struct attempt *attempt = &link->attempt;
    if (!attempt->plan)
        return OUTCOME_DONE;
    attempt->needs =
        (struct image_needs){.is_split = true, .has_openmp = link->provenance.program->has_openmp};
    settle_doubts(attempt);
    struct stack_bound in_function_units = {0};
    for (size_t i = 0; i < attempt->units.count; i++)
        if (attempt->units.items[i].parameters.pointers.reports_registers)
            in_function_units = with_unit(in_function_units, &attempt->reports[i]);
    struct map seen = {.arena = &attempt->arena};
    for (size_t i = 0; i < attempt->units.count; i++) {
        const struct unit_report *report = &attempt->reports[i];
        if (*report->fault) {
            const char *reason = text_format(&attempt->arena, "in units, %s", report->fault);
            findings_add(&link->findings, (struct finding){FINDING_ONE_MODULE, reason});
            return OUTCOME_DONE;
        }
        add_pointer_targets(attempt, report->addresses_taken, &seen);
        struct stack_bound bound = with_unit(in_function_units, report);
        VEC_EACH (kernel, report->kernels)
            if (!add_kernel(link, i, kernel, bound.nested + bound.deepest))
                return OUTCOME_DONE;
    }
    return OUTCOME_DONE;
}
