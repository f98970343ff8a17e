#include "daemon/worker/llvm/call_report.h"

#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/call_target.h"
#include "daemon/worker/llvm/lds_guards.h"
#include "daemon/worker/llvm/stand_ins.h"
#include "daemon/worker/llvm/values.h"
#include "lib/targets/target.h"

#include <string.h>

struct reporter {
    struct call_graph graph;
    LLVMModuleRef module;
    struct unit_report report;

    /* For each function. The marks count what its callees do too. */
    struct machine_function *machine;
    uint64_t *stack_bytes;
    bool *has_stack_bytes;
    bool *calls_indirectly;
    bool *is_in_doubt;
    bool *uses_dynamic_lds;
    struct words *doubted_variables;
};

static void list_functions(struct reporter *reporter, bool lists_addresses) {
    struct arena *arena = reporter->graph.arena;
    EACH_FUNCTION (at, reporter->module) {
        bool is_called = false;
        for (LLVMUseRef use = LLVMGetFirstUse(at); use && !is_called; use = LLVMGetNextUse(use))
            is_called = use_as_callee(use);
        if (is_called && LLVMIsDeclaration(at) && !LLVMGetIntrinsicID(at))
            VEC_PUSH(arena, reporter->report.direct_callees, value_name(at));
        if (lists_addresses && !global_is_local(at) && function_is_address_taken(at))
            VEC_PUSH(arena, reporter->report.addresses_taken, value_name(at));
    }
}

static void list_varied(struct reporter *reporter) {
    EACH_VARIABLE (at, reporter->module)
        if (call_target_may_hang_on(at) && variable_is_varied(at))
            VEC_PUSH(reporter->graph.arena, reporter->report.varied_variables, value_name(at));
}

static void doubt_variable(struct reporter *reporter, LLVMValueRef variable) {
    AUTO_ARENA struct arena scratch = {0};
    const struct call_graph *graph = &reporter->graph;
    bool *reaches = ARENA_NEW(&scratch, bool, graph->count);
    call_graph_mark_users(graph, variable, reaches);
    call_graph_mark_callers(graph, reaches);
    for (size_t i = 0; i < graph->count; i++)
        if (reaches[i] && reporter->calls_indirectly[i])
            VEC_PUSH(graph->arena, reporter->doubted_variables[i], value_name(variable));
}

/* nvlink follows a direct call into another unit, and AMDGPU's back end does not. */
static void mark_functions(struct reporter *reporter, bool doubts_direct_calls) {
    const struct call_graph *graph = &reporter->graph;
    reporter->calls_indirectly = call_graph_new_marks(graph);
    reporter->is_in_doubt = call_graph_new_marks(graph);
    reporter->uses_dynamic_lds = call_graph_new_marks(graph);
    reporter->doubted_variables = ARENA_NEW(graph->arena, struct words, graph->count);
    for (size_t i = 0; i < graph->count; i++) {
        reporter->calls_indirectly[i] = graph->items[i].indirect_calls.count;
        reporter->is_in_doubt[i] = doubts_direct_calls && graph->items[i].calls_declared;
        VEC_EACH (call, graph->items[i].indirect_calls)
            reporter->is_in_doubt[i] = reporter->is_in_doubt[i] || call_target_is_in_doubt(*call);
    }
    call_graph_mark_callers(graph, reporter->calls_indirectly);
    EACH_VARIABLE (at, reporter->module) {
        if (variable_is_lds(at) && !variable_size(at))
            call_graph_mark_users(graph, at, reporter->uses_dynamic_lds);
        else if (call_target_may_hang_on(at) && !variable_is_varied(at))
            doubt_variable(reporter, at);
    }
    call_graph_mark_callers(graph, reporter->is_in_doubt);
    call_graph_mark_callers(graph, reporter->uses_dynamic_lds);
}

/* nvlink takes a call through a pointer to reach the functions that have its prototype. */
static void report_nvptx(struct reporter *reporter) {
    const struct call_graph *graph = &reporter->graph;
    struct arena *arena = graph->arena;
    struct map numbers = {.arena = arena};
    struct words prototypes = {0};
    VEC(bool *) callers = {0}; /* for each prototype */
    for (size_t i = 0; i < graph->count; i++) {
        VEC_EACH (call, graph->items[i].indirect_calls) {
            const char *prototype = text_clone(arena, bridge_prototype(*call));
            uint32_t number = *map_at(&numbers, bytes_of(prototype), (uint32_t)prototypes.count);
            if (number >= callers.count) {
                VEC_PUSH(arena, prototypes, prototype);
                VEC_PUSH(arena, callers, call_graph_new_marks(graph));
            }
            callers.items[number][i] = true;
        }
    }
    if (!prototypes.count)
        return;
    mark_functions(reporter, false);
    VEC_EACH (marks, callers)
        call_graph_mark_callers(graph, *marks);
    /* The link passes over those of them that are not kernels. */
    for (size_t i = 0; i < graph->count; i++) {
        struct kernel_report kernel = {value_name(graph->items[i].function),
                                       .calls_indirectly = true,
                                       .is_in_doubt = reporter->is_in_doubt[i],
                                       .doubted_variables = reporter->doubted_variables[i],
                                       .uses_dynamic_lds = reporter->uses_dynamic_lds[i],
                                       .dynamic_lds_start = NO_ADDRESS};
        for (size_t number = 0; number < prototypes.count; number++)
            if (callers.items[number][i])
                VEC_PUSH(arena, kernel.prototypes, prototypes.items[number]);
        if (kernel.prototypes.count && !global_is_local(graph->items[i].function))
            VEC_PUSH(arena, reporter->report.kernels, kernel);
    }
}

