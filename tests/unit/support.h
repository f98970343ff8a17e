/* What the unit tests share: cmocka, an arena, and an empty folder to work in. */
#pragma once

#include "lib/base/diag.h"
#include "lib/base/file.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static struct arena test_arena;
static struct arena *const arena = &test_arena;
static struct diag diag;
static char *test_folder;

static inline int enter_test(void **state) {
    (void)state;
    diag = (struct diag){.arena = arena};
    test_folder = mkdtemp(text_format(arena, "/tmp/offload-linkd-test-XXXXXX"));
    return test_folder ? chdir(test_folder) : -1;
}

static inline int leave_test(void **state) {
    (void)state;
    file_remove_tree(test_folder);
    arena_clear(arena);
    return 0;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_setup_teardown(name, enter_test, leave_test)

#define assert_words(words, expected) assert_string_equal(words_join(arena, words, "|"), expected)
#define assert_said(text) assert_non_null(strstr(words_join(arena, diag.messages, "\n"), text))

static inline void write_text(const char *path, const char *text) {
    assert_int_equal(file_write(path, bytes_of(text)), 0);
}

/* The same sequence for the same seed, everywhere. */
static inline uint32_t next_random(uint64_t *seed, uint32_t limit) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(*seed >> 33) % limit;
}
