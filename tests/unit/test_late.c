/* What the objects of a plan teach the next one. */
#include "lib/plan/late.h"
#include "tests/unit/programs.h"

/* Returns the unit whose first root has that name. */
static struct unit *unit_of(const struct plan *plan, const char *root) {
    struct units units = units_from_plan(arena, plan, (struct debug_policy){0});
    VEC_EACH (unit, units)
        if (text_equal(program_symbol(plan->placement.program, unit->roots.items[0])->name, root))
            return unit;
    abort();
}

/* Returns the kinds of the findings that such a report on that root's unit leads to. */
static const char *findings_from(const char *root, struct unit_report report) {
    static const char *const kinds[] = {[FINDING_WANTED_NAME] = "wanted",
                                        [FINDING_LATE_CALL] = "call",
                                        [FINDING_UNUSED_VARIABLE] = "unused",
                                        [FINDING_POINTERS_TOGETHER] = "together",
                                        [FINDING_ONE_MODULE] = "whole"};
    const struct plan *plan = plan_of(SPLIT_MAX);
    size_t known = findings.count;
    late_check(
        &(struct compiled_plan){
            plan->placement.program, modules, plan, {unit_of(plan, root), 1}, &report},
        &findings);
    struct words found = {0};
    for (size_t i = known; i < findings.count; i++)
        WORDS_ADD(arena, found, kinds[findings.items[i].kind]);
    return words_join(arena, found, " ");
}

static const char *findings_if_undefined(const char *root, const char *name) {
    return findings_from(root, (struct unit_report){.undefined = WORDS(name)});
}

TEST(unit_may_refer_only_to_what_the_plan_gave_it) {
    begin_program();
    struct symbol variable = {"state", SYMBOL_VARIABLE, BINDING_STRONG, .flags = SYMBOL_WRITTEN};
    int shared = add(variable, -1, 0);
    add_kernel("a", 10, shared, REFERENCE_ADDRESS);
    add_kernel("b", 10, shared, REFERENCE_ADDRESS);
    add_kernel("c", 10, -1, 0);
    assert_string_equal(findings_if_undefined("a", "state"), "");
    assert_string_equal(findings_if_undefined("a", "for_the_linker"), "");
    assert_string_equal(findings_if_undefined("c", "state"), "whole");
}

TEST(late_callee_is_copied_into_only_the_unit_that_calls_it) {
    begin_program();
    add(function("libcall", BINDING_STRONG, SYMBOL_KEPT, 10), -1, 0);
    add_kernel("calls", 10, -1, 0);
    add_kernel("other", 10, -1, 0);
    assert_string_equal(findings_if_undefined("calls", "libcall"), "call");
    assert_words(unit_of(plan_of(SPLIT_MAX), "calls")->parameters.late_callees, "libcall");
    assert_words(unit_of(plan_of(SPLIT_MAX), "other")->parameters.late_callees, "");
}

TEST(late_call_into_an_object_is_a_surprise_where_registers_depend_on_it) {
    begin_program();
    add_kernel("calls", 10, -1, 0);
    add_module("native.o", INPUT_OBJECT);
    modules.items[1].summary.is_native = true;
    add(function("libcall", BINDING_STRONG, 0, 0), -1, 0);
    triple = NVPTX;
    assert_string_equal(findings_if_undefined("calls", "libcall"), "");
    triple = AMDGPU;
    assert_string_equal(findings_if_undefined("calls", "libcall"), "whole");
}

TEST(late_reference_needs_a_new_plan_only_if_its_member_meets_the_program) {
    begin_program();
    add_kernel("k", 10, -1, 0);
    add(function("callback", BINDING_STRONG, 0, 10), -1, 0);
    add_module("libgcc.a(divide.o)", INPUT_HOST_LIBRARY);
    add(function("divide", BINDING_STRONG, 0, 0), -1, 0);
    add_module("libplain.a(lock.o)", INPUT_HOST_LIBRARY);
    add(function("lock", BINDING_STRONG, 0, 0), refer_to("callback"), REFERENCE_CALL);
    assert_string_equal(findings_if_undefined("k", "divide"), "");
    assert_string_equal(findings_if_undefined("k", "lock"), "wanted");
    assert_words(link_order(), "main.o|libplain.a(lock.o)");
    assert_null(strstr(findings_if_undefined("k", "lock"), "wanted"));
}

TEST(resolved_pointer_gets_one_copy_and_needs_a_unit_that_expected_it) {
    begin_program();
    int target = add(function("f", BINDING_STRONG, SYMBOL_ESCAPES, 10), -1, 0);
    add_kernel("takes", 10, target, REFERENCE_ADDRESS);
    add(function("through", BINDING_STRONG, SYMBOL_KERNEL | SYMBOL_CALLS_INDIRECTLY, 10), -1, 0);
    struct unit_report report = {.direct_callees = WORDS("f")};
    assert_string_equal(findings_from("through", report), "call");
    assert_words(unit_of(plan_of(SPLIT_MAX), "through")->parameters.calls.copies, "f");
    assert_string_equal(findings_from("through", report), "");
    assert_string_equal(findings_from("takes", report), "together");
}

TEST(unit_that_cannot_be_masked_keeps_its_real_values_alone) {
    begin_program();
    modules.items[0].summary.has_debug_info = true;
    add_kernel("a", 10, -1, 0);
    add_kernel("b", 10, -1, 0);
    findings_add(&findings, (struct finding){FINDING_CANNOT_MASK, "macros",
                                             modules.items[0].summary.symbols.items});
    assert_false(unit_of(plan_of(SPLIT_MAX), "a")->parameters.is_masked);
    assert_true(unit_of(plan_of(SPLIT_MAX), "b")->parameters.is_masked);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(unit_may_refer_only_to_what_the_plan_gave_it),
        CASE(late_callee_is_copied_into_only_the_unit_that_calls_it),
        CASE(late_call_into_an_object_is_a_surprise_where_registers_depend_on_it),
        CASE(late_reference_needs_a_new_plan_only_if_its_member_meets_the_program),
        CASE(resolved_pointer_gets_one_copy_and_needs_a_unit_that_expected_it),
        CASE(unit_that_cannot_be_masked_keeps_its_real_values_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
