#include "lib/plan/late.h"
#include "lib/plan/unsplit.h"
#include "tests/unit/support.h"

static struct modules modules;

static const char *triple;
static uint32_t llvm_major;
static struct late_references late;

static void add_module(const char *name, enum input_source source) {
    struct device_input *input = ARENA_NEW(arena, struct device_input, 1);
    *input = (struct device_input){name, .languages = source <= INPUT_MEMBER ? LANGUAGE_HIP : 0,
                                   .is_optional = source != INPUT_OBJECT, .source = source};
    VEC_PUSH(arena, modules,
             (struct module){input, .summary.is_native = source == INPUT_HOST_LIBRARY});
}

static void begin_program(void) {
    modules = (struct modules){0};
    late = (struct late_references){0};
    triple = "amdgcn-amd-amdhsa";
    llvm_major = 22;
    add_module("main.o", INPUT_OBJECT);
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
    struct device_options options = {.codegen = {triple, .runs_in_linker = llvm_major > 19}};
    int r = program_resolve(program_select_modules(arena, modules, late.wanted), &options,
                            ret_program, &diag);
    if (r == 0)
        program_add_findings(arena, ret_program, late.calls, late.unmasked_roots, late.unused);
    return r;
}

static struct program *resolved(void) {
    struct program *program = ARENA_NEW(arena, struct program, 1);
    assert_int_equal(resolve(program), 0);
    return program;
}

static struct words link_order(void) {
    struct words names = {0};
    struct modules linked = resolved()->modules;
    VEC_EACH (module, linked)
        WORDS_ADD(arena, names, module->input->name);
    return names;
}

