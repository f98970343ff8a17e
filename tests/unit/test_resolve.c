/* Which archive members a link takes, in which order, and which definitions prevail. */
#include "tests/unit/programs.h"

TEST(members_are_taken_for_a_reference_or_a_kernel) {
    begin_program();
    add_kernel("main", 10, add(function("needed", BINDING_UNDEFINED, 0, 0), -1, 0), REFERENCE_CALL);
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

TEST(only_definitions_that_prevail_become_nodes) {
    begin_program();
    add(function("f", BINDING_WEAK, 0, 10), refer_to("nowhere"), REFERENCE_CALL);
    add_module("other.o", INPUT_OBJECT);
    add(function("f", BINDING_WEAK, 0, 10), -1, 0);
    const struct program *program = resolved();
    assert_int_equal(program->nodes.count, 1);
    assert_true(program->nodes.items[0].is_multiply_defined);
    assert_int_equal(program->modules.items[1].nodes[0], program_find_body(program, "f"));
    assert_false(program_takes_from(program, &program->modules.items[1], 0));
    assert_string_equal(program_imports(arena, program).items[0].symbol, "nowhere");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(members_are_taken_for_a_reference_or_a_kernel),
        CASE(strong_beats_weak_and_two_strong_are_an_error),
        CASE(members_are_in_the_order_of_the_tool_that_extracts_them),
        CASE(host_member_overrides_unless_a_shared_library_comes_first),
        CASE(only_definitions_that_prevail_become_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
