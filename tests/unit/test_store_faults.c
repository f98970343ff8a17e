#include "tests/unit/entries.h"

#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>

enum { LIMIT = 200000, ENTRY_SIZE = 9000, ENTRIES = 6, KILLED_ENTRIES = 30 };

static struct store *open_store(void) {
    return store_new("cache", LIMIT);
}

static void use(struct store *store, int number) {
    struct counter counter = {"links.total", 1};
    save(store, number, ENTRY_SIZE);
    store_record(store, (struct counters){&counter, 1, 1},
                 (struct digests){(struct digest *)key(number), 1, 1});
    store_remember_file(store, "tool", "identity", key(0));
}

static void check_contents(struct store *store, int count) {
    for (int i = 0; i < count; i++)
        has(store, i);
    struct digest digest;
    if (store_recall_file(store, "tool", "identity", &digest))
        assert_true(digest_equal(&digest, key(0)));
}

static bool works(struct store *store) {
    uint64_t faults = store_faults(store, UINT64_MAX, NULL);
    for (int i = 0; i <= ENTRIES; i++)
        use(store, i);
    bool has_all = true;
    for (int i = 0; i <= ENTRIES; i++)
        has_all &= has(store, i);
    return has_all && store_faults(store, UINT64_MAX, NULL) == faults;
}

/* Any use may be the one that finds the damage, and it is lost with the old file. */
static void check_healing(struct store *store) {
    if (!works(store))
        assert_true(works(store));
}

/* Closing a descriptor would drop this process's locks on the file, so a child does it. */
static void flip(const char *path, uint64_t seed, uint32_t within, int count) {
    pid_t child = fork();
    if (child == 0) {
        int fd = open(path, O_RDWR);
        if (fd < 0)
            _exit(1);
        uint32_t size = (uint32_t)lseek(fd, 0, SEEK_END);
        for (int i = 0; i < count; i++) {
            off_t at = next_random(&seed, within && within < size ? within : size);
            uint8_t byte = 0;
            if (pread(fd, &byte, 1, at) != 1 ||
                pwrite(fd, &(uint8_t){(uint8_t)(byte ^ 1 << next_random(&seed, 8))}, 1, at) != 1)
                _exit(1);
        }
        _exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void damage_and_heal(const char *path, uint64_t seed, uint32_t within, bool while_open) {
    struct store *store = open_store();
    for (int i = 0; i < ENTRIES; i++) {
        use(store, i);
        if (i == ENTRIES / 2)
            store_tidy(store);
    }
    if (!while_open) {
        store_free(store);
        store = open_store();
    }
    flip(path, seed, within, 1 + (int)(seed % 3) * 10);
    check_contents(store, ENTRIES);
    check_healing(store);
    store_free(store);
    file_remove_tree("cache");
}

TEST(store_heals_after_flips_in_its_header_schema_or_pages) {
    static const uint32_t regions[] = {100, 4096, 8 * 4096, 0};
    for (uint64_t seed = 0; seed < 400; seed++)
        damage_and_heal("cache/cache.sqlite", seed, regions[seed % COUNT_OF(regions)], false);
}

TEST(store_heals_after_flips_in_any_of_its_files_while_it_is_open) {
    static const char *const paths[] = {"cache/cache.sqlite", "cache/cache.sqlite-wal",
                                        "cache/cache.sqlite-shm"};
    for (uint64_t seed = 0; seed < 180; seed++)
        damage_and_heal(paths[seed / 60], seed, seed % 2 ? 256 : 0, true);
}

TEST(store_heals_after_any_of_its_files_is_deleted_while_it_is_open) {
    static const char *const paths[] = {"cache/cache.sqlite", "cache/cache.sqlite-wal",
                                        "cache/cache.sqlite-shm", "cache"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct store *store = open_store();
        use(store, 0);
        assert_true(has(store, 0));
        file_remove_tree(paths[i]);
        check_contents(store, ENTRIES);
        check_healing(store);
        store_free(store);
        file_remove_tree("cache");
    }
}

static int writes_left;

static ssize_t write_or_die(int fd, const void *data, size_t size, off_t at) {
    ssize_t written = pwrite(fd, data, writes_left ? size : size / 2, at);
    if (writes_left-- == 0)
        raise(SIGKILL);
    return written;
}

/* It creates the store, saves, evicts and checkpoints. Returns false if it got to the end. */
static bool die_at_write(int number) {
    pid_t child = fork();
    if (child == 0) {
        sqlite3_vfs *system = sqlite3_vfs_find(NULL);
        writes_left = number;
        system->xSetSystemCall(system, "pwrite64", (sqlite3_syscall_ptr)write_or_die);
        struct store *store = open_store();
        for (int i = 0; i < KILLED_ENTRIES; i++)
            use(store, i);
        store_free(store);
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status);
}

TEST(store_opens_whole_after_a_kill_in_the_middle_of_any_write) {
    int kills = 0;
    for (int number = 0; die_at_write(number); number += number < 60 ? 1 : 7, kills++) {
        struct store *store = open_store();
        check_contents(store, KILLED_ENTRIES);
        check_healing(store);
        store_faults(store, 0, &diag);
        assert_words(diag.messages, "");
        store_free(store);
        file_remove_tree("cache");
    }
    assert_true(kills > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(store_heals_after_flips_in_its_header_schema_or_pages),
        CASE(store_heals_after_flips_in_any_of_its_files_while_it_is_open),
        CASE(store_heals_after_any_of_its_files_is_deleted_while_it_is_open),
        CASE(store_opens_whole_after_a_kill_in_the_middle_of_any_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
