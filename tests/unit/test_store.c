#include "cache/entry.h"
#include "tests/unit/entries.h"

#include <sqlite3.h>

TEST(key_changes_with_everything_that_a_job_reads) {
    struct blob inputs[] = {digest_blob(bytes_of("a")), digest_blob(bytes_of("b"))};
    struct fingerprint fingerprint = {0};
    struct job job = {JOB_COMPILE, bytes_of("p"), {inputs, 2, 2}, TOOL_BIT(TOOL_PTXAS)};
    struct digest last = digest_job_key(&fingerprint, &job);
    for (int change = 0; change < 7; change++) {
        job.kind = change == 0 ? JOB_SLICE : job.kind;
        job.parameters = change == 1 ? bytes_of("q") : job.parameters;
        inputs[1] = change == 2 ? digest_blob(bytes_of("c")) : inputs[1];
        job.inputs.count -= change == 3;
        fingerprint.llvm.bytes[0] ^= change == 4;
        fingerprint.tools[TOOL_PTXAS].bytes[0] ^= change == 5;
        fingerprint.tools[TOOL_NVLINK].bytes[0] ^= change == 6; /* which it does not run */
        struct digest next = digest_job_key(&fingerprint, &job);
        assert_int_equal(digest_equal(&last, &next), change == 6);
        last = next;
    }
}

TEST(entry_with_any_bit_flipped_is_refused) {
    struct job_result original = random_result(1, 200), read = {0};
    struct blob entry = {0};
    assert_int_equal(entry_pack(arena, key(1), &original, &entry), 0);
    assert_int_equal(entry_unpack(arena, key(1), entry, &read), 0);
    assert_words(read.messages, "warning: w");
    assert_int_equal(read.outputs.count + read.files.count, 2);
    VEC_EACH (output, read.outputs)
        assert_true(digest_equal(&output->digest, &original.outputs.items[0].digest));
    assert_true(entry_unpack(arena, key(2), entry, &read) < 0);
    for (size_t bit = 0; bit < entry.bytes.size * 8; bit++) {
        struct bytes damaged = bytes_copy(arena, entry.bytes);
        ((uint8_t *)damaged.data)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_true(entry_unpack(arena, key(1), (struct blob){damaged}, &read) < 0);
    }
}

enum { LOWERED_BLOB_LIMIT = 20 << 20 };

/* An entry past the usual 1 GB would take a minute. */
static int lower_limit(sqlite3 *connection, char **error, const void *api) {
    (void)error, (void)api;
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, LOWERED_BLOB_LIMIT);
    return SQLITE_OK;
}

TEST(entry_past_sqlites_limit_on_a_blob_survives_reopening) {
    assert_int_equal(sqlite3_auto_extension((void (*)(void))lower_limit), SQLITE_OK);
    struct store *store = store_new("cache", 1 << 30);
    save(store, 1, 3 * LOWERED_BLOB_LIMIT);
    assert_true(store_usage(store, arena).bytes > 3 * LOWERED_BLOB_LIMIT);
    store_free(store);
    store = store_new("cache", 1 << 30);
    assert_true(has(store, 1));
    store_free(store);
    sqlite3_reset_auto_extension();
}

TEST(least_recently_used_entries_go_and_the_file_shrinks) {
    enum { LIMIT = 1 << 20 };
    struct store *store = store_new("cache", LIMIT);
    for (int i = 0; i < 30; i++) {
        save(store, i, 100000);
        store_record(store, (struct counters){0}, (struct digests){(struct digest *)key(0), 1, 1});
        assert_in_range(store_usage(store, arena).bytes, 1, LIMIT);
    }
    assert_true(has(store, 0) && has(store, 29) && !has(store, 1));
    save(store, 30, 2 * LIMIT);
    save(store, 31, LIMIT - LIMIT / 64);
    assert_true(has(store, 29) && !has(store, 30) && !has(store, 31));
    store_free(store);
    struct stat status;
    assert_int_equal(stat("cache/cache.sqlite", &status), 0);
    assert_in_range(status.st_size, 1, LIMIT);
}

TEST(two_stores_share_entries_and_add_up_counters) {
    struct store *one = store_new("cache", 1 << 20), *other = store_new("cache", 1 << 20);
    struct counter counter = {"links.total", 2};
    save(one, 1, 10);
    assert_true(has(other, 1));
    store_record(one, (struct counters){&counter, 1, 1}, (struct digests){0});
    store_record(other, (struct counters){&counter, 1, 1}, (struct digests){0});
    struct counters counters = store_usage(one, arena).counters;
    assert_int_equal(counters.count, 1);
    VEC_EACH (read, counters)
        assert_int_equal(read->value, 4);
    store_free(one);
    store_free(other);
}

TEST(damaged_or_deleted_store_is_replaced) {
    assert_int_equal(file_make_directories(arena, "cache"), 0);
    write_text("cache/cache.sqlite",
               "This is not a database, though it is long enough to be taken for one.");
    struct store *store = store_new("cache", 1 << 20);
    assert_false(has(store, 1));
    assert_true(store_faults(store, 0, &diag) > 0);
    save(store, 1, 10);
    assert_true(has(store, 1));

    file_remove_tree("cache");
    assert_false(has(store, 1));
    save(store, 2, 10);
    assert_true(has(store, 2));
    store_free(store);
}

TEST(store_of_a_later_release_is_left_alone) {
    sqlite3 *database;
    struct bytes before = {0}, after = {0};
    assert_int_equal(file_make_directories(arena, "cache"), 0);
    assert_int_equal(sqlite3_open("cache/cache.sqlite", &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database,
                                  "PRAGMA user_version = 2; PRAGMA application_id = 0x4f4c4b02",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(database);
    assert_int_equal(file_read(arena, "cache/cache.sqlite", &before), 0);

    struct store *store = store_new("cache", 1 << 20);
    save(store, 1, 10);
    store_faults(store, 0, &diag);
    store_free(store);
    assert_said("later release");
    assert_int_equal(file_read(arena, "cache/cache.sqlite", &after), 0);
    assert_true(bytes_equal(before, after));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(key_changes_with_everything_that_a_job_reads),
        CASE(entry_with_any_bit_flipped_is_refused),
        CASE(entry_past_sqlites_limit_on_a_blob_survives_reopening),
        CASE(least_recently_used_entries_go_and_the_file_shrinks),
        CASE(two_stores_share_entries_and_add_up_counters),
        CASE(damaged_or_deleted_store_is_replaced),
        CASE(store_of_a_later_release_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
