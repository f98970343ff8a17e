#include "lib/plan/plan.h"
#include "tests/unit/support.h"

static struct modules modules;

static void add_module(const char *name, bool is_optional) {
    struct device_input *input = ARENA_NEW(arena, struct device_input, 1);
    *input = (struct device_input){name, .languages = LANGUAGE_HIP, .is_optional = is_optional};
    VEC_PUSH(arena, modules, (struct module){.input = input});
}

static void begin_program(void) {
    modules = (struct modules){0};
    add_module("main.o", false);
}

/* Adds to the last module a hidden symbol, which may refer to the one of that index. */
static uint32_t add(struct symbol symbol, int referred, enum reference_kind kind) {
    struct summary *summary = &modules.items[modules.count - 1].summary;
    symbol.visibility = VISIBILITY_HIDDEN;
    if (referred >= 0)
        VEC_PUSH(arena, symbol.references, (struct reference){(uint32_t)referred, kind});
    VEC_PUSH(arena, summary->symbols, symbol);
    return (uint32_t)summary->symbols.count - 1;
}

static struct symbol function(const char *name, enum binding binding, uint32_t flags,
                              uint32_t size) {
    return (struct symbol){name, SYMBOL_FUNCTION, binding, .flags = flags, .size = size};
}

static uint32_t add_kernel(const char *name, uint32_t size, int referred,
                           enum reference_kind kind) {
    return add(function(name, BINDING_STRONG, SYMBOL_KERNEL, size), referred, kind);
}

static int resolve(struct program *ret_program) {
    struct device_options options = {.codegen.triple = "amdgcn-amd-amdhsa"};
    return program_resolve(program_select_modules(arena, modules, (struct words){0}), &options,
                           llvm_version_find(22), ret_program, &diag);
}

/* Returns each unit as the names of its roots. */
static struct words planned(enum split_mode split) {
    struct program program = {0};
    assert_int_equal(resolve(&program), 0);
    struct graph graph = graph_build(arena, &program);
    struct plan plan = plan_units(&graph, split);
    struct words units = {0};
    VEC_EACH (unit, plan.units) {
        struct words names = {0};
        VEC_EACH (root, unit->roots)
            WORDS_ADD(arena, names, graph_symbol(&graph, *root)->name);
        VEC_SORT(names, words_compare);
        WORDS_ADD(arena, units, words_join(arena, names, " "));
    }
    VEC_SORT(units, words_compare);
    return units;
}

TEST(variable_is_private_to_its_one_user_and_apart_from_several) {
    begin_program();
    struct symbol variable = {"one", SYMBOL_VARIABLE, BINDING_LOCAL, .flags = SYMBOL_WRITTEN,
                              .size = 4};
    int one = (int)add(variable, -1, 0);
    variable.name = "shared";
    int shared = (int)add(variable, -1, 0);
    add_kernel("a", 10, one, REFERENCE_ADDRESS);
    add_kernel("b", 10, shared, REFERENCE_ADDRESS);
    add_kernel("c", 10, shared, REFERENCE_ADDRESS);
    assert_words(planned(SPLIT_MAX), "a|b|c|shared");
}

TEST(users_of_function_addresses_stay_together) {
    begin_program();
    int callee = (int)add(function("f", BINDING_STRONG, SYMBOL_ESCAPES, 10), -1, 0);
    add_kernel("calls", 10, callee, REFERENCE_CALL);
    add_kernel("takes", 10, callee, REFERENCE_ADDRESS);
    add(function("through", BINDING_STRONG, SYMBOL_KERNEL | SYMBOL_CALLS_INDIRECTLY, 10), -1, 0);
    assert_words(planned(SPLIT_MAX), "calls|takes through");
}

TEST(kernels_over_one_large_function_are_not_cut_apart) {
    begin_program();
    int large = (int)add(function("large", BINDING_STRONG, SYMBOL_NEVER_INLINED, 50000), -1, 0);
    for (int i = 0; i < 16; i++)
        add_kernel(text_format(arena, "k%d", i), 300, large, REFERENCE_CALL);
    assert_in_range(planned(SPLIT_ON).count, 1, 2);
}

static struct words units_without(int left_out) {
    begin_program();
    uint64_t seed = 3;
    for (int i = 0; i < 100; i++) {
        uint32_t size = 20 + next_random(&seed, 400);
        if (i != left_out)
            add_kernel(text_format(arena, "k%d", i), size, -1, 0);
    }
    return planned(SPLIT_ON);
}

TEST(adding_any_kernel_changes_at_most_two_units) {
    struct words all = units_without(-1);
    assert_in_range(all.count, 5, 60);
    for (int i = 0; i < 100; i++) {
        struct words before = units_without(i);
        size_t changed = 0;
        VEC_EACH (unit, all)
            changed += !words_contain(before, *unit);
        assert_in_range(changed, 1, 2);
    }
}

TEST(members_are_taken_for_a_reference_or_a_kernel) {
    begin_program();
    add_kernel("main", 10, (int)add(function("needed", BINDING_UNDEFINED, 0, 0), -1, 0),
               REFERENCE_CALL);
    add_module("spare.o", true);
    add(function("spare", BINDING_STRONG, 0, 10), -1, 0);
    add_module("kernel.o", true);
    add_kernel("hidden_kernel", 10, -1, 0);
    add_module("needed.o", true);
    add(function("needed", BINDING_STRONG, 0, 10), -1, 0);

    struct modules selected = program_select_modules(arena, modules, (struct words){0});
    struct words names = {0};
    VEC_EACH (module, selected)
        WORDS_ADD(arena, names, module->input->name);
    assert_words(names, "main.o|kernel.o|needed.o");
}

TEST(strong_beats_weak_and_two_strong_are_an_error) {
    begin_program();
    add(function("f", BINDING_WEAK, 0, 10), -1, 0);
    add_module("strong.o", false);
    add(function("f", BINDING_STRONG, 0, 10), -1, 0);
    struct program program = {0};
    assert_int_equal(resolve(&program), 0);
    assert_string_equal(program_module_of(&program, program_find_body(&program, "f"))->input->name,
                        "strong.o");

    add_module("again.o", false);
    add(function("f", BINDING_STRONG, 0, 10), -1, 0);
    assert_true(resolve(&program) < 0);
    assert_said("'f', defined in strong.o and in again.o");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(variable_is_private_to_its_one_user_and_apart_from_several),
        CASE(users_of_function_addresses_stay_together),
        CASE(kernels_over_one_large_function_are_not_cut_apart),
        CASE(adding_any_kernel_changes_at_most_two_units),
        CASE(members_are_taken_for_a_reference_or_a_kernel),
        CASE(strong_beats_weak_and_two_strong_are_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
