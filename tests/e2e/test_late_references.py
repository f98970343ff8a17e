"""Calls that are not in the bitcode, because a pass or the back end adds them after the cut."""

import subprocess

import pytest

from harness import toolchain
from support import images
from support.libraries import archive
from support.packer import GFX90A, Packer


def hungry_body(pointer, count):
    """It keeps `count` values in registers at once."""
    return f"""\
    volatile int *p = (volatile int *){pointer};
    int held[{count}];
#pragma unroll
    for (int i = 0; i < {count}; i++) held[i] = p[i];
#pragma unroll
    for (int i = 0; i < {count}; i++) p[i] = held[{count - 1} - i] + value;
    return value;
"""


# LLVM 19 turns this atomic into a call. LLVM 22 refuses it.
ATOMIC = """\
#include "bare.h"
#pragma clang diagnostic ignored "-Watomic-alignment"
extern "C" __global__ void k1(__int128 *p) { __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }
extern "C" __global__ void k2(int *p) { *p = 1; }
int main() {}
"""
ADD_16 = '__int128 add(volatile void *at, __int128 value, int order)'
ATOMIC_LIBRARY = f"""\
DEVICE {ADD_16} __asm__("__atomic_fetch_add_16");
DEVICE {ADD_16} {{
{hungry_body("at", 100)}}}
"""
ATOMIC_RUNTIME = '#include "bare.h"\n#define DEVICE extern "C" __device__\n' + ATOMIC_LIBRARY

SANITIZED = """\
#include "bare.h"
extern "C" __global__ void k1(int *p) {
    __shared__ int tile[64];
    tile[p[1]] = p[0];
    barrier();
    p[2] = tile[p[3]];
}
extern "C" __global__ void k2(int *p) { p[0] = p[p[1]]; }
"""
SANITIZER_RUNTIME = f"""\
#include "bare.h"
#define RUNTIME extern "C" __device__ __attribute__((used, noinline))
RUNTIME size_t __asan_malloc_impl(size_t value, size_t at) {{
{hungry_body("at", 60)}}}
RUNTIME void __asan_free_impl(size_t, size_t) {{}}
RUNTIME void __asan_poison_region(size_t, size_t) {{}}
RUNTIME void __asan_report_load4(size_t at) {{ *(volatile int *)at = 1; }}
RUNTIME void __asan_report_store4(size_t at) {{ *(volatile int *)at = 2; }}
RUNTIME void __asan_init() {{}}
RUNTIME void __asan_version_mismatch_check_v8() {{}}
RUNTIME void __asan_register_elf_globals(size_t, size_t, size_t) {{}}
RUNTIME void __asan_unregister_elf_globals(size_t, size_t, size_t) {{}}
int main() {{}}
"""

# The back end calls __udivti3 for the division, and the optimiser sees only the direct call.
DIVIDES = """\
#include <stdio.h>
typedef unsigned __int128 wide;
#pragma omp begin declare target
wide __udivti3(wide, wide);
#pragma omp end declare target
int main(void) {
    volatile wide top = 500, bottom = 7;
    int divided, direct = 0;
#pragma omp target map(from : divided) map(direct)
    {
        divided = (int)(top / bottom);
#ifdef CALLS_DIRECTLY
        direct = (int)__udivti3(20, 3);
#endif
    }
#pragma omp target map(direct)
    direct++;
    printf("%d %d", divided, direct);
}
"""
NOT_QUITE_DIVISION = """\
typedef unsigned __int128 wide;
volatile int calls;
__attribute__((noinline)) wide __udivti3(wide a, wide b) {
    calls++;
    return a + b;
}
"""


def for_the_device(source):
    return f"#pragma omp begin declare target\n{source}#pragma omp end declare target\n"


def registers(link, kernel="k1"):
    return images.kernels(images.only_image(link.output))[kernel]["vgpr_count"]


def one_module_because(ours):
    [image] = ours.daemon.explanation()["images"]
    return image["one_module_because"]


