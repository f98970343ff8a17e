#include "daemon/worker/llvm/openmp_guards.h"

#include "daemon/worker/llvm/bridge.h"
#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/spmd_guards.h"
#include "daemon/worker/llvm/values.h"
#include "lib/base/text.h"

#include <llvm-c/Core.h>

static const char unknown_name[] = "offload-linkd.unknown";

/* An environment starts with a configuration, whose third field is the kernel's mode. */
static bool has_sequential_kernel(LLVMModuleRef module) {
    enum { MODE_FIELD = 2, MODE_GENERIC = 1 };
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at)) {
        if (LLVMIsDeclaration(at) || !text_ends_with(value_name(at), "_kernel_environment"))
            continue;
        LLVMValueRef configuration = LLVMGetAggregateElement(LLVMGetInitializer(at), 0);
        LLVMValueRef mode =
            configuration ? LLVMGetAggregateElement(configuration, MODE_FIELD) : NULL;
        if (LLVMIsAConstantInt(mode) && LLVMConstIntGetZExtValue(mode) == MODE_GENERIC)
            return true;
    }
    return false;
}

/* Adds a call of which OpenMPOpt knows only that it starts no parallel region. A kernel whose
 * sequential code comes to one is not made SPMD. The call is removed after the pass. */
static void call_unknown(LLVMValueRef before, LLVMValueRef argument) {
    LLVMModuleRef module = LLVMGetGlobalParent(instruction_function(before));
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, true);
    LLVMValueRef unknown = LLVMGetNamedFunction(module, unknown_name);
    if (!unknown) {
        unknown = LLVMAddFunction(module, unknown_name, type);
        LLVMAddTargetDependentFunctionAttr(unknown, "llvm.assume", "omp_no_openmp");
    }
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderBefore(builder, before);
    LLVMBuildCall2(builder, type, unknown, &argument, argument ? 1 : 0, "");
    LLVMDisposeBuilder(builder);
}

/* OpenMPOpt can make a kernel SPMD without looking at all that a pointer may lead to. */
static void guard_indirect_calls(const struct call_graph *graph) {
    VEC_EACH (node, *graph)
        if (!function_is_of_openmp_runtime(node->function))
            VEC_EACH (call, node->indirect_calls)
                call_unknown(*call, NULL);
}

/* If only a kernel's first thread runs a function, OpenMPOpt gives each of its locals that other
 * threads may see one place in shared memory, even if the function is recursive. It cannot tell who
 * runs a function that gives its own address away. */
static void guard_recursion(const struct call_graph *graph, const bool *allocates) {
    bool *is_recursive = call_graph_find_recursive(graph);
    for (size_t i = 0; i < graph->count; i++) {
        LLVMValueRef function = graph->items[i].function;
        if (allocates[i] && is_recursive[i])
            call_unknown(LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function)), function);
    }
}

/* If no other thread sees such a local, or a small block from the heap, OpenMPOpt moves it to the
 * stack. But a tail call promises not to touch its caller's stack, and it leaves those marks. */
static void forbid_tail_calls(LLVMValueRef function) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            if (LLVMIsACallInst(at))
                bridge_forbid_tail_call(at);
}

static void guard_allocations(const struct call_graph *graph, LLVMModuleRef module) {
    static const char *const from_heap[] = {"malloc", "calloc", "aligned_alloc",
                                            "_Znwm",  "_Znam",  NULL};
    bool *allocates = call_graph_new_marks(graph);
    LLVMValueRef for_locals = LLVMGetNamedFunction(module, "__kmpc_alloc_shared");
    if (for_locals && call_graph_mark_users(graph, for_locals, allocates))
        guard_recursion(graph, allocates);
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        if (function_has_attribute(at, "allockind") || text_is_one_of(value_name(at), from_heap))
            call_graph_mark_users(graph, at, allocates);
    for (size_t i = 0; i < graph->count; i++)
        if (allocates[i])
            forbid_tail_calls(graph->items[i].function);
}

/* Clang says that no parallel region recurses, and LLVM concludes the same of a function whose
 * callers all say so. But with one region inside another, the runtime's function that starts them
 * is on the stack twice. So a region that can start another must not make that claim. */
static void guard_nested_regions(const struct call_graph *graph, LLVMModuleRef module) {
    bool *starts_region = call_graph_new_marks(graph);
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        if (text_starts_with(value_name(at), "__kmpc_parallel_"))
            call_graph_mark_users(graph, at, starts_region);
    call_graph_mark_callers(graph, starts_region);
    for (size_t i = 0; i < graph->count; i++) {
        LLVMValueRef function = graph->items[i].function;
        if (starts_region[i] && global_is_local(function) && function_is_address_taken(function))
            LLVMRemoveEnumAttributeAtIndex(function, FUNCTION_INDEX, attribute_kind("norecurse"));
    }
}

/* All threads must come to a barrier together, so no pass may copy a call that leads to one into
 * two branches. The mark that says so is `convergent`. A function that starts a parallel region has
 * lost it by now, and OpenMPOpt does not give it to those in which it puts barriers. */
static void restore_convergence(LLVMModuleRef module) {
    static const char name[] = "convergent";
    AUTO_ARENA struct arena scratch = {0};
    struct call_graph graph = call_graph_build(&scratch, module);
    bool *converges = call_graph_new_marks(&graph);
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        if (function_has_attribute(at, name))
            call_graph_mark_users(&graph, at, converges);
    call_graph_mark_callers(&graph, converges);
    LLVMAttributeRef attribute =
        LLVMCreateEnumAttribute(LLVMGetModuleContext(module), attribute_kind(name), 0);
    for (size_t i = 0; i < graph.count; i++)
        if (converges[i])
            LLVMAddAttributeAtIndex(graph.items[i].function, FUNCTION_INDEX, attribute);
}

void openmp_guard_before_pass(LLVMModuleRef module) {
    AUTO_ARENA struct arena scratch = {0};
    struct call_graph graph = call_graph_build(&scratch, module);
    guard_allocations(&graph, module);
    guard_nested_regions(&graph, module);
    if (has_sequential_kernel(module)) {
        guard_indirect_calls(&graph);
        spmd_guards_prepare(module);
    }
}

bool openmp_guard_after_pass(LLVMModuleRef module) {
    function_erase_with_calls(LLVMGetNamedFunction(module, unknown_name));
    bool is_sound = spmd_guards_complete(module);
    restore_convergence(module);
    return is_sound;
}
