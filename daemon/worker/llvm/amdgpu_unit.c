#include "daemon/worker/llvm/amdgpu_unit.h"

#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/lds_guards.h"
#include "daemon/worker/llvm/values.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_WORK_GROUP = 1024 };

static const char work_group_size[] = "amdgpu-flat-work-group-size";

struct threads {
    unsigned long least;
    unsigned long most;
};

static struct threads threads_of(struct arena *arena, LLVMValueRef function) {
    const char *value = function_attribute_text(arena, function, work_group_size);
    if (!value)
        return (struct threads){1, LARGEST_WORK_GROUP};
    char *rest;
    unsigned long least = strtoul(value, &rest, 10);
    return (struct threads){least, *rest ? strtoul(rest + 1, NULL, 10) : LARGEST_WORK_GROUP};
}

/* A kernel with a call that LLVM cannot follow gets the most registers of any function in the
 * module. But a function that only kernels of 256 threads call may use 256, where a kernel of 1,024
 * threads can have only 128 and still start. So no function may count on fewer threads than such a
 * kernel has. */
static void widen_work_groups(const struct call_graph *graph) {
    bool *calls_out = call_graph_new_marks(graph);
    for (size_t i = 0; i < graph->count; i++)
        calls_out[i] = graph->items[i].indirect_calls.count || graph->items[i].calls_declared;
    call_graph_mark_callers(graph, calls_out);
    unsigned long most = 0;
    for (size_t i = 0; i < graph->count; i++) {
        LLVMValueRef function = graph->items[i].function;
        if (calls_out[i] && function_is_amdgpu_kernel(function) &&
            threads_of(graph->arena, function).most > most)
            most = threads_of(graph->arena, function).most;
    }
    VEC_EACH (node, *graph) {
        struct threads threads = threads_of(graph->arena, node->function);
        if (function_is_amdgpu_kernel(node->function) || threads.most >= most)
            continue;
        LLVMAddTargetDependentFunctionAttr(
            node->function, work_group_size,
            text_format(graph->arena, "%lu,%lu", threads.least, most));
    }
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

void amdgpu_unit_prepare(LLVMModuleRef module, const struct pointer_parameters *pointers) {
    AUTO_ARENA struct arena scratch = {0};
    struct call_graph graph = call_graph_build(&scratch, module);
    if (pointers->calls_indirectly)
        widen_work_groups(&graph);
    lds_pass_kernel_number(module);
    admit_recursion(&graph);
    /* A kernel is given the buffer if its module has this list, even an empty one. */
    if (pointers->passes_printf_buffer)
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
