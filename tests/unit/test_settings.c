#include "lib/config/settings.h"
#include "lib/config/values.h"
#include "tests/unit/support.h"

static int load(const char *text, struct settings *ret_settings) {
    write_text("test.conf", text);
    clearenv();
    setenv("OFFLOAD_LINKD_CONFIG", path_absolute(arena, "test.conf"), true);
    return settings_load(ret_settings, &diag);
}

TEST(sizes_are_read_as_people_type_them) {
    static const struct {
        const char *text;
        uint64_t size; /* 0 if it must be refused */
    } cases[] = {{"4096", 4096},
                 {"10G", 10ULL << 30},
                 {"10 GiB", 10ULL << 30},
                 {"10\u00a0GiB", 10ULL << 30},
                 {"10\u202fGiB", 10ULL << 30},
                 {"10gi", 10ULL << 30},
                 {"10 GB", 10000000000},
                 {"1.5m", 3 << 19},
                 {"7 b", 7},
                 {"", 0},
                 {"G", 0},
                 {"0", 0},
                 {"5", 0},
                 {"-1", 0},
                 {"1,5G", 0},
                 {"1.2.3", 0},
                 {"1e3", 0},
                 {"10 iB", 0},
                 {"10 GiBs", 0},
                 {"99999999T", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t size = 0;
        assert_int_equal(value_parse_size(cases[i].text, &size), cases[i].size != 0);
        assert_int_equal(size, cases[i].size);
    }
}

TEST(file_reads_the_same_however_it_is_saved) {
    static const char *const texts[] = {
        "SPLIT = max\nJOBS = 3\nCACHE_DIR = /a b#c\n",
        "\xef\xbb\xbf# note\r\n\r\n  split=MAX # why\r\n\tJobs\t=\t3 \r\ncache_dir = \"/a b#c\"",
        "SPLIT = 'max'\rJOBS = 3\rCACHE_DIR = /a b#c\r",
        "\u00a0\nSPLIT\u00a0= max\u00a0\nJOBS=\u202f3\nCACHE_DIR =\u00a0/a b#c\u00a0# why",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct settings settings = {0};
        assert_int_equal(load(texts[i], &settings), 0);
        assert_int_equal(settings.split, SPLIT_MAX);
        assert_int_equal(settings.jobs, 3);
        assert_string_equal(settings.cache_dir, "/a b#c");
    }
}

TEST(path_keeps_a_no_break_space_inside_it_or_its_quotes) {
    struct settings settings = {0};
    assert_int_equal(load("CACHE_DIR = /a\u00a0voil\u00e0\nSOCKET = '/s\u00a0'\n", &settings), 0);
    assert_string_equal(settings.cache_dir, "/a\u00a0voil\u00e0");
    assert_string_equal(settings.socket, "/s\u00a0");
}

TEST(mistake_is_named_with_its_line) {
    struct settings settings;
    assert_true(load("JOBS = 2\r\n\r\nJOSB = 2\r\n", &settings) < 0);
    assert_said("test.conf:3: unknown setting 'JOSB'");
    assert_true(load("\nSPLIT = sometimes\n", &settings) < 0);
    assert_said("test.conf:2: SPLIT is 'sometimes', but must be on, off or max");
}

TEST(variable_beats_the_file_and_a_relative_path_starts_at_the_file) {
    struct settings settings = {0};
    assert_int_equal(load("JOBS = 2\nCACHE_DIR = cache\n", &settings), 0);
    setenv("OFFLOAD_LINKD_JOBS", "5", true);
    assert_int_equal(chdir("/"), 0);
    assert_int_equal(settings_load(&settings, &diag), 0);
    assert_int_equal(settings.jobs, 5);
    assert_string_equal(settings.cache_dir,
                        text_format(arena, "%s/cache", path_real(arena, test_folder)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(sizes_are_read_as_people_type_them),
        CASE(file_reads_the_same_however_it_is_saved),
        CASE(path_keeps_a_no_break_space_inside_it_or_its_quotes),
        CASE(mistake_is_named_with_its_line),
        CASE(variable_beats_the_file_and_a_relative_path_starts_at_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