/* Returns each unit as the names of its roots. */
static struct words planned(enum split_mode split) {
    struct program program = {0};
    assert_int_equal(resolve(&program), 0);
    struct graph graph = graph_build(arena, &program);
    struct plan plan = plan_units(&graph, split, NULL);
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

TEST(addressed_function_has_a_unit_of_its_own) {
    begin_program();
    int callee = (int)add(function("f", BINDING_STRONG, SYMBOL_ESCAPES, 10), -1, 0);
    add_kernel("calls", 10, callee, REFERENCE_CALL);
    add_kernel("takes", 10, callee, REFERENCE_ADDRESS);
    add(function("through", BINDING_STRONG, SYMBOL_KERNEL | SYMBOL_CALLS_INDIRECTLY, 10), -1, 0);
    assert_words(planned(SPLIT_MAX), "calls|f|takes|through");
}

TEST(ties_make_groups_of_their_own) {
    begin_program();
    int print = (int)add(function("printf", BINDING_UNDEFINED, 0, 0), -1, 0);
    int dynamic = (int)add(
        (struct symbol){"tile", SYMBOL_VARIABLE, BINDING_UNDEFINED, .address_space = 3}, -1, 0);
    int callee =
        (int)add(function("f", BINDING_STRONG, SYMBOL_ESCAPES, 10), dynamic, REFERENCE_ADDRESS);
    add_kernel("takes", 10, callee, REFERENCE_ADDRESS);
    add(function("through", BINDING_STRONG, SYMBOL_KERNEL | SYMBOL_CALLS_INDIRECTLY, 10), -1, 0);
    add_kernel("prints", 10, print, REFERENCE_CALL);
    add_kernel("prints_too", 10, print, REFERENCE_CALL);
    assert_words(planned(SPLIT_MAX), "prints prints_too|takes through");
}

TEST(kernels_over_one_large_function_are_not_cut_apart) {
    begin_program();
    int large = (int)add(function("large", BINDING_STRONG, SYMBOL_NEVER_INLINED, 50000), -1, 0);
    for (int i = 0; i < 16; i++)
        add_kernel(text_format(arena, "k%d", i), 300, large, REFERENCE_CALL);
    assert_in_range(planned(SPLIT_ON).count, 1, 2);
}

static size_t count_new(struct words before, struct words after) {
    size_t count = 0;
    VEC_EACH (unit, after)
        count += !words_contain(before, *unit);
    return count;
}

/* Each function has two kernels. That of the number `with_third` has one that sorts before all. */
static struct words tiny_families(int with_third) {
    begin_program();
    for (int i = 0; i < 200; i++) {
        int own = (int)add(
            function(text_format(arena, "f%d", i), BINDING_STRONG, SYMBOL_NEVER_INLINED, 200), -1,
            0);
        add_kernel(text_format(arena, "a%d", i), 10, own, REFERENCE_CALL);
        add_kernel(text_format(arena, "b%d", i), 10, own, REFERENCE_CALL);
        if (i == with_third)
            add_kernel("A", 10, own, REFERENCE_CALL);
    }
    return planned(SPLIT_ON);
}

TEST(tiny_families_share_units_and_are_not_parted) {
    struct words units = tiny_families(-1);
    assert_in_range(units.count, 15, 45);
    for (int i = 0; i < 200; i += 7)
        assert_in_range(count_new(units, tiny_families(i)), 1, 2);
    VEC_EACH (unit, units) {
        struct words kernels = text_split(arena, *unit, " ");
        VEC_EACH (kernel, kernels)
            assert_true(words_contain(kernels, text_format(arena, "a%s", *kernel + 1)) &&
                        words_contain(kernels, text_format(arena, "b%s", *kernel + 1)));
    }
}

/* An edit falls in a unit with odds in proportion to its size. If each kernel decided alone whether
 * to end its unit, that unit would be nearly twice the mean. */
TEST(unit_of_an_edit_is_not_much_larger_than_the_mean) {
    enum { KERNELS = 4000 };
    begin_program();
    for (int i = 0; i < KERNELS; i++)
        add_kernel(text_format(arena, "k%d", i), 216, -1, 0);
    struct words units = planned(SPLIT_ON);
    size_t squares = 0;
    VEC_EACH (unit, units) {
        size_t size = text_split(arena, *unit, " ").count;
        squares += size * size;
    }
    assert_in_range(KERNELS / units.count, 7, 8);
    assert_true(10 * squares / KERNELS < 14 * (size_t)KERNELS / units.count);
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

TEST(adding_or_removing_any_kernel_changes_at_most_two_units) {
    struct words all = units_without(-1);
    assert_in_range(all.count, 5, 60);
    for (int i = 0; i < 100; i++) {
        struct words before = units_without(i);
        assert_in_range(count_new(before, all), 1, 2);
        assert_in_range(count_new(all, before), 0, 2);
    }
}

TEST(members_are_taken_for_a_reference_or_a_kernel) {
    begin_program();
    add_kernel("main", 10, (int)add(function("needed", BINDING_UNDEFINED, 0, 0), -1, 0),
               REFERENCE_CALL);
    add_module("spare.o", INPUT_MEMBER);
    add(function("spare", BINDING_STRONG, 0, 10), -1, 0);
    add_module("kernel.o", INPUT_MEMBER);
    add_kernel("hidden_kernel", 10, -1, 0);
    add_module("needed.o", INPUT_MEMBER);
    add(function("needed", BINDING_STRONG, 0, 10), -1, 0);

    assert_words(link_order(), "main.o|kernel.o|needed.o");
}

TEST(strong_beats_weak_and_two_strong_are_an_error) {
    begin_program();
    add(function("f", BINDING_WEAK, 0, 10), -1, 0);
    add_module("strong.o", INPUT_OBJECT);
    add(function("f", BINDING_STRONG, 0, 10), -1, 0);
    struct program program = {0};
    assert_int_equal(resolve(&program), 0);
    assert_string_equal(program_module_of(&program, program_find_body(&program, "f"))->input->name,
                        "strong.o");

    add_module("again.o", INPUT_OBJECT);
    add(function("f", BINDING_STRONG, 0, 10), -1, 0);
    assert_true(resolve(&program) < 0);
    assert_said("'f', defined in strong.o and in again.o");
}

static int refer_to(const char *name) {
    return (int)add(function(name, BINDING_UNDEFINED, 0, 0), -1, 0);
}

/* main.o needs c, c needs b and then a, and a needs d. */
static struct words order_of_chain(uint32_t major, enum input_source source) {
    static const char *const needs[][3] = {{"a", "d"}, {"b"}, {"c", "b", "a"}, {"d"}};
    begin_program();
    llvm_major = major;
    add_kernel("main", 10, refer_to("c"), REFERENCE_CALL);
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        add_module(needs[i][0], source);
        add(function(needs[i][0], BINDING_STRONG, 0, 10), -1, 0);
        for (size_t j = 1; j < COUNT_OF(*needs) && needs[i][j]; j++)
            refer_to(needs[i][j]);
    }
    return link_order();
}

TEST(members_are_in_the_order_of_the_tool_that_extracts_them) {
    assert_words(order_of_chain(22, INPUT_MEMBER), "main.o|a|b|c|d");
    assert_words(order_of_chain(19, INPUT_MEMBER), "main.o|c|a|b|d");
    assert_words(order_of_chain(22, INPUT_DEVICE_LIBRARY), "main.o|c|b|a|d");
}

TEST(host_member_overrides_unless_a_shared_library_comes_first) {
    for (uint32_t flags = 0; flags <= SYMBOL_SHADOWED; flags += SYMBOL_SHADOWED) {
        begin_program();
        add(function("hook", BINDING_WEAK, 0, 10), -1, 0);
        add_kernel("main", 10, refer_to("needed"), REFERENCE_CALL);
        add_module("libplain.a(one.o)", INPUT_HOST_LIBRARY);
        add(function("needed", BINDING_STRONG, flags, 0), -1, 0);
        add(function("hook", BINDING_STRONG, 0, 0), -1, 0);
        assert_int_equal(program_find_body(resolved(), "hook") == NO_NODE, !flags);
    }
}

/* Returns the unit whose first root has that name. */
static const struct unit *unit_of(const struct program *program, const char *root) {
    struct graph graph = graph_build(arena, program);
    struct plan plan = plan_units(&graph, SPLIT_MAX, NULL);
    struct units units = units_from_plan(&graph, &plan, (struct debug_policy){0});
    VEC_EACH (unit, units)
        if (text_equal(graph_symbol(&graph, unit->roots.items[0])->name, root))
            return unit;
    abort();
}

static bool is_surprise(const char *root, const char *undefined) {
    const struct program *program = resolved();
    return late_check_unit(arena, program, unit_of(program, root), WORDS(undefined), &late);
}

TEST(unit_may_refer_only_to_what_the_plan_gave_it) {
    begin_program();
    struct symbol variable = {"state", SYMBOL_VARIABLE, BINDING_STRONG, .flags = SYMBOL_WRITTEN};
    int shared = (int)add(variable, -1, 0);
    add_kernel("a", 10, shared, REFERENCE_ADDRESS);
    add_kernel("b", 10, shared, REFERENCE_ADDRESS);
    add_kernel("c", 10, -1, 0);
    assert_false(is_surprise("a", "state"));
    assert_false(is_surprise("a", "for_the_linker"));
    assert_null(late.unsplit_reason);
    assert_true(is_surprise("c", "state"));
    assert_non_null(late.unsplit_reason);
}

TEST(late_callee_is_copied_into_only_the_unit_that_calls_it) {
    begin_program();
    add(function("libcall", BINDING_STRONG, SYMBOL_KEPT, 10), -1, 0);
    add_kernel("calls", 10, -1, 0);
    add_kernel("other", 10, -1, 0);
    assert_true(is_surprise("calls", "libcall"));
    assert_null(late.unsplit_reason);
    assert_words(unit_of(resolved(), "calls")->late_callees, "libcall");
    assert_words(unit_of(resolved(), "other")->late_callees, "");
}

TEST(late_call_into_an_object_is_a_surprise_where_registers_depend_on_it) {
    begin_program();
    add_kernel("calls", 10, -1, 0);
    add_module("native.o", INPUT_OBJECT);
    modules.items[1].summary.is_native = true;
    add(function("libcall", BINDING_STRONG, 0, 0), -1, 0);
    triple = "nvptx64-nvidia-cuda";
    assert_false(is_surprise("calls", "libcall"));
    triple = "amdgcn-amd-amdhsa";
    assert_true(is_surprise("calls", "libcall"));
    assert_non_null(late.unsplit_reason);
}

TEST(late_reference_needs_a_new_plan_only_if_its_member_meets_the_program) {
    begin_program();
    add(function("callback", BINDING_STRONG, 0, 10), -1, 0);
    add_module("libgcc.a(divide.o)", INPUT_HOST_LIBRARY);
    add(function("divide", BINDING_STRONG, 0, 0), -1, 0);
    add_module("libplain.a(lock.o)", INPUT_HOST_LIBRARY);
    add(function("lock", BINDING_STRONG, 0, 0), refer_to("callback"), REFERENCE_CALL);
    assert_false(late_check_members(arena, resolved(), modules, WORDS("divide"), &late));
    assert_true(late_check_members(arena, resolved(), modules, WORDS("lock"), &late));
    assert_words(link_order(), "main.o|libplain.a(lock.o)");
    assert_false(late_check_members(arena, resolved(), modules, WORDS("lock"), &late));
}

TEST(reason_for_one_module_names_its_file) {
    begin_program();
    add_module("odd.o", INPUT_OBJECT);
    struct codegen_options options = {.opt_level = 2};
    assert_null(unsplit_reason_of(arena, resolved(), &options));
    modules.items[1].summary.unsplit_reason = "something new";
    assert_string_equal(unsplit_reason_of(arena, resolved(), &options), "odd.o has something new");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(variable_is_private_to_its_one_user_and_apart_from_several),
        CASE(addressed_function_has_a_unit_of_its_own),
        CASE(ties_make_groups_of_their_own),
        CASE(kernels_over_one_large_function_are_not_cut_apart),
        CASE(tiny_families_share_units_and_are_not_parted),
        CASE(unit_of_an_edit_is_not_much_larger_than_the_mean),
        CASE(adding_or_removing_any_kernel_changes_at_most_two_units),
        CASE(members_are_taken_for_a_reference_or_a_kernel),
        CASE(strong_beats_weak_and_two_strong_are_an_error),
        CASE(members_are_in_the_order_of_the_tool_that_extracts_them),
        CASE(host_member_overrides_unless_a_shared_library_comes_first),
        CASE(unit_may_refer_only_to_what_the_plan_gave_it),
        CASE(late_callee_is_copied_into_only_the_unit_that_calls_it),
        CASE(late_call_into_an_object_is_a_surprise_where_registers_depend_on_it),
        CASE(late_reference_needs_a_new_plan_only_if_its_member_meets_the_program),
        CASE(reason_for_one_module_names_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
