#include "tests/unit/support.h"

TEST(push_on_a_view_keeps_its_items_and_spares_their_owner) {
    const char *owned[] = {"a", "b", "c"};
    struct words view = {.items = owned, .count = 2};
    VEC_PUSH(arena, view, "pushed");
    assert_words(view, "a|b|pushed");
    assert_string_equal(owned[2], "c");
}

TEST(push_on_an_empty_view_spares_its_owner) {
    const char *owned[] = {"a"};
    struct words view = {.items = owned};
    VEC_PUSH(arena, view, "pushed");
    assert_words(view, "pushed");
    assert_string_equal(owned[0], "a");
}

TEST(buffer_that_starts_as_a_view_keeps_its_bytes) {
    uint8_t owned[] = "abc";
    struct buffer view = {arena, owned, 2};
    assert_string_equal(buffer_text(&view), "ab");
    buffer_append(&view, bytes_of("+"));
    assert_string_equal(buffer_text(&view), "ab+");
    assert_string_equal((const char *)owned, "abc");
}

TEST(vector_keeps_its_items_and_seldom_moves) {
    VEC(size_t) numbers = {0};
    size_t moves = 0;
    for (size_t i = 0; i < 1000; i++) {
        const size_t *before = numbers.items;
        VEC_PUSH(arena, numbers, i);
        moves += numbers.items != before;
    }
    assert_in_range(moves, 1, 10);
    for (size_t i = 0; i < numbers.count; i++)
        assert_int_equal(numbers.items[i], i);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(push_on_a_view_keeps_its_items_and_spares_their_owner),
        CASE(push_on_an_empty_view_spares_its_owner),
        CASE(buffer_that_starts_as_a_view_keeps_its_bytes),
        CASE(vector_keeps_its_items_and_seldom_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