/* Recursion counts for one round, since stock does not know such a stack either. */
static uint64_t deepest_stack(struct reporter *reporter, uint32_t index) {
    if (!reporter->has_stack_bytes[index]) {
        reporter->has_stack_bytes[index] = true;
        uint64_t deepest = 0;
        VEC_EACH (callee, reporter->graph.items[index].callees) {
            uint64_t bytes = deepest_stack(reporter, *callee);
            deepest = bytes > deepest ? bytes : deepest;
        }
        reporter->stack_bytes[index] = reporter->machine[index].frame_bytes + deepest;
    }
    return reporter->stack_bytes[index];
}

static void report_amdgpu_function(struct reporter *reporter, uint32_t index, bool has_no_kernels) {
    struct unit_report *report = &reporter->report;
    LLVMValueRef function = reporter->graph.items[index].function;
    if (text_equal(value_name(function), REGISTER_STAND_IN))
        return;
    registers_raise(report->registers, reporter->machine[index].registers);
    if (!function_is_address_taken(function) && (!has_no_kernels || global_is_local(function)))
        return;
    uint64_t bytes = deepest_stack(reporter, index);
    if (reporter->is_in_doubt[index] || reporter->doubted_variables[index].count)
        report->nested_stack_bytes += bytes;
    else if (bytes > report->deepest_stack_bytes)
        report->deepest_stack_bytes = bytes;
}

static void report_amdgpu_kernel(struct reporter *reporter, uint32_t index, bool is_measured) {
    struct arena *arena = reporter->graph.arena;
    struct kernel_report kernel = {value_name(reporter->graph.items[index].function),
                                   .dynamic_lds_start = NO_ADDRESS};
    /* LLVM makes this variable for a kernel whose callees find dynamic LDS through a table. */
    LLVMValueRef start = LLVMGetNamedGlobal(
        reporter->module, text_format(arena, "llvm.amdgcn.%s.dynlds", kernel.name));
    if (start)
        bridge_fixed_address(start, &kernel.dynamic_lds_start);
    if (is_measured) {
        kernel.calls_indirectly = reporter->calls_indirectly[index];
        kernel.is_in_doubt = reporter->is_in_doubt[index];
        kernel.doubted_variables = reporter->doubted_variables[index];
        kernel.uses_dynamic_lds = start || reporter->uses_dynamic_lds[index];
        /* Stock may find the callee sooner. */
        kernel.is_in_doubt |= kernel.uses_dynamic_lds && !kernel.calls_indirectly &&
                              lds_was_given_for_pointers(reporter->graph.items[index].function);
        kernel.stack_bytes = deepest_stack(reporter, index);
        memcpy(kernel.registers, reporter->machine[index].registers, sizeof kernel.registers);
    }
    if (start || kernel.calls_indirectly || kernel.is_in_doubt)
        VEC_PUSH(arena, reporter->report.kernels, kernel);
}

static bool report_amdgpu(struct reporter *reporter, const struct pointer_parameters *pointers,
                          struct machine_functions measured) {
    const struct call_graph *graph = &reporter->graph;
    bool is_measured = pointers_need_measuring(pointers);
    reporter->machine = ARENA_NEW(graph->arena, struct machine_function, graph->count);
    reporter->stack_bytes = ARENA_NEW(graph->arena, uint64_t, graph->count);
    reporter->has_stack_bytes = call_graph_new_marks(graph);
    VEC_EACH (machine, measured)
        if (call_graph_find(graph, machine->function) != MAP_ABSENT)
            reporter->machine[call_graph_find(graph, machine->function)] = *machine;
    if (is_measured)
        mark_functions(reporter, true);
    for (uint32_t i = 0; i < graph->count; i++) {
        if (is_measured && !reporter->machine[i].function)
            return false;
        if (function_is_amdgpu_kernel(graph->items[i].function))
            report_amdgpu_kernel(reporter, i, is_measured);
        else if (is_measured)
            report_amdgpu_function(reporter, i, pointers->reports_registers);
    }
    return true;
}

bool call_report_make(struct arena *arena, LLVMModuleRef module,
                      const struct compile_parameters *parameters,
                      struct machine_functions measured, struct unit_report *ret_report) {
    enum target_family family = target_find(parameters->options.triple)->family;
    struct reporter reporter = {call_graph_build(arena, module), module};
    list_functions(&reporter, family == TARGET_NVPTX);
    if (family != TARGET_CPU)
        list_varied(&reporter);
    if (family == TARGET_NVPTX)
        report_nvptx(&reporter);
    if (family == TARGET_AMDGPU && !report_amdgpu(&reporter, &parameters->unit.pointers, measured))
        return false;
    *ret_report = reporter.report;
    return true;
}
