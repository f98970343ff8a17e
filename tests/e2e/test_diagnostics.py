"""Warnings, and links that must fail."""

import re

import pytest

from support.builder import TARGETS
from support.images import CONTAINER_MAGIC

pytestmark = pytest.mark.alternating

# Three kernels give the same warning: their loops have nothing to distribute.
WARNS_THRICE = {"main.cu": """\
#include "bare.h"
template <int step> __global__ void sweep(volatile int *data, int n) {
#pragma clang loop distribute(enable)
    for (int i = 0; i < n; i++)
        data[i] = step;
}
template __global__ void sweep<1>(volatile int *, int);
template __global__ void sweep<2>(volatile int *, int);
template __global__ void sweep<3>(volatile int *, int);
int main() {}
"""}

TOO_MUCH_SHARED = {"main.cu": """\
#include "bare.h"
static __global__ __attribute__((launch_bounds(1024, 99))) void bounded(int *out) { *out = 1; }
__global__ void greedy(int *out) {
    __shared__ volatile int tile[1 << 16];
    tile[out[0]] = 1;
    *out = tile[out[1]];
}
int main() { bounded<<<1, 1>>>(nullptr); }
"""}

OPENMP_CALLER = """\
int wanted(void);
#pragma omp declare target to(wanted)
int main(void) {
    int value;
#pragma omp target map(from : value)
    value = wanted();
    return value;
}
"""
GPU_CALLER = """\
#include "bare.h"
extern "C" __device__ int wanted();
__global__ void call(int *out) { *out = wanted(); }
int main() {}
"""


def program_defining_wanted_in(build, target, *files):
    """Only the device code has `wanted` from `files`, so any failure is the device link's."""
    if target.startswith("openmp"):
        host_only = "int wanted(void) { return 0; }\n"
        definition = ("#pragma omp begin declare target device_type(nohost)\n"
                      "int wanted(void) { return 1; }\n#pragma omp end declare target\n")
        sources = {"caller.c": OPENMP_CALLER, "host.c": host_only,
                   **{f"{file}.c": definition for file in files}}
    else:
        definition = '#include "bare.h"\nextern "C" __device__ int wanted() { return 1; }\n'
        sources = {"caller.cu": GPU_CALLER, **{f"{file}.cu": definition for file in files}}
    return build(build.recipe(target), sources)


def assert_failed_naming(link, *names):
    assert link.returncode == 1
    assert "linker command failed with exit code 1 " in link.stderr
    assert [name for name in names if name not in link.stderr] == [], link.stderr
    assert list(link.output.parent.iterdir()) == []


@pytest.mark.parametrize("language", ["hip-gfx90a", "cuda-sm_80"])
def test_identical_warnings_are_folded_on_a_miss_and_a_hit(build, ours, llvm, language):
    recipe = build.recipe(f"{language}-{llvm}").compiling_with("-Wno-pass-failed")
    program = build(recipe, WARNS_THRICE)
    miss, hit = ours.link(program, SPLIT="max"), ours.link(program, SPLIT="max")

    [warning] = [line for line in miss.stderr.splitlines() if "failed explicitly" in line]
    assert warning.endswith(" (3 times)")
    assert hit.was_hit
    assert hit.stderr == miss.stderr


@pytest.mark.parametrize("target", TARGETS)
def test_sound_link_prints_nothing(build, ours, target):
    link = ours.link(program_defining_wanted_in(build, target, "only"))
    assert link.stderr == ""
    assert link.links["total"] == 1


@pytest.mark.parametrize("target", TARGETS)
def test_undefined_symbol_is_an_error(build, ours, target):
    link = ours.link(program_defining_wanted_in(build, target), check=False)
    assert_failed_naming(link, "undefined", "wanted", "caller.o")
    assert link.links["failed"] == 1


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-22", "openmp-cpu-19"])
def test_device_linkers_own_message_is_demangled(build, ours, target):
    if target.startswith("openmp"):
        sources = {"caller.cpp": OPENMP_CALLER}
    else:
        sources = {"caller.cu": GPU_CALLER.replace('extern "C" ', "")}
    link = ours.link(build.for_target(target, sources), check=False)
    [own] = [line for line in link.stderr.splitlines() if "_Z6wantedv" in line]
    assert "undefined device symbol 'wanted()' (_Z6wantedv), used in" in own
    assert re.search(r"(?i)undefined (hidden symbol:|symbol:|reference to) [`']?wanted\(\)",
                     link.stderr)


def test_message_of_ptxas_is_demangled(build, ours):
    link = ours.link(build.for_target("cuda-sm_80-22", TOO_MUCH_SHARED), check=False)
    assert re.search(r"ptxas warning.*bounded\(int\*\)", link.stderr)
    assert re.search(r"error.*function 'greedy\(int\*\)' uses too much shared", link.stderr)


@pytest.mark.parametrize("new_driver", [False, True], ids=["lld", "wrapper"])
def test_map_spells_symbols_as_stocks_does(build, ours, stock, new_driver):
    def functions(linker):
        link = linker.link(program, "-Xoffload-linker", "-Map=map")
        return set(re.findall(r" (void sweep<.*|_Z.*)", link.output.with_name("map").read_text()))

    recipe = build.recipe("hip-gfx90a-22", new_driver=new_driver)
    program = build(recipe.compiling_with("-Wno-pass-failed"), WARNS_THRICE)
    expected = functions(stock)
    assert "void sweep<1>(int volatile*, int)" in expected
    assert functions(ours) == expected


@pytest.mark.parametrize("target", TARGETS)
def test_duplicate_symbol_is_an_error(build, ours, target):
    link = ours.link(program_defining_wanted_in(build, target, "first", "second"), check=False)
    assert_failed_naming(link, "duplicate", "wanted", "first.o", "second.o")
    assert link.links["failed"] == 1


@pytest.mark.parametrize("target", TARGETS)
def test_duplicate_symbol_can_be_allowed(build, ours, target):
    program = program_defining_wanted_in(build, target, "first", "second")
    assert ours.link(program, "-Wl,--allow-multiple-definition").stderr == ""


@pytest.mark.parametrize("magic", [CONTAINER_MAGIC, b"BC\xc0\xde"], ids=["container", "bitcode"])
@pytest.mark.parametrize("target", TARGETS)
def test_unreadable_input_is_an_error(build, ours, tmp_path, target, magic):
    program = build.for_target(target)
    first, *rest = program.objects
    data = bytearray(first.read_bytes())
    start = data.index(magic) + len(magic)
    data[start:start + 28] = b"\xff" * 28
    damaged = tmp_path / "damaged.o"
    damaged.write_bytes(data)
    assert_failed_naming(ours.link(program, inputs=[damaged, *rest], check=False), "damaged.o")


def test_host_link_failure_is_reported(build, ours):
    link = ours.link(build.for_target("openmp-cpu-19"), "-Wl,--defsym=alias=absent", check=False)
    assert_failed_naming(link, "absent")


def test_daemon_links_on_after_a_failure(build, ours):
    target = "hip-gfx90a-22"
    assert ours.link(program_defining_wanted_in(build, target), check=False).returncode == 1
    assert not ours.link(program_defining_wanted_in(build, target, "only")).was_hit
    assert ours.daemon.status()["pid"] == ours.daemon.pid
