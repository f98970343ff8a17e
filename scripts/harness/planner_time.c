/* Times the planner alone, for the benchmark, on summaries that it makes up. Its arguments are a
 * shape and a size. It prints the milliseconds from resolving symbols to the units' contents, and
 * the number of units. */
#include "lib/base/clock.h"
#include "lib/plan/contents.h"
#include "lib/resolve/members.h"

#include <stdio.h>

static struct arena arena;
static struct summary summary;

static uint32_t add(const char *stem, enum symbol_kind kind, uint32_t flags, uint32_t size) {
    const char *name = text_format(&arena, "%s_%zu", stem, summary.symbols.count);
    VEC_PUSH(&arena, summary.symbols,
             (struct symbol){name, kind, BINDING_STRONG, VISIBILITY_HIDDEN, flags, .size = size});
    return (uint32_t)summary.symbols.count - 1;
}

static void refer(uint32_t from, uint32_t to, enum reference_kind kind) {
    VEC_PUSH(&arena, summary.symbols.items[from].references, (struct reference){to, kind});
}

static void add_kernels(uint64_t count, uint32_t flags, uint32_t used, enum reference_kind kind) {
    for (uint64_t i = 0; i < count; i++)
        refer(add("kernel", SYMBOL_FUNCTION, SYMBOL_KERNEL | flags, 100), used, kind);
}

static void many_kernels(uint64_t size) {
    add_kernels(size, 0, add("helper", SYMBOL_FUNCTION, 0, 10), REFERENCE_CALL);
}

static void pointer_table(uint64_t size) {
    uint32_t table = add("table", SYMBOL_VARIABLE, SYMBOL_HOST_WRITTEN, (uint32_t)(8 * size));
    for (uint64_t i = 0; i < size; i++)
        refer(table, add("value", SYMBOL_VARIABLE, SYMBOL_ESCAPES, 4), REFERENCE_ADDRESS);
    add_kernels(size, 0, table, REFERENCE_ADDRESS);
}

static void virtual_calls(uint64_t size) {
    uint32_t table = add("table", SYMBOL_VARIABLE, SYMBOL_HOST_WRITTEN, (uint32_t)(8 * size));
    for (uint64_t i = 0; i < size; i++)
        refer(table, add("method", SYMBOL_FUNCTION, SYMBOL_ESCAPES, 100), REFERENCE_ADDRESS);
    add_kernels(size, SYMBOL_CALLS_INDIRECTLY, table, REFERENCE_ADDRESS);
}

static void call_tree(uint64_t size) {
    for (uint32_t i = 0; i < size; i++)
        if (add("function", SYMBOL_FUNCTION, SYMBOL_NEVER_INLINED, 100) > 0)
            refer((i - 1) / 2, i, REFERENCE_CALL);
    add_kernels(size, 0, 0, REFERENCE_CALL);
}

/* Every function is exported, and so is a root that reaches all the rest. */
static void call_chain(uint64_t size) {
    for (uint32_t i = 0; i < size; i++)
        if (add("function", SYMBOL_FUNCTION, SYMBOL_NEVER_INLINED | SYMBOL_KEPT, 100) > 0)
            refer(i - 1, i, REFERENCE_CALL);
    add_kernels(1, 0, 0, REFERENCE_CALL);
}

static size_t count_units(const struct program *program) {
    struct findings findings = {.arena = &arena};
    struct graph graph;
    struct plan plan;
    do
        graph = graph_build(&arena, program, &findings);
    while (!plan_units(&arena, &graph, SPLIT_ON, &findings, &plan));
    return units_from_plan(&arena, &plan, (struct debug_policy){0}).count;
}

int main(int argc, const char **argv) {
    static const struct {
        const char *name;
        void (*make)(uint64_t size);
    } shapes[] = {{"many-kernels", many_kernels},
                  {"pointer-table", pointer_table},
                  {"virtual", virtual_calls},
                  {"call-tree", call_tree},
                  {"call-chain", call_chain}};
    uint64_t size;
    for (size_t i = 0; argc == 3 && i < COUNT_OF(shapes); i++)
        if (text_equal(argv[1], shapes[i].name) && text_to_number(argv[2], &size))
            shapes[i].make(size);
    struct module module = {&(struct device_input){"input.o"}, .summary = summary};
    struct device_options options = {.codegen = {"amdgcn-amd-amdhsa"}};
    struct program program;
    uint64_t start_us = clock_us(CLOCK_PROCESS_CPUTIME_ID);
    if (!summary.symbols.count ||
        program_resolve(members_select(&arena, (struct modules){&module, 1}, (struct words){0}),
                        &options, &program, &(struct diag){&arena}) < 0)
        return 2;
    size_t units = count_units(&program);
    printf("%.3f %zu\n", (double)(clock_us(CLOCK_PROCESS_CPUTIME_ID) - start_us) / 1000, units);
    return 0;
}
