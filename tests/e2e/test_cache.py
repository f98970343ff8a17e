"""What hits, what misses, and that neither changes the output."""

import random

import pytest

from harness.workloads import WORKLOADS, EditableProgram
from support import images
from support.builder import OPENMP_OUTPUT, TARGETS
from support.libraries import ANSWER_CALLER, archive, compile_answer_for_amdgpu

ANSWER_PRINTER = """\
#include <stdio.h>
int answer(void);
#pragma omp declare target to(answer)
int main(void) {
    int value;
#pragma omp target map(from : value)
    value = answer();
    printf("%d", value);
}
"""


@pytest.mark.parametrize("target", TARGETS)
def test_unchanged_link_hits_and_gives_the_same_bytes(build, ours, target):
    program = build.for_target(target)
    cold, warm = ours.link(program), ours.link(program)
    assert not cold.was_hit
    assert warm.was_hit
    assert warm.bytes == cold.bytes


@pytest.mark.parametrize("target", TARGETS)
def test_bytes_do_not_depend_on_jobs(build, new_linker, target):
    program = build.for_target(target)
    serial, parallel = (new_linker(JOBS=jobs).link(program, SPLIT="max") for jobs in ["1", "4"])
    assert serial.units["compiled"] == parallel.units["compiled"] > 1
    assert serial.bytes == parallel.bytes


@pytest.mark.parametrize("name, size", [("openmp-gfx90a", 12), ("cuda", 25), ("hip", 1)])
def test_one_edit_compiles_one_unit_and_gives_a_cold_links_bytes(new_linker, tmp_path, name, size):
    program = EditableProgram(tmp_path / "sources", WORKLOADS[name], size)
    ours = new_linker()
    original = ours.link(program)
    program.edit_one_kernel()
    edited = ours.link(program)

    assert original.units["compiled"] > 1
    assert edited.units["compiled"] == 1
    assert edited.units["hit"] == original.units["compiled"] + original.units["hit"] - 1
    assert images.only_image(edited.output).read_bytes() != \
        images.only_image(original.output).read_bytes()
    assert edited.bytes == new_linker(JOBS="1").link(program).bytes


@pytest.mark.parametrize("target", ["openmp-cpu-19", "openmp-gfx90a-19", "hip-gfx90a-22"])
def test_changed_option_misses(build, ours, target):
    program = build.for_target(target)
    ours.link(program, "-O3")
    assert not ours.link(program, "-O1").was_hit
    assert ours.link(program, "-O3").was_hit


def test_changed_archive_member_misses(build, ours, llvm, tmp_path):
    target = f"openmp-cpu-{llvm}"
    program = build.for_target(target, {"main.c": ANSWER_PRINTER})
    for value in [41, 42]:
        member = build.for_target(target, {"answer.c": f"int answer(void) {{ return {value}; }}\n"
                                                       "#pragma omp declare target to(answer)\n"})
        link = ours.link(program, archive(tmp_path / "libanswer.a", member.objects))
        assert not link.was_hit
        assert link.run() == str(value)


def test_changed_offload_linker_file_misses(build, ours, tmp_path):
    program = build.for_target("hip-gfx90a-22", ANSWER_CALLER)
    for value in [4141, 4242]:
        library = compile_answer_for_amdgpu(22, tmp_path / "answer.bc", value, "-emit-llvm")
        link = ours.link(program, "-Xoffload-linker", library)
        assert not link.was_hit
        assert f"{value:#x}" in str(images.amdgpu_instructions(images.only_image(link.output)))


@pytest.mark.parametrize("tool", ["ptxas", "nvlink"])
def test_changed_tool_runs_again(build, ours, toolkit, llvm, tool):
    program = build.for_target(f"cuda-sm_80-{llvm}")
    ours.link(program, toolkit=toolkit)
    assert toolkit.take_calls(tool)
    assert ours.link(program, toolkit=toolkit).was_hit
    assert not toolkit.take_calls(tool)

    toolkit.install(tool, revision=2)
    ours.link(program, toolkit=toolkit)
    assert toolkit.take_calls(tool)


def test_cache_survives_a_restart(build, ours):
    program = build.for_target("openmp-cpu-19")
    ours.link(program)
    ours.daemon.stop()
    ours.daemon.start()
    link = ours.link(program)
    assert link.was_hit
    assert link.run() == OPENMP_OUTPUT


def test_cache_is_limited_to_ten_gibibytes_by_default(ours):
    assert ours.daemon.status()["cache"]["max_bytes"] == 10 << 30


def incompressible_program(build, seed):
    table = ", ".join(map(str, random.Random(seed).randbytes(20000)))
    return build.for_target("hip-gfx90a-19", {"main.cu": f"""\
#include "bare.h"
__device__ unsigned char table[] = {{{table}}};
__global__ void look_up(int *at) {{ *at = table[*at]; }}
int main() {{}}
"""})


def test_least_recently_used_entries_are_evicted_at_max_size(build, new_linker):
    favourite, *others = (incompressible_program(build, seed) for seed in range(9))
    unlimited = new_linker()
    unlimited.link(favourite)
    limit = 4 * unlimited.daemon.status()["cache"]["bytes"]

    ours = new_linker(MAX_SIZE=str(limit))
    ours.link(favourite)
    for program in others:
        ours.link(program)
        assert ours.link(favourite).was_hit
        assert 0 < ours.daemon.status()["cache"]["bytes"] <= limit
    assert ours.link(others[-1]).was_hit
    assert not ours.link(others[0]).was_hit
