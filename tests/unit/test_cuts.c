/* Which functions are cut from their callers, what they are told of them, and where their LDS is.
 */
#include "lib/plan/bottleneck.h"
#include "tests/unit/programs.h"

enum { LARGE = 5000 };

static int add_large(const char *name, int used, enum reference_kind kind) {
    return add(function(name, BINDING_STRONG, SYMBOL_NEVER_INLINED, LARGE), used, kind);
}

static struct summary *last_summary(void) {
    return &modules.items[modules.count - 1].summary;
}

static enum verdict verdict_of(const char *name, enum split_mode split) {
    const struct placement *placement = &plan_of(split)->placement;
    return placement->cuts.verdicts[program_find_body(placement->program, name)];
}

TEST(large_function_that_stays_a_call_is_cut_and_the_rest_are_copied) {
    begin_program();
    int scale = add(function("scale", BINDING_STRONG, 0, 20), -1, 0);
    int check = add(function("check", BINDING_STRONG, SYMBOL_NEVER_INLINED, 90), -1, 0);
    int ring = add_large("ring", -1, 0);
    int reduce =
        add(function("reduce", BINDING_STRONG, SYMBOL_NEVER_INLINED, 30), ring, REFERENCE_CALL);
    int kernel = add_kernel("k", 10, scale, REFERENCE_CALL);
    refer(kernel, check, REFERENCE_CALL);
    refer(kernel, reduce, REFERENCE_CALL);
    refer(kernel, add(function("once", BINDING_STRONG, 0, LARGE), -1, 0), REFERENCE_CALL);
    assert_words(planned(SPLIT_ON), "k|reduce");
    assert_int_equal(verdict_of("scale", SPLIT_ON), VERDICT_INLINED);
    assert_int_equal(verdict_of("once", SPLIT_ON), VERDICT_INLINED);
    assert_int_equal(verdict_of("check", SPLIT_ON), VERDICT_SMALL);
    assert_int_equal(verdict_of("ring", SPLIT_ON), VERDICT_WITH_WRAPPER);
    assert_words(planned(SPLIT_MAX), "check|k|reduce|ring");
}

TEST(nothing_is_cut_from_a_small_program) {
    begin_program();
    int shared = add(function("shared", BINDING_STRONG, SYMBOL_NEVER_INLINED, 900), -1, 0);
    add_kernel("a", 10, shared, REFERENCE_CALL);
    add_kernel("b", 10, shared, REFERENCE_CALL);
    assert_words(planned(SPLIT_ON), "a b");
}

TEST(split_by_files_keeps_only_the_calls_that_leave_a_file) {
    begin_program();
    int kernel = add_kernel("k", 10, refer_to("far"), REFERENCE_CALL);
    refer(kernel, add(function("near", BINDING_STRONG, 0, 10), -1, 0), REFERENCE_CALL);
    refer(kernel, refer_to("forced"), REFERENCE_CALL);
    add_module("other.o", INPUT_OBJECT);
    add(function("far", BINDING_STRONG, 0, 10), -1, 0);
    add(function("forced", BINDING_STRONG, SYMBOL_ALWAYS_INLINED, 10), -1, 0);
    assert_words(planned(SPLIT_ON), "k");
    assert_words(planned(SPLIT_FILES), "far|k");
}

TEST(obstacle_keeps_only_the_functions_that_come_to_it) {
    begin_program();
    int clean = add_large("clean", -1, 0);
    int prints = add_large("prints", refer_to("printf"), REFERENCE_CALL);
    refer(prints, clean, REFERENCE_CALL);
    add_kernel("a", 10, add_large("above", prints, REFERENCE_CALL), REFERENCE_CALL);
    add_kernel("b", 10,
               add_large("pooled", add(block_variable("pool", 0, 4), -1, 0), REFERENCE_ADDRESS),
               REFERENCE_CALL);
    assert_words(planned(SPLIT_ON), "a|b|clean");
    assert_int_equal(verdict_of("above", SPLIT_ON), VERDICT_TRAIT);
    triple = NVPTX;
    assert_words(planned(SPLIT_MAX), "a|above|b|clean|pooled|prints");
}

TEST(recursion_keeps_its_frames_on_a_gpu) {
    begin_program();
    int walk = add_large("walk", add_large("leaf", -1, 0), REFERENCE_CALL);
    refer(walk, walk, REFERENCE_CALL);
    add_kernel("k", 10, add_large("start", walk, REFERENCE_CALL), REFERENCE_CALL);
    assert_words(planned(SPLIT_ON), "k|start");
    assert_int_equal(verdict_of("leaf", SPLIT_ON), VERDICT_RECURSION);
    assert_words(planned(SPLIT_MAX), "k|leaf|start|walk");
    triple = NVPTX;
    assert_int_equal(verdict_of("start", SPLIT_MAX), VERDICT_UNKNOWN_STACK);
}

