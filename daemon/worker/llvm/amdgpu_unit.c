#include "daemon/worker/llvm/amdgpu_unit.h"

#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/lds_guards.h"
#include "daemon/worker/llvm/values.h"

#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <string.h>

static const char own_arguments_name[] = "offload-linkd.hidden-arguments";

/* Only the link can tell which of them a kernel's callees read, and it takes out the rest. */
static void list_hidden_arguments(const struct call_graph *graph) {
    static const struct optional_argument hidden[] = OPTIONAL_HIDDEN_ARGUMENTS;
    bool *calls_out = call_graph_new_marks(graph);
    for (size_t i = 0; i < graph->count; i++)
        calls_out[i] = graph->items[i].declared_callees.count;
    call_graph_mark_callers(graph, calls_out);
    for (size_t i = 0; i < graph->count; i++) {
        LLVMValueRef function = graph->items[i].function;
        if (!calls_out[i] || !function_is_amdgpu_kernel(function))
            continue;
        LLVMAddTargetDependentFunctionAttr(
            function, own_arguments_name,
            text_format(graph->arena, "%u", amdgpu_unit_hidden_arguments(function)));
        for (size_t kind = 0; kind < COUNT_OF(hidden); kind++)
            function_remove_attribute(function, hidden[kind].denial);
    }
}

uint32_t amdgpu_unit_hidden_arguments(LLVMValueRef function) {
    static const struct optional_argument hidden[] = OPTIONAL_HIDDEN_ARGUMENTS;
    AUTO_ARENA struct arena scratch = {0};
    const char *own = function_attribute_text(&scratch, function, own_arguments_name);
    if (own)
        return (uint32_t)strtoul(own, NULL, 10);
    uint32_t read = 0;
    for (size_t kind = 0; kind < COUNT_OF(hidden); kind++)
        read |= function_attribute_text(&scratch, function, hidden[kind].denial) ? 0 : 1U << kind;
    return read;
}

/* Clang says that no parallel region recurses, and LLVM concludes the same of the runtime's
 * function that starts one. Once nested regions are inlined into that function, it calls itself.
 * Its kernel would get a stack for one round only, unless other code makes the stack dynamic
 * anyway. */
static void admit_recursion(const struct call_graph *graph) {
    bool *is_recursive = call_graph_find_recursive(graph);
    for (size_t i = 0; i < graph->count; i++)
        if (is_recursive[i])
            function_remove_attribute(graph->items[i].function, "norecurse");
}

#if LLVM_VERSION_MAJOR < 20
static bool makes_call(LLVMValueRef function) {
    EACH_INSTRUCTION (at, function)
        if (LLVMIsACallInst(at) && !LLVMIsAIntrinsicInst(at) &&
            !LLVMIsAInlineAsm(LLVMGetCalledValue(at)))
            return true;
    return false;
}
#endif

/* At a call that overwrites only a part of a pair of registers, LLVM 19's propagation of copies
 * forgets a copy into the other part, and may then delete it although it is needed. Whether that
 * happens depends on which registers the callees got, and so on what else is in the module. */
static void keep_copies_around_calls(__attribute__((unused)) LLVMModuleRef module) {
#if LLVM_VERSION_MAJOR < 20
    bridge_skip_machine_pass(module, "Machine Copy Propagation Pass", makes_call);
#endif
}

void amdgpu_unit_prepare(LLVMModuleRef module, const struct call_parameters *calls) {
    AUTO_ARENA struct arena scratch = {0};
    struct call_graph graph = call_graph_build(&scratch, module);
    list_hidden_arguments(&graph);
    lds_pass_kernel_number(module);
    admit_recursion(&graph);
    keep_copies_around_calls(module);
    /* A kernel is given the buffer if its module has this list, even an empty one. */
    if (calls->passes_printf_buffer)
        LLVMGetOrInsertNamedMetadata(module, PRINTF_FORMATS, strlen(PRINTF_FORMATS));
}

const char *amdgpu_unit_find_stray_intrinsic(LLVMModuleRef module) {
    static const char *const names[] = {"llvm.amdgcn.groupstaticsize",
                                        "llvm.amdgcn.kernarg.segment.ptr"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        LLVMValueRef intrinsic = LLVMGetNamedFunction(module, names[i]);
        EACH_USE (use, intrinsic)
            if (!function_is_amdgpu_kernel(instruction_function(LLVMGetUser(use))))
                return names[i];
    }
    return NULL;
}
