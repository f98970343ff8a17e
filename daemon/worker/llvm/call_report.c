#include "daemon/worker/llvm/call_report.h"

#include "daemon/worker/llvm/amdgpu_unit.h"
#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/call_target.h"
#include "daemon/worker/llvm/lds_guards.h"
#include "daemon/worker/llvm/pinned_lds.h"
#include "daemon/worker/llvm/values.h"
#include "lib/targets/target.h"

#include <string.h>

/* The report has the graph's functions in the same order, and then the aliases. */
struct reporter {
    struct call_graph graph;
    LLVMModuleRef module;
    const struct call_parameters *calls;
    struct unit_report report;
    struct map pinned; /* by name */
};

/* Returns where a pinned variable ends, or 0 for any other. */
static uint32_t pinned_end_of(const struct reporter *reporter, LLVMValueRef variable) {
    uint32_t address = 0;
    return map_has(&reporter->pinned, bytes_of(value_name(variable))) &&
                   bridge_fixed_address(variable, &address)
               ? address + (uint32_t)variable_size(variable)
               : 0;
}

static void list_names(struct reporter *reporter) {
    struct arena *arena = reporter->graph.arena;
    EACH_FUNCTION (at, reporter->module) {
        bool is_called = false;
        for (LLVMUseRef use = LLVMGetFirstUse(at); use && !is_called; use = LLVMGetNextUse(use))
            is_called = use_as_callee(use);
        if (is_called && LLVMIsDeclaration(at) && !LLVMGetIntrinsicID(at))
            VEC_PUSH(arena, reporter->report.direct_callees, value_name(at));
        if (!global_is_local(at) && function_is_address_taken(at))
            VEC_PUSH(arena, reporter->report.addresses_taken, value_name(at));
    }
    EACH_VARIABLE (at, reporter->module)
        if (call_target_may_hang_on(at, pinned_end_of(reporter, at)) && variable_is_varied(at))
            VEC_PUSH(arena, reporter->report.varied_variables, value_name(at));
}

static void describe_function(struct reporter *reporter, const struct call_node *node,
                              bool is_nvptx) {
    struct arena *arena = reporter->graph.arena;
    AUTO_ARENA struct arena scratch = {0};
    struct map names = {.arena = &scratch}, callees = names;
    struct function_report function = {
        global_is_local(node->function) ? "" : value_name(node->function),
        .calls_indirectly = node->indirect_calls.count,
        .is_address_taken = function_is_address_taken(node->function),
        .dynamic_lds_start = NO_ADDRESS};
    VEC_EACH (callee, node->callees)
        if (map_add(&callees, BYTES_IN(*callee)))
            VEC_PUSH(arena, function.callees, *callee);
    VEC_EACH (callee, node->declared_callees)
        if (map_add(&names, bytes_of(value_name(*callee))))
            VEC_PUSH(arena, function.outside_callees, value_name(*callee));
    VEC_EACH (call, node->indirect_calls) {
        function.is_in_doubt =
            function.is_in_doubt || call_target_is_in_doubt(*call, reporter->calls->has_kernels);
        const char *prototype = is_nvptx ? text_clone(arena, bridge_prototype(*call)) : NULL;
        if (prototype && map_add(&names, bytes_of(prototype)))
            VEC_PUSH(arena, function.prototypes, prototype);
    }
    VEC_PUSH(arena, reporter->report.functions, function);
}

static void describe_aliases(struct reporter *reporter) {
    for (LLVMValueRef at = LLVMGetFirstGlobalAlias(reporter->module); at;
         at = LLVMGetNextGlobalAlias(at)) {
        uint32_t aliasee = call_graph_find(&reporter->graph, value_strip_aliases(at));
        if (global_is_local(at) || aliasee == MAP_ABSENT)
            continue;
        struct function_report alias = {value_name(at), .is_address_taken = true,
                                        .dynamic_lds_start = NO_ADDRESS};
        VEC_PUSH(reporter->graph.arena, alias.callees, aliasee);
        VEC_PUSH(reporter->graph.arena, reporter->report.functions, alias);
    }
}