/* Adds a call with one argument. */
static void pass(int from, int to, struct argument argument) {
    struct arguments arguments = {0};
    VEC_PUSH(arena, arguments, argument);
    VEC_PUSH(arena, last_summary()->arguments, arguments);
    VEC_PUSH(arena, last_summary()->symbols.items[from].references,
             (struct reference){(uint32_t)to, REFERENCE_CALL,
                                .arguments = (uint32_t)last_summary()->arguments.count});
}

static struct callers callers_named(const char *name) {
    const struct placement *placement = &plan_of(SPLIT_ON)->placement;
    return *callers_of(placement->callers, program_find_body(placement->program, name));
}

static struct argument argument_of(const char *name) {
    struct arguments arguments = callers_named(name).arguments;
    return arguments.count ? arguments.items[0] : (struct argument){0};
}

TEST(argument_is_known_only_while_every_caller_agrees) {
    begin_program();
    int solve = add_large("solve", -1, 0), offset = add_large("offset", -1, 0);
    int step = add(function("step", BINDING_STRONG, 0, 10), -1, 0);
    pass(step, solve, (struct argument){.parameter = 1});
    pass(step, offset, (struct argument){.parameter = 1, .is_offset = true});
    pass(add_kernel("a", 10, -1, 0), step, (struct argument){true, 3});
    pass(add_kernel("b", 10, -1, 0), solve, (struct argument){true, 3});
    assert_int_equal(argument_of("solve").bits, 3);
    assert_false(argument_of("offset").is_constant);
    assert_int_equal(verdict_of("offset", SPLIT_ON), VERDICT_FOLDED_ARGUMENT);
    pass(add_kernel("c", 10, -1, 0), step, (struct argument){true, 4});
    assert_false(argument_of("solve").is_constant);
}

TEST(nothing_is_assumed_where_a_caller_may_be_hidden) {
    for (int way = 0; way < 5; way++) {
        begin_program();
        int solve = add_large("solve", -1, 0);
        pass(add_kernel("k", 10, -1, 0), solve, (struct argument){.is_in_block_memory = true});
        if (way == 1)
            add_kernel("takes", 10, solve, REFERENCE_ADDRESS);
        if (way == 2)
            last_summary()->symbols.items[solve].flags |= SYMBOL_KEPT;
        if (way == 3)
            pass(solve, solve, (struct argument){.is_in_block_memory = true});
        if (way == 4)
            add_kernel("says_nothing", 10, solve, REFERENCE_CALL);
        assert_int_equal(argument_of("solve").is_in_block_memory, !way);
    }
}

static void bound(int kernel, struct launch_bounds bounds) {
    VEC_PUSH(arena, last_summary()->bounds, bounds);
    last_summary()->symbols.items[kernel].bounds = (uint32_t)last_summary()->bounds.count;
}

TEST(function_suits_the_bounds_of_all_its_kernels) {
    begin_program();
    int inner = add_large("inner", -1, 0), outer = add_large("outer", inner, REFERENCE_CALL);
    bound(add_kernel("a", 10, outer, REFERENCE_CALL), (struct launch_bounds){1, 128, 4, 0, 96});
    bound(add_kernel("b", 10, inner, REFERENCE_CALL), (struct launch_bounds){64, 256, 2, 0, 64});
    struct launch_bounds of_both = {1, 256, 4, 0, 64}, found = callers_named("inner").bounds;
    assert_memory_equal(&found, &of_both, sizeof found);
    assert_int_equal(callers_named("outer").bounds.most_threads, 128);
    add_kernel("unbounded", 10, outer, REFERENCE_CALL);
    assert_int_equal(callers_named("inner").bounds.most_threads, 0);
    assert_int_equal(callers_named("inner").bounds.most_registers, 64);
}

static void mark_reach(const struct placement *placement, struct walker *walker, uint32_t kernel,
                       bool *marks) {
    struct node_list starts = {0};
    VEC_PUSH(arena, starts, kernel);
    if (placement->traits[kernel] & TRAIT_POINTER_CALL)
        VEC_APPEND(arena, starts, placement->graph->pointer_targets);
    struct node_list reached = walker_list(walker, starts, NULL, NULL);
    VEC_EACH (node, reached)
        marks[*node] = true;
}

/* Returns true if the kernel has pinned LDS. */
static bool assert_room_is_exact(const struct placement *placement, struct walker *walker,
                                 uint32_t kernel) {
    const struct program *program = placement->program;
    uint32_t room = placement->pinning.kernel_bytes[kernel];
    bool *is_reached = ARENA_NEW(arena, bool, program->nodes.count),
         *is_taken = ARENA_NEW(arena, bool, room + 1);
    mark_reach(placement, walker, kernel, is_reached);
    for (uint32_t node = 0; node < program->nodes.count; node++) {
        struct pinned_variable variable = placement->pinning.variables[node];
        if (is_reached[node] && placement_is_cut(placement, node) &&
            placement->traits[node] & TRAIT_BLOCK_MEMORY)
            assert_int_not_equal(room, 0);
        for (uint32_t at = 0; room && is_reached[node] && variable.alignment &&
                              at < program_symbol(program, node)->size;
             at++) {
            assert_in_range(variable.address + at, 0, room - 1);
            assert_false(is_taken[variable.address + at]);
            is_taken[variable.address + at] = true;
        }
    }
    assert_null(memchr(is_taken, false, room));
    return room;
}

