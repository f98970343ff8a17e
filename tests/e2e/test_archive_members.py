"""Which archive members' device code is linked follows what the host link takes."""

import subprocess

import pytest

from harness import toolchain
from harness.toolchain import Recipe
from support import images
from support.libraries import archive
from support.packer import ASK

pytestmark = pytest.mark.alternating

MAIN = """\
#include <stdio.h>
int run(void);
int main(void) { printf("%d", run()); }
"""
MEMBER = """\
#pragma omp begin declare target
__attribute__((noinline)) int helper(void) {{
    volatile int value = {value};
    return value;
}}
#pragma omp end declare target
int {name}(void) {{
    int value;
#pragma omp target map(from : value)
    value = helper();
    return value;
}}
"""
ASKS_FOR_DEVICE_COUNT = """\
#include "bare.h"
extern "C" __device__ int cudaGetDeviceCount(int *);
__global__ void count(int *out) { cudaGetDeviceCount(out); }
int main() {}
"""


@pytest.fixture
def main(build, llvm):
    """It has no device code of its own."""
    host = build(Recipe(llvm, ()), {"main.c": MAIN})
    program = build.for_target(f"openmp-cpu-{llvm}")
    return lambda ours, *words, **options: ours.link(program, inputs=[*host.objects, *words],
                                                     **options)


@pytest.fixture
def member(build, llvm):
    def make(name, value):
        recipe = build.recipe(f"openmp-cpu-{llvm}").compiling_with("-fPIC")
        return build(recipe, {f"{name}.c": MEMBER.format(name=name, value=value)}).objects[0]
    return make


@pytest.mark.parametrize("form", ["archive", "start-lib"])
def test_member_that_the_host_takes_beats_one_that_it_does_not(ours, main, member, tmp_path, form):
    members = [member("spare", 1), member("run", 2)]
    words = ([archive(tmp_path / "lib.a", members)] if form == "archive"
             else ["-Wl,--start-lib", *members, "-Wl,--end-lib"])
    assert main(ours, *words).run() == "2"


def test_same_code_as_a_member_and_as_an_object_is_not_one_link(ours, llvm, pack, tmp_path):
    """Objects come before members, so the order of the weak definitions differs."""
    first, second = (pack(f"weak{value}", f"__attribute__((weak)) int answer(void) {{ return "
                          f"{value}; }}", host_source=f"int anchor{value};")
                     for value in [0x1111, 0x2222])
    for holder, value in [(first, 0x1111), (archive(tmp_path / "lib.a", [first]), 0x2222)]:
        link = ours.call(llvm, pack("ask", ASK), f"--undefined=anchor{0x1111}", holder, second)
        assert images.amdgpu_mentions(images.only_image(link.output), value)


def test_duplicates_in_members_that_the_host_takes_are_an_error(ours, main, member, tmp_path):
    library = archive(tmp_path / "lib.a", [member("other", 1), member("run", 2)])
    link = main(ours, library, "-Wl,-u,other", check=False)
    assert link.returncode == 1
    assert "duplicate device symbol 'helper'" in link.stderr
    assert "lib.a(other.o)" in link.stderr and "lib.a(run.o)" in link.stderr


def test_member_wanted_through_defsym_gets_its_image(ours, main, member, tmp_path):
    library = archive(tmp_path / "lib.a", [member("other", 3)])
    assert main(ours, "-Wl,--defsym=run=other", library).run() == "3"


def test_later_shared_library_does_not_hide_a_member(build, ours, llvm, main, member, tmp_path):
    rival = build(Recipe(llvm, ("-fPIC",)), {"rival.c": "int run(void) { return 0; }\n"})
    subprocess.run([*rival.link_command(tmp_path / "librival.so"), "-shared"], check=True)
    library = archive(tmp_path / "lib.a", [member("run", 4)])
    assert main(ours, library, tmp_path / "librival.so").run() == "4"


def test_archive_inside_a_thin_archive_is_read(ours, main, member, tmp_path):
    inner = archive(tmp_path / "inner.a", [member("run", 5)])
    thin = archive(tmp_path / "thin.a", [inner], thin=True)
    assert main(ours, thin, "-fuse-ld=bfd").run() == "5"


def test_library_in_the_linkers_own_folders_is_read(build, ours, llvm, tmp_path):
    program = build.for_target(f"hip-gfx90a-{llvm}")
    (tmp_path / "usr/local/lib").mkdir(parents=True)
    archive(tmp_path / "usr/local/lib/libstate.a", [program.object("state.cu")])
    link = ours.call(llvm, "--dry-run", f"--sysroot={tmp_path}", program.object("main.cu"),
                     "-lstate", "-labsent")
    assert "libstate.a(state.o)" in link.stderr
    assert "warning: -labsent" in link.stderr


def test_member_for_another_architecture_gets_a_warning(build, ours, llvm, tmp_path):
    program = build.for_target(f"hip-gfx90a-{llvm}")
    other = build.for_target(f"hip-gfx908-{llvm}", {"other.cu": """\
#include "bare.h"
__global__ void spare(int *out) { *out = 1; }
extern "C" void wanted() {}
"""})
    link = ours.link(program, archive(tmp_path / "lib.a", other.objects), "-Wl,-u,wanted")
    assert "lib.a(other.o) has kernels for gfx908" in link.stderr


@pytest.mark.parametrize("lto", [True, False], ids=["bitcode", "cubin"])
def test_library_from_nvcc_reaches_nvlink(build, ours, llvm, lto):
    program = build.for_target(f"cuda-sm_80-{llvm}", {"main.cu": ASKS_FOR_DEVICE_COUNT}, lto=lto)
    runtime = toolchain.require(toolchain.CUDA / "lib64/libcudadevrt.a")
    link = ours.link(program, "-Xoffload-linker", runtime)
    assert "_Z5countPi" in images.kernel_names(link.output)["sm_80"]
