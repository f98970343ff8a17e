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
    assert_said("test.conf:2: SPLIT is 'sometimes', but must be on, off, max or files");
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

TEST(aws_variables_fill_in_only_for_s3) {
    struct settings settings = {0};
    assert_int_equal(
        load("REMOTE = S3://b/p \r\nTRUSTED_KEYS = k\r\nS3_REGION = 'ours'", &settings), 0);
    assert_false(settings.environment_shapes_daemon);
    setenv("AWS_REGION", "theirs", true);
    setenv("AWS_ENDPOINT_URL", "http://all", true);
    setenv("AWS_ENDPOINT_URL_S3", "HTTP://storage\n", true);
    setenv("AWS_ACCESS_KEY_ID", "ID", true);
    setenv("AWS_SECRET_ACCESS_KEY", "hidden", true);
    assert_int_equal(settings_load(&settings, &diag), 0);
    assert_words(WORDS(settings.remote, settings.s3_region, settings.s3_endpoint),
                 "s3://b/p|ours|http://storage");
    assert_true(settings.environment_shapes_daemon);
    assert_true(
        words_contain(settings_daemon_environment(arena, &settings), "AWS_ACCESS_KEY_ID=ID"));
    assert_words(settings_daemon_secrets(arena, &settings), "AWS_SECRET_ACCESS_KEY=hidden");

    setenv("OFFLOAD_LINKD_REMOTE", "redis://host", true);
    assert_int_equal(settings_load(&settings, &diag), 0);
    assert_null(settings.s3_endpoint);
    assert_words(settings_daemon_secrets(arena, &settings), "");
}

TEST(mistaken_s3_settings_say_what_they_must_be) {
    static const char *const rows[][2] = {
        {"REMOTE = s3://", "s3://BUCKET/PREFIX"},
        {"REMOTE = s3://host:9000/b", "goes in S3_ENDPOINT"},
        {"REMOTE = s3://b/x/../y", "no . or .."},
        {"REMOTE = s3://id:secret@b", "no password"},
        {"S3_ENDPOINT = host:9000", "S3_ENDPOINT must start with http"},
        {"S3_ENDPOINT = http://", "name a host"},
        {"S3_ENDPOINT = http://id:secret@host", "no password"},
        {"S3_REGION = a:b", "such as eu-west-1"},
        {"S3_REGION = host/", "such as eu-west-1"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct settings settings;
        diag.messages.count = 0;
        assert_true(load(rows[i][0], &settings) < 0);
        assert_said(rows[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(sizes_are_read_as_people_type_them),
        CASE(file_reads_the_same_however_it_is_saved),
        CASE(path_keeps_a_no_break_space_inside_it_or_its_quotes),
        CASE(mistake_is_named_with_its_line),
        CASE(aws_variables_fill_in_only_for_s3),
        CASE(mistaken_s3_settings_say_what_they_must_be),
        CASE(variable_beats_the_file_and_a_relative_path_starts_at_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
