#include "daemon/pool/resources.h"
#include "tests/unit/support.h"

static const struct resources machine = {64, UINT64_C(256) << 30};

static void set_limit(const char *path, const char *text) {
    assert_int_equal(file_make_directories(arena, path_dirname(arena, path)), 0);
    write_text(path, text);
}

TEST(tightest_limit_of_a_group_and_its_ancestors_holds) {
    set_limit("job/cpu.max", "250000 100000\n");
    set_limit("job/memory.max", "8000000000\n");
    set_limit("job/step/cpu.max", "max 100000\n");
    set_limit("job/step/memory.max", "max\n");
    set_limit("job/step/memory.high", "6000000000\n");
    set_limit("other/memory.max", "1\n");
    struct resources resources = resources_in_cgroups(machine, "0::/job/step\n", ".");
    assert_int_equal(resources.cpus, 3);
    assert_int_equal(resources.memory_bytes, 6000000000);
}

TEST(version_1_limits_hold_even_where_the_group_is_mounted_as_the_root) {
    set_limit("cpu/cpu.cfs_quota_us", "200000\n");
    set_limit("cpu/cpu.cfs_period_us", "100000\n");
    set_limit("memory/slurm/memory.limit_in_bytes", "4000000000\n");
    struct resources resources = resources_in_cgroups(
        machine, "5:cpu,cpuacct:/docker/1\n4:memory:/slurm\n3:cpuset:/\n0::/\n", ".");
    assert_int_equal(resources.cpus, 2);
    assert_int_equal(resources.memory_bytes, 4000000000);
}

TEST(unlimited_groups_leave_the_whole_machine) {
    set_limit("cpu/cpu.cfs_quota_us", "-1\n");
    set_limit("cpu/cpu.cfs_period_us", "100000\n");
    set_limit("memory/memory.limit_in_bytes", "9223372036854771712\n");
    struct resources resources = resources_in_cgroups(machine, "2:cpu:/\n1:memory:/\n", ".");
    assert_memory_equal(&resources, &machine, sizeof machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(tightest_limit_of_a_group_and_its_ancestors_holds),
        CASE(version_1_limits_hold_even_where_the_group_is_mounted_as_the_root),
        CASE(unlimited_groups_leave_the_whole_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
