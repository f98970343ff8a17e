#include "daemon/worker/llvm/call_graph.h"

#include "daemon/worker/llvm/values.h"

static void read_call(struct call_graph *graph, uint32_t caller, LLVMValueRef call) {
    struct call_node *node = &graph->items[caller];
    LLVMValueRef target = value_strip_aliases(LLVMGetCalledValue(call));
    uint32_t callee = call_graph_find(graph, target);
    if (callee != MAP_ABSENT) {
        VEC_PUSH(graph->arena, node->callees, callee);
        VEC_PUSH(graph->arena, graph->items[callee].callers, caller);
    } else if (LLVMIsAFunction(target)) {
        if (!LLVMGetIntrinsicID(target))
            VEC_PUSH(graph->arena, node->declared_callees, target);
    } else if (!LLVMIsAInlineAsm(target)) {
        VEC_PUSH(graph->arena, node->indirect_calls, call);
    }
}

struct call_graph call_graph_build(struct arena *arena, LLVMModuleRef module) {
    struct call_graph graph = {.arena = arena, .indices = {.arena = arena}};
    EACH_FUNCTION (at, module) {
        if (LLVMIsDeclaration(at))
            continue;
        map_at(&graph.indices, bytes_copy(arena, BYTES_IN(at)), (uint32_t)graph.count);
        VEC_PUSH(arena, graph, (struct call_node){at});
    }
    for (uint32_t i = 0; i < graph.count; i++)
        EACH_INSTRUCTION (at, graph.items[i].function)
            if (LLVMIsACallInst(at) || LLVMIsAInvokeInst(at))
                read_call(&graph, i, at);
    return graph;
}

uint32_t call_graph_find(const struct call_graph *graph, LLVMValueRef value) {
    return map_get(&graph->indices, BYTES_IN(value));
}

bool *call_graph_new_marks(const struct call_graph *graph) {
    return ARENA_NEW(graph->arena, bool, graph->count);
}

bool call_graph_mark_users(const struct call_graph *graph, LLVMValueRef global, bool *marks) {
    bool is_used = false;
    EACH_USE (use, global) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAInstruction(user))
            is_used = marks[call_graph_find(graph, instruction_function(user))] = true;
        else if (!LLVMIsAGlobalValue(user))
            is_used |= call_graph_mark_users(graph, user, marks);
    }
    return is_used;
}

void call_graph_mark_callers(const struct call_graph *graph, bool *marks) {
    AUTO_ARENA struct arena scratch = {0};
    VEC(uint32_t) pending = {0};
    for (uint32_t i = 0; i < graph->count; i++)
        if (marks[i])
            VEC_PUSH(&scratch, pending, i);
    while (pending.count) {
        const struct call_node *node = &graph->items[pending.items[--pending.count]];
        VEC_EACH (caller, node->callers) {
            if (!marks[*caller])
                VEC_PUSH(&scratch, pending, *caller);
            marks[*caller] = true;
        }
    }
}

/* Takes away each function that has no caller left or no callee left, until none can go. */
bool *call_graph_find_recursive(const struct call_graph *graph) {
    AUTO_ARENA struct arena scratch = {0};
    bool *stays = call_graph_new_marks(graph);
    size_t *callers = ARENA_NEW(&scratch, size_t, graph->count);
    size_t *callees = ARENA_NEW(&scratch, size_t, graph->count);
    VEC(uint32_t) pending = {0};
    for (uint32_t i = 0; i < graph->count; i++) {
        stays[i] = true;
        callers[i] = graph->items[i].callers.count;
        callees[i] = graph->items[i].callees.count;
        if (!callers[i] || !callees[i])
            VEC_PUSH(&scratch, pending, i);
    }
    while (pending.count) {
        uint32_t index = pending.items[--pending.count];
        if (!stays[index])
            continue;
        stays[index] = false;
        VEC_EACH (callee, graph->items[index].callees)
            if (!--callers[*callee])
                VEC_PUSH(&scratch, pending, *callee);
        VEC_EACH (caller, graph->items[index].callers)
            if (!--callees[*caller])
                VEC_PUSH(&scratch, pending, *caller);
    }
    return stays;
}
