/* Which functions the planner expects to stay out of line. */
#include "tests/unit/programs.h"

/* Two kernels call `step`, which is the only caller of `flux`. All are in files of their own. */
static void add_step_and_flux(uint32_t step_flags, uint32_t size, int kernels) {
    begin_program();
    int step = refer_to("step");
    for (int i = 0; i < kernels; i++)
        add_kernel(text_format(arena, "k%d", i), 10, step, REFERENCE_CALL);
    add_module("step.o", INPUT_OBJECT);
    add(function("step", BINDING_STRONG, step_flags, size), refer_to("flux"), REFERENCE_CALL);
    add_module("flux.o", INPUT_OBJECT);
    add(function("flux", BINDING_STRONG, 0, size), -1, 0);
}

static const char *forecast_of(const char *name) {
    const struct program *program = resolved();
    struct inlining inlining = inlining_foresee(
        arena, program, &graph_of(program)->direct)[program_find_body(program, name)];
    return text_format(arena, "%u, %s%s", inlining.size,
                       inlining.is_out_of_line ? "called" : "inlined",
                       inlining.needs_second_caller ? ", second caller" : "");
}

TEST(function_is_as_large_as_all_that_is_inlined_into_it) {
    add_step_and_flux(0, 300, 2);
    assert_string_equal(forecast_of("flux"), "300, inlined");
    assert_string_equal(forecast_of("step"), "600, called, second caller");
    assert_string_equal(forecast_of("k0"), "10, inlined");
}

TEST(function_of_any_size_is_inlined_into_its_only_caller) {
    add_step_and_flux(0, 30000, 1);
    assert_string_equal(forecast_of("step"), "60000, inlined");
    assert_string_equal(forecast_of("k0"), "60010, inlined");
}

TEST(second_caller_comes_well_before_the_limit) {
    add_step_and_flux(0, 20, 2);
    assert_string_equal(forecast_of("step"), "40, inlined");
    add_step_and_flux(0, 150, 2);
    assert_string_equal(forecast_of("step"), "300, inlined, second caller");
}

TEST(cpu_inlines_less) {
    add_step_and_flux(0, 150, 2);
    triple = "x86_64-pc-linux-gnu";
    assert_string_equal(forecast_of("step"), "300, called, second caller");
}

TEST(attributes_outweigh_size) {
    add_step_and_flux(SYMBOL_NEVER_INLINED, 1, 1);
    assert_string_equal(forecast_of("step"), "2, called");
    add_step_and_flux(SYMBOL_ALWAYS_INLINED, 3000, 2);
    assert_string_equal(forecast_of("step"), "6000, inlined");
}

TEST(export_or_escaping_address_counts_as_a_caller) {
    add_step_and_flux(SYMBOL_KEPT, 300, 1);
    assert_string_equal(forecast_of("step"), "600, called, second caller");
    add_step_and_flux(SYMBOL_ESCAPES, 300, 1);
    assert_string_equal(forecast_of("step"), "600, called, second caller");
}

TEST(compiler_has_already_declined_to_inline_within_a_file) {
    begin_program();
    int step = add(function("step", BINDING_STRONG, 0, 300), -1, 0);
    add_kernel("a", 10, step, REFERENCE_CALL);
    add_kernel("b", 10, step, REFERENCE_CALL);
    assert_string_equal(forecast_of("step"), "300, called, second caller");
}

TEST(recursion_stays_out_of_line_where_it_is_entered) {
    begin_program();
    int odd = add(function("odd", BINDING_STRONG, 0, 5), -1, 0);
    int even = add(function("even", BINDING_STRONG, 0, 5), odd, REFERENCE_CALL);
    refer(odd, even, REFERENCE_CALL);
    add_kernel("k", 10, even, REFERENCE_CALL);
    assert_string_equal(forecast_of("even"), "10, called");
    assert_string_equal(forecast_of("odd"), "5, inlined");
}

TEST(user_of_the_openmp_runtime_gets_no_second_caller) {
    add_step_and_flux(0, 300, 2);
    refer(0, refer_to("__kmpc_target_init"), REFERENCE_CALL);
    add_module("runtime.o", INPUT_OBJECT);
    add(function("__kmpc_target_init", BINDING_STRONG, 0, 9000), -1, 0);
    assert_string_equal(forecast_of("step"), "600, called");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(function_is_as_large_as_all_that_is_inlined_into_it),
        CASE(function_of_any_size_is_inlined_into_its_only_caller),
        CASE(second_caller_comes_well_before_the_limit),
        CASE(cpu_inlines_less),
        CASE(attributes_outweigh_size),
        CASE(export_or_escaping_address_counts_as_a_caller),
        CASE(compiler_has_already_declined_to_inline_within_a_file),
        CASE(recursion_stays_out_of_line_where_it_is_entered),
        CASE(user_of_the_openmp_runtime_gets_no_second_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
