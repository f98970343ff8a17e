"""What we link gives right results when it runs, in the emulator."""

import re

import pytest

from harness import emulator
from support import run_cases


def assert_is_right_however_split(ours, program, case):
    for split in ["max", "on"]:
        link = ours.link(program, SPLIT=split)
        assert link.units["compiled"] > 1 or split == "on"
        assert run_cases.execute(link) == run_cases.expected(case), f"with SPLIT={split}"


@pytest.mark.parametrize("case", run_cases.HIP_CASES)
def test_hip_program_prints_what_its_cpu_build_does(build, ours, llvm, case):
    assert_is_right_however_split(ours, run_cases.build_case(build, case, llvm), case)


@pytest.mark.parametrize("case", run_cases.OPENMP_CASES)
def test_openmp_program_prints_what_its_cpu_build_does(build, ours, case):
    assert_is_right_however_split(ours, run_cases.build_case(build, case), case)


@pytest.mark.parametrize("case, llvm, gpu, flags", [
    ("hip/lds", 19, "gfx1100", ["-O1"]),
    ("hip/lds", 22, "gfx942", ["-O0"]),
    ("hip/table", 22, "gfx1100", ["-g"]),
    ("hip/virtual", 19, "gfx942", ["-mcode-object-version=4"]),
    ("openmp/shared-helper", 19, "gfx1100", []),
])
def test_other_gpus_and_flags(build, ours, case, llvm, gpu, flags):
    link = ours.link(run_cases.build_case(build, case, llvm, gpu, flags), SPLIT="max")
    assert run_cases.execute(link) == run_cases.expected(case)


def test_program_is_one_module_if_a_guard_would_keep_threads_from_their_own_locals(build, ours):
    helper = run_cases.case_sources("openmp/shared-helper")["b.cpp"]
    program = build(emulator.openmp("gfx90a").with_flags("-O2"), run_cases.with_common_header(
        "openmp", {"b.cpp": helper, "a.cpp": """\
#include "common.h"
#pragma omp declare target
void put(u32 *at, u32 value, bool keeps = false);
u32 both(u32 *seen, u32 n);
#pragma omp end declare target
int main() {
    u32 got[4] = {}, other[4], seen, n = 7;
#pragma omp target map(got) map(from : seen)
    {
        u32 copy = both(&seen, n);
#pragma omp parallel for num_threads(4) firstprivate(copy)
        for (u32 i = 0; i < 4; i++)
            got[i] = copy;
    }
#pragma omp target parallel for map(from : other) num_threads(4)
    for (u32 i = 0; i < 4; i++)
        put(&other[i], i);
    printf("%u %u %u", got[0], got[3], seen);
}""", "c.cpp": """\
#include "common.h"
#pragma omp declare target
void put(u32 *at, u32 value, bool keeps = false);
u32 both(u32 *seen, u32 n) {
    u32 mine[4];
    put(&mine[n % 4], n);
    put(seen, n + 1);
    return mine[n % 4];
}
#pragma omp end declare target"""}))
    link = ours.link(program, check=False, SPLIT="max")
    assert link.links["retried_unsplit"] == 1
    assert run_cases.execute(link) == "7 7 8"
    assert "let only one thread store" in " ".join(ours.daemon.command("explain").split())


def ptx_of_units(build, ours, case):
    """Nothing here can run NVIDIA's code, so these tests read it."""
    program = build.for_target("openmp-sm_80-19", run_cases.case_sources(case))
    link = ours.link(program, "-Wl,--save-temps", SPLIT="max")
    return [path.read_text() for path in link.output.parent.glob("*.unit*.s")]


def test_nvidia_threads_all_load_a_variable_before_the_first_stores_it(build, ours):
    [ptx] = (text for text in ptx_of_units(build, ours, "openmp/spmd-race")
             if re.search(r"\.entry \w*generic", text))
    load, store = (re.search(rf"{access}\.global.*\[serial\]", ptx).start()
                   for access in ["ld", "st"])
    assert "bar.sync" in ptx[load:store]


def test_nvidia_kernels_are_not_left_half_made_spmd(build, ours):
    ptx = "".join(ptx_of_units(build, ours, "openmp/unguarded-region"))
    starts = re.findall(r"_kernel_environment\[\d+\] = \{(\d+)", ptx)
    # No state machine, no nested parallelism, and made SPMD.
    assert [int(start).to_bytes(8, "little")[:3] for start in starts] == [bytes([0, 0, 3])] * 2