@pytest.mark.parametrize("split", ["on", "max"])
def test_kernel_has_the_registers_of_a_libcall(build, ours, stock, split):
    program = build.for_target("hip-gfx90a-19", {"main.cu": ATOMIC, "runtime.cu": ATOMIC_RUNTIME})
    link = ours.link(program, SPLIT=split)
    assert registers(link) == registers(stock.link(program)) > 100
    assert link.links["replanned"] == 1
    assert one_module_because(ours) is None
    if split == "max":
        assert registers(link, "k2") < 10

    again = ours.link(program, SPLIT=split)
    assert again.was_hit and again.bytes == link.bytes


def test_kernel_has_the_registers_of_the_sanitizers_runtime(build, ours, stock):
    recipe = build.recipe("hip-gfx90a-22").with_flags("--no-offload-arch=gfx90a",
                                                      "--offload-arch=gfx90a:xnack+")
    program = build(recipe.compiling_with("-Xclang", "-fsanitize=address"), {"k.cu": SANITIZED})
    # The host's half is instrumented too, and is not run.
    runtime = [*build(recipe, {"runtime.cu": SANITIZER_RUNTIME}).objects,
               "-Wl,--unresolved-symbols=ignore-all"]
    link = ours.link(program, *runtime, SPLIT="max")
    assert registers(link) == registers(stock.link(program, *runtime)) > 60
    assert "k.o has instrumentation" in one_module_because(ours)


@pytest.mark.parametrize("split", ["off", "max"])
def test_libcall_pulls_its_archive_member(build, ours, stock, tmp_path, split):
    program = build.for_target("hip-gfx90a-19", {"main.cu": ATOMIC, "runtime.cu": ATOMIC_RUNTIME})
    member = Packer(19, tmp_path).code("atomic", f"#define DEVICE\n{ATOMIC_LIBRARY}", GFX90A)
    link = ours.link(program, "-Xoffload-linker", archive(tmp_path / "lib.a", [member]),
                     inputs=[program.object("main.cu")], SPLIT=split)
    assert registers(link) == registers(stock.link(program)) > 100
    assert link.links["replanned"] == 1


def test_libcall_into_a_native_object_gives_one_module(build, ours, stock, tmp_path):
    program = build.for_target("hip-gfx90a-19", {"main.cu": ATOMIC})
    native = Packer(19, tmp_path).code("atomic", f"#define DEVICE\n{ADD_16} "
                                       f'__asm__("__atomic_fetch_add_16");\n'
                                       f"{ADD_16} {{ return value; }}\n", GFX90A, native=True)
    link = ours.link(program, "-Xoffload-linker", native, SPLIT="max", check=False)
    assert (link.returncode, link.links["retried_unsplit"]) == (0, 1)
    assert "'__atomic_fetch_add_16', in" in one_module_because(ours)
    assert images.amdgpu_code(link.output) == \
        images.amdgpu_code(stock.link(program, "-Xoffload-linker", native).output)


def test_libcall_is_not_fitted_to_the_callers_that_a_unit_can_see(build, ours, stock, llvm):
    recipe = build.recipe(f"openmp-cpu-{llvm}").compiling_with("-DCALLS_DIRECTLY")
    program = build(recipe, {"main.c": DIVIDES, "divide.c": for_the_device(NOT_QUITE_DIVISION)})
    link = ours.link(program, SPLIT="max")
    assert link.run() == stock.link(program).run() == "507 24"
    assert link.units["compiled"] > 2


@pytest.mark.parametrize("form", ["bitcode", "native"])
def test_libcall_prefers_a_device_library_to_the_hosts(build, ours, tmp_path, form):
    program = build.for_target("openmp-cpu-22", {"main.c": DIVIDES})
    member = tmp_path / "divide.o"
    subprocess.run([toolchain.llvm_tool(22, "clang"), "-O2", "-fPIC", "-xc", "-c", "-",
                    "-o", member,
                    *["-flto"] * (form == "bitcode")], input=NOT_QUITE_DIVISION, text=True,
                   check=True)
    library = archive(tmp_path / "libdivide.a", [member])
    assert ours.link(program, "-Xoffload-linker", library, SPLIT="max").run() == "507 1"

    from_libgcc = ours.link(program, SPLIT="max")
    assert from_libgcc.run() == "71 1"
    assert from_libgcc.links["replanned"] == 0