TEST(kernels_lds_never_overlaps_and_has_no_gaps) {
    enum { VARIABLES = 6, FUNCTIONS = 8, KERNELS = 5 };
    uint32_t with_room = 0;
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        begin_program();
        for (int i = 0; i < VARIABLES; i++)
            add(block_variable(text_format(arena, "v%d", i), 16 + 16 * next_random(&seed, 4), 16),
                -1, 0);
        for (int i = 0; i < FUNCTIONS + KERNELS; i++) {
            const char *name = text_format(arena, "f%d", i);
            int user = i < FUNCTIONS ? add_large(name, -1, 0) : add_kernel(name, 10, -1, 0);
            for (uint32_t left = next_random(&seed, 3); left > 0; left--) {
                int used =
                    (int)next_random(&seed, VARIABLES + (uint32_t)(i < FUNCTIONS ? i : FUNCTIONS));
                refer(user, used,
                      used < VARIABLES || !next_random(&seed, 8) ? REFERENCE_ADDRESS
                                                                 : REFERENCE_CALL);
            }
            last_summary()->symbols.items[user].flags |=
                next_random(&seed, 10) ? 0 : SYMBOL_CALLS_INDIRECTLY;
        }
        const struct placement *placement = &plan_of(SPLIT_MAX)->placement;
        struct walker walker = walker_new(arena, &placement->graph->direct);
        for (uint32_t node = 0; node < placement->program->nodes.count; node++)
            with_room += program_is_kernel(placement->program, node) &&
                         assert_room_is_exact(placement, &walker, node);
    }
    assert_true(with_room > 200);
}

TEST(lds_that_no_kernel_has_together_overlaps) {
    begin_program();
    int board = add(block_variable("board", 64, 4), -1, 0);
    int f = add_large("f", add(block_variable("rows", 400, 4), -1, 0), REFERENCE_ADDRESS);
    int g = add_large("g", add(block_variable("sums", 32, 4), -1, 0), REFERENCE_ADDRESS);
    refer(f, board, REFERENCE_ADDRESS);
    refer(g, board, REFERENCE_ADDRESS);
    int a = add_kernel("a", 10, f, REFERENCE_CALL), b = add_kernel("b", 10, g, REFERENCE_CALL);
    const uint32_t *rooms = plan_of(SPLIT_ON)->placement.pinning.kernel_bytes;
    assert_int_equal(rooms[a], 464);
    assert_int_equal(rooms[b], 96);
    refer(b, add(block_variable("pool", 0, 4), -1, 0), REFERENCE_ADDRESS);
    assert_words(planned(SPLIT_ON), "a|b|f");
}

static struct bottleneck bottleneck_of_kernel(void) {
    const struct plan *plan = plan_of(SPLIT_ON);
    struct units units = units_from_plan(arena, plan, (struct debug_policy){0});
    VEC_EACH (unit, units)
        if (unit->parameters.calls.has_kernels)
            return bottleneck_explain(arena, plan, unit, &findings);
    return (struct bottleneck){0};
}

TEST(large_unit_is_explained_by_what_most_of_it_is) {
    begin_program();
    int kernel = add_kernel("k", 100, -1, 0);
    assert_null(bottleneck_of_kernel().cause);
    last_summary()->symbols.items[kernel].size = LARGE;
    assert_string_equal(bottleneck_of_kernel().cause,
                        "'k' in main.o is one large function, with all that is inlined into it");

    refer(kernel, refer_to("far"), REFERENCE_CALL);
    refer(kernel, refer_to("pooled"), REFERENCE_CALL);
    add_module("other.o", INPUT_OBJECT);
    add(function("far", BINDING_STRONG, 0, 2 * LARGE), -1, 0);
    const char *advice = bottleneck_of_kernel().advice;
    assert_true(advice && strstr(advice, "SPLIT=files"));
    add(function("pooled", BINDING_STRONG, SYMBOL_NEVER_INLINED, 4 * LARGE),
        add(block_variable("pool", 0, 4), -1, 0), REFERENCE_ADDRESS);
    assert_string_equal(
        bottleneck_of_kernel().cause,
        "'pooled' in other.o stays with its callers: it uses the dynamic shared memory 'pool'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(large_function_that_stays_a_call_is_cut_and_the_rest_are_copied),
        CASE(nothing_is_cut_from_a_small_program),
        CASE(split_by_files_keeps_only_the_calls_that_leave_a_file),
        CASE(obstacle_keeps_only_the_functions_that_come_to_it),
        CASE(recursion_keeps_its_frames_on_a_gpu),
        CASE(argument_is_known_only_while_every_caller_agrees),
        CASE(nothing_is_assumed_where_a_caller_may_be_hidden),
        CASE(function_suits_the_bounds_of_all_its_kernels),
        CASE(kernels_lds_never_overlaps_and_has_no_gaps),
        CASE(lds_that_no_kernel_has_together_overlaps),
        CASE(large_unit_is_explained_by_what_most_of_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
