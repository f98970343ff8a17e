#include "daemon/cli/explain_views.h"
#include "lib/explain/shorten.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>

static struct words shortened(size_t width, struct words names) {
    return shorten_names(arena, names, width);
}

TEST(name_keeps_what_its_neighbours_lack) {
    assert_words(
        shortened(30, WORDS("void lib::launch<lib::For<app::Axpy<float, 4>, lib::Range<int>>>(int)",
                            "void lib::launch<lib::For<app::Axpy<float, 8>, lib::Range<int>>>(int)",
                            "lib::small(int)")),
        "launch<For<app::Axpy<..., 4>, ...>>(...)|launch<For<app::Axpy<..., 8>, ...>>(...)|"
        "lib::small(int)");
}

TEST(name_on_its_own_keeps_its_functor) {
    assert_words(shortened(30, WORDS("void lib::each<lib::Policy<256, lib::Default>, "
                                     "S::operator<(int)::{lambda(int)#2}>(int, long)")),
                 "each<..., S::operator<(...)::{lambda(...)#2}>(...)");
}

TEST(mangled_name_keeps_the_place_where_it_differs) {
    assert_words(shortened(16, WORDS("_ZN3lib6launchINS_3ForI4AxpyEEEEvT_S1_S2_S3_",
                                     "_ZN3lib6launchINS_3ForI4AxpbEEEEvT_S1_S2_S3_")),
                 "_ZN3...4AxpyEEEEvT_...|_ZN3...4AxpbEEEEvT_...");
}

TEST(any_names_stay_as_distinct_as_they_were) {
    static const char *const pieces[] = {"<",    ">",     "(", ")",        ", ",    " >", "a::",
                                         "b::c", "std::", "x", "operator", "void ", "é",  "->"};
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        struct words names = {0};
        while (names.count < 6) {
            struct buffer name = {.arena = arena};
            if (names.count)
                buffer_printf(&name, "%.*s", (int)next_random(&seed, 40), names.items[0]);
            for (uint32_t count = 1 + next_random(&seed, 12); count > 0; count--)
                buffer_append(&name, bytes_of(pieces[next_random(&seed, COUNT_OF(pieces))]));
            VEC_PUSH(arena, names, buffer_text(&name));
        }
        struct words short_names = shortened(8, names);
        for (size_t i = 0; i < names.count; i++)
            for (size_t j = 0; j < i; j++)
                assert_int_equal(text_equal(short_names.items[i], short_names.items[j]),
                                 text_equal(names.items[i], names.items[j]));
    }
}

TEST(path_keeps_the_folders_that_tell_it_apart) {
    assert_words(shorten_paths(arena, WORDS("/b/one/k.o", "/b/two/k.o", "/b/two/k.o", "k.o",
                                            "../lib/libx.a(m.o)", "")),
                 "one/k.o|two/k.o|two/k.o|k.o|libx.a(m.o)|");
}

static const char *printed(const struct link_record *record, bool as_json) {
    fflush(stdout);
    AUTO_CLOSE int saved = dup(STDOUT_FILENO);
    AUTO_CLOSE int file = open("printed", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (saved < 0 || file < 0)
        return "";
    dup2(file, STDOUT_FILENO);
    if (as_json)
        explain_print_json(arena, record);
    else
        explain_print_text(arena, record, true);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    struct bytes text = {0};
    assert_int_equal(file_read(arena, "printed", &text), 0);
    return bytes_to_text(arena, text);
}

TEST(cause_of_a_tie_is_stored_and_printed_as_text) {
    struct function_record kernels[] = {{"one", .source = {"a\033.o", "a\n.cu", 7}}, {"two"}};
    struct unit_record unit = {FROM_CACHE, .ties = 1 | 2, .kernels = {kernels, 2}};
    struct image_record image = {"triple arch", true, .units = {&unit, 1},
                                 .tie_causes = WORDS("the class \033Shape", NULL)};
    struct link_record written = {"out", .images = {&image, 1}}, record = {0};
    assert_int_equal(
        DECODE(arena, ENCODE(arena, codec_link_record, &written), codec_link_record, &record), 0);

    assert_non_null(strstr(printed(&record, false),
                           "virtual calls: the class \\x1bShape; they call printf, whose formats "
                           "are numbered in each object\n"
                           "    one [a\\x1b.o, a\\x0a.cu:7]\n    two\n"));
    json_auto_t *all = json_loads(printed(&record, true), 0, NULL);
    const char *cause = NULL;
    assert_int_equal(json_unpack(all, "{s[{s{ss!}}]}", "images", "tie_causes", "addresses", &cause),
                     0);
    assert_non_null(strstr(cause, "Shape"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(name_keeps_what_its_neighbours_lack),
        CASE(name_on_its_own_keeps_its_functor),
        CASE(mangled_name_keeps_the_place_where_it_differs),
        CASE(any_names_stay_as_distinct_as_they_were),
        CASE(path_keeps_the_folders_that_tell_it_apart),
        CASE(cause_of_a_tie_is_stored_and_printed_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
