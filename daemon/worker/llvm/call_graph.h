/* Which of a unit's functions call which, as the optimiser has left them. */
#pragma once

#include "lib/base/map.h"

#include <llvm-c/Types.h>

struct call_node {
    LLVMValueRef function;
    VEC(uint32_t) callees; /* those that the unit defines */
    VEC(uint32_t) callers;
    VEC(LLVMValueRef) indirect_calls;
    VEC(LLVMValueRef) declared_callees; /* those that the unit does not define */
};

struct call_graph {
    VEC_FIELDS(struct call_node); /* the functions that have bodies */
    struct arena *arena;
    struct map indices;
};

struct call_graph call_graph_build(struct arena *arena, LLVMModuleRef module);

/* Returns MAP_ABSENT unless the value is a function with a body. */
uint32_t call_graph_find(const struct call_graph *graph, LLVMValueRef value);

/* Returns a mark for each function, none of them set. */
bool *call_graph_new_marks(const struct call_graph *graph);

/* Marks the functions whose instructions use the global. Returns false if there are none. */
bool call_graph_mark_users(const struct call_graph *graph, LLVMValueRef global, bool *marks);

/* Marks every function that can come to a marked one by direct calls. */
void call_graph_mark_callers(const struct call_graph *graph, bool *marks);

/* Returns marks for the functions that can come back to themselves by direct calls, and for those
 * on a path from one such function to another. */
bool *call_graph_find_recursive(const struct call_graph *graph);