static void describe_users(struct reporter *reporter, LLVMValueRef variable) {
    uint32_t pinned_end = pinned_end_of(reporter, variable);
    bool is_dynamic_lds = variable_is_lds(variable) && !variable_size(variable);
    bool is_doubted =
        call_target_may_hang_on(variable, pinned_end) && !variable_is_varied(variable);
    if (!is_dynamic_lds && !is_doubted && !pinned_end)
        return;
    AUTO_ARENA struct arena scratch = {0};
    bool *uses = ARENA_NEW(&scratch, bool, reporter->graph.count);
    call_graph_mark_users(&reporter->graph, variable, uses);
    for (size_t i = 0; i < reporter->report.functions.count; i++) {
        struct function_report *function = &reporter->report.functions.items[i];
        if (!uses[i])
            continue;
        function->uses_dynamic_lds |= is_dynamic_lds;
        if (is_doubted)
            VEC_PUSH(reporter->graph.arena, function->doubted_variables, value_name(variable));
        if (pinned_end > function->pinned_end)
            function->pinned_end = pinned_end;
    }
}

/* LLVM makes this variable for a kernel whose callees find dynamic LDS through a table. */
static LLVMValueRef dynamic_lds_of(const struct reporter *reporter, LLVMValueRef kernel) {
    return LLVMGetNamedGlobal(
        reporter->module,
        text_format(reporter->graph.arena, "llvm.amdgcn.%s.dynlds", value_name(kernel)));
}

static void describe_machine_code(struct reporter *reporter, const struct machine_function *machine,
                                  struct function_report *function) {
    memcpy(function->registers, machine->registers, sizeof function->registers);
    function->frame_bytes = machine->frame_bytes;
    function->has_dynamic_frame = machine->has_dynamic_frame;
    function->hidden_arguments = amdgpu_unit_hidden_arguments(machine->function);
    function->is_kernel = function_is_amdgpu_kernel(machine->function);
    if (!function->is_kernel)
        return;
    function->pinned_bytes =
        pinned_lds_has_room(machine->function) ? reporter->calls->pinned_bytes : 0;
    LLVMValueRef start = dynamic_lds_of(reporter, machine->function);
    if (start)
        bridge_fixed_address(start, &function->dynamic_lds_start);
    function->uses_dynamic_lds |= start != NULL;
    function->has_lds_for_pointers = lds_was_given_for_pointers(machine->function);
}

static bool describe_amdgpu(struct reporter *reporter, struct machine_functions measured) {
    bool *is_measured = call_graph_new_marks(&reporter->graph);
    VEC_EACH (machine, measured) {
        uint32_t index = call_graph_find(&reporter->graph, machine->function);
        if (index == MAP_ABSENT)
            continue;
        is_measured[index] = true;
        describe_machine_code(reporter, machine, &reporter->report.functions.items[index]);
    }
    return !memchr(is_measured, false, reporter->graph.count);
}

/* Most units have only kernels and their private callees, of which LLVM knows all. */
static bool has_something_to_report(const struct reporter *reporter, bool is_amdgpu) {
    if (!reporter->calls->has_kernels || reporter->calls->calls_indirectly ||
        reporter->calls->callees.count)
        return true;
    VEC_EACH (node, reporter->graph) {
        if (node->indirect_calls.count)
            return true;
        if (is_amdgpu &&
            (node->declared_callees.count || (function_is_amdgpu_kernel(node->function)
                                                  ? dynamic_lds_of(reporter, node->function) != NULL
                                                  : !global_is_local(node->function))))
            return true;
    }
    return false;
}

bool call_report_make(struct arena *arena, LLVMModuleRef module,
                      const struct compile_parameters *parameters,
                      struct machine_functions measured, struct unit_report *ret_report) {
    enum target_family family = target_find(parameters->options.triple)->family;
    struct reporter reporter = {call_graph_build(arena, module), module, &parameters->unit.calls,
                                .pinned = {.arena = arena}};
    VEC_EACH (variable, reporter.calls->pinned)
        map_add(&reporter.pinned, bytes_of(variable->name));
    list_names(&reporter);
    if (family != TARGET_CPU && has_something_to_report(&reporter, family == TARGET_AMDGPU)) {
        VEC_EACH (node, reporter.graph)
            describe_function(&reporter, node, family == TARGET_NVPTX);
        EACH_VARIABLE (at, module)
            describe_users(&reporter, at);
        describe_aliases(&reporter);
        if (family == TARGET_AMDGPU && !describe_amdgpu(&reporter, measured))
            return false;
    }
    *ret_report = reporter.report;
    return true;
}
