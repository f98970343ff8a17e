#include "daemon/worker/llvm/openmp_guards.h"

#include "daemon/worker/llvm/bridge.h"
#include "daemon/worker/llvm/call_graph.h"
#include "daemon/worker/llvm/spmd_guards.h"
#include "daemon/worker/llvm/values.h"
#include "lib/base/text.h"

#include <llvm-c/Core.h>

static const char address_holder[] = "offload-linkd.recursive";

/* If only a kernel's first thread runs a function, OpenMPOpt gives each of its locals that other
 * threads may see one place in shared memory, even if the function is recursive. It cannot tell who
 * runs a function whose address is taken. */
static void take_address(LLVMModuleRef module, LLVMValueRef function) {
    LLVMSetInitializer(LLVMAddGlobal(module, LLVMTypeOf(function), address_holder), function);
}

/* Or it finds that no other thread sees such a local, and moves it to the stack. But a call that is
 * marked as a tail call promises not to touch its caller's stack, and it leaves those marks. */
static void forbid_tail_calls(LLVMValueRef function) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            if (LLVMIsACallInst(at))
                bridge_forbid_tail_call(at);
}

static void guard_shared_locals(LLVMModuleRef module) {
    LLVMValueRef allocator = LLVMGetNamedFunction(module, "__kmpc_alloc_shared");
    if (!allocator)
        return;
    AUTO_ARENA struct arena scratch = {0};
    struct call_graph graph = call_graph_build(&scratch, module);
    bool *allocates = call_graph_new_marks(&graph);
    bool *is_recursive = call_graph_find_recursive(&graph);
    call_graph_mark_users(&graph, allocator, allocates);
    for (size_t i = 0; i < graph.count; i++) {
        if (allocates[i])
            forbid_tail_calls(graph.items[i].function);
        if (allocates[i] && is_recursive[i])
            take_address(module, graph.items[i].function);
    }
}

static void release_addresses(LLVMModuleRef module) {
    for (LLVMValueRef at = LLVMGetFirstGlobal(module), next; at; at = next) {
        next = LLVMGetNextGlobal(at);
        if (text_starts_with(value_name(at), address_holder))
            LLVMDeleteGlobal(at);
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
    guard_shared_locals(module);
    spmd_guards_prepare(module);
}

bool openmp_guard_after_pass(LLVMModuleRef module) {
    release_addresses(module);
    bool is_sound = spmd_guards_complete(module);
    restore_convergence(module);
    return is_sound;
}
