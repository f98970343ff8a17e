"""Native code that is linked with the bitcode takes part in symbol resolution."""

import subprocess

import pytest

from harness import toolchain
from harness.toolchain import Recipe
from support import images
from support.libraries import archive

pytestmark = pytest.mark.alternating

NVCC_LIBRARY = """\
extern "C" __device__ int callback(int);
extern "C" __device__ int hook() { return 0x2222; }
extern "C" __device__ int from_library(int i) { return callback(i) + 1; }
"""
USES_NVCC_LIBRARY = """\
#include "bare.h"
static __shared__ int tile[64];
extern "C" __device__ int callback(int i) { return tile[i]; }
extern "C" __device__ __attribute__((weak)) int hook() { return 0x1111; }
extern "C" __device__ int from_library(int);
extern "C" __global__ void shares(int *p) {
    tile[p[2]] = 0x3333;
    barrier();
    p[1] = from_library(p[3]);
}
extern "C" __global__ void hooks(int *p) { *p = hook(); }
int main() {}
"""
CALLS_HOOK = """\
#include "bare.h"
extern "C" __device__ int hook();
extern "C" __global__ void hooks(int *p) { *p = hook(); }
int main() {}
"""
DEFINES_HOOK = '#include "bare.h"\nextern "C" __device__ int hook() { return 0x2222; }\n'

ON_DEVICE = """\
#include <stdio.h>
#pragma omp begin declare target
{declarations}
int from_library(void);
#pragma omp end declare target
int main(void) {{
    int result;
#pragma omp target map(from : result)
    result = {expression};
    printf("host %d device %d", {expression}, result);
}}
"""
HAS_WEAK_HOOK = {"main.c": ON_DEVICE.format(
    declarations="__attribute__((weak)) int hook(void) { return 1; }",
    expression="from_library() + hook()")}
OVERRIDES_HOOK = "int hook(void) { return 2; }\nint from_library(void) { return 100; }\n"
HAS_CALLBACK = {"main.c": ON_DEVICE.format(
    declarations="static volatile int seven = 7;\nint callback(void) { return seven; }",
    expression="from_library()")}
CALLS_BACK = "int callback(void);\nint from_library(void) { return 100 + callback(); }\n"

OVERRUNS = """\
#include <stdio.h>
#pragma omp begin declare target
int table[4] = {1, 2, 3, 4};
#pragma omp end declare target
int main(int count, char **words) {
    int at = count + 2, result;
#pragma omp target map(from : result)
    result = table[at];
    printf("%d", result);
}
"""


def compile_with_nvcc(directory, text):
    (directory / "library.cu").write_text(text)
    subprocess.run([toolchain.cuda_tool("nvcc"), "-arch=sm_80", "-rdc=true", "-Xcompiler", "-fPIC",
                    "-c", "library.cu"], cwd=directory, check=True)
    return directory / "library.o"


@pytest.fixture(scope="module")
def nvcc_object(tmp_path_factory):
    return compile_with_nvcc(tmp_path_factory.mktemp("nvcc"), NVCC_LIBRARY)


def constants(link):
    code = images.only_image(link.output).read_bytes()
    return {value for value in [0x1111, 0x2222, 0x3333] if value.to_bytes(4, "little") in code}


def facts(link):
    """Which constants are in the code, and the kernel's shared memory."""
    return constants(link), images.kernels(images.only_image(link.output))["shares"]["SHARED"]


@pytest.mark.parametrize("form", ["archive", "object", "thin", "twice"])
def test_nvcc_library_overrides_and_calls_back(build, ours, nvcc_object, tmp_path, llvm, form):
    program = build.for_target(f"cuda-sm_80-{llvm}", {"main.cu": USES_NVCC_LIBRARY})
    library = archive(tmp_path / "libnv.a", [nvcc_object], thin=form == "thin")
    words = ["-Xoffload-linker", nvcc_object if form == "object" else library]
    link = ours.link(program, *words * (2 if form == "twice" else 1), SPLIT="max")
    assert facts(link) == ({0x2222, 0x3333}, 256)
    assert link.units["compiled"] > 1


def test_those_are_stocks_values(build, stock, nvcc_object, tmp_path):
    program = build.for_target("cuda-sm_80-22", {"main.cu": USES_NVCC_LIBRARY})
    library = archive(tmp_path / "libnv.a", [nvcc_object])
    assert facts(stock.link(program, "-Xoffload-linker", library)) == ({0x2222, 0x3333}, 256)


def test_member_overrides_the_weak_default_of_an_nvcc_library(build, ours, stock, tmp_path):
    weak = compile_with_nvcc(tmp_path, 'extern "C" __device__ __attribute__((nv_weak, noinline)) '
                                       "int hook() { return 0x1111; }\n")
    program = build.for_target("cuda-sm_80-22", {"main.cu": CALLS_HOOK})
    member = build.for_target("cuda-sm_80-22", {"hook.cu": DEFINES_HOOK})
    words = [archive(tmp_path / "libhook.a", member.objects),
             "-Xoffload-linker", archive(tmp_path / "libnv.a", [weak])]
    for linker in [ours, stock]:
        assert constants(linker.link(program, *words)) == {0x2222}


def plain_library(build, llvm, directory, source, *flags):
    objects = build(Recipe(llvm, ("-O2", "-fPIC", *flags)), {"library.c": source}).objects
    return archive(directory / "libplain.a", objects)


@pytest.mark.parametrize("split", ["off", "max"])
def test_plain_archive_overrides_a_weak_function(build, ours, stock, tmp_path, llvm, split):
    program = build.for_target(f"openmp-cpu-{llvm}", HAS_WEAK_HOOK)
    plain_library(build, llvm, tmp_path, OVERRIDES_HOOK)
    assert ours.link(program, f"-L{tmp_path}", "-lplain", SPLIT=split).run() == \
        "host 102 device 102"
    # LLVM 19 makes the weak function hidden, and inlines it before it has seen the library.
    if llvm == 22:
        assert stock.link(program, f"-L{tmp_path}", "-lplain").run() == "host 102 device 102"


def test_whole_plain_archive_overrides_a_weak_function(build, ours, stock, tmp_path):
    """Only --whole-archive brings the member in."""
    program = build.for_target("openmp-cpu-22", {"main.c": ON_DEVICE.format(
        declarations="__attribute__((weak)) int hook(void) { return 1; }", expression="hook()")})
    library = plain_library(build, 22, tmp_path, OVERRIDES_HOOK)
    words = ["-Wl,--whole-archive", library, "-Wl,--no-whole-archive"]
    assert ours.link(program, *words).run() == stock.link(program, *words).run() == \
        "host 2 device 2"


def test_member_overrides_the_weak_default_of_a_plain_archive(build, ours, stock, tmp_path):
    program = build.for_target("openmp-cpu-22", {"main.c": ON_DEVICE.format(
        declarations="int hook(void);", expression="from_library() + hook()")})
    member = build.for_target("openmp-cpu-22", {"hook.c": (
        "#pragma omp begin declare target device_type(nohost)\n"
        "int hook(void) { return 2; }\n#pragma omp end declare target\n")})
    weak = "__attribute__((weak)) int hook(void) { return 1; }\n" \
           "int from_library(void) { return 100; }\n"
    words = [plain_library(build, 22, tmp_path, weak),
             archive(tmp_path / "libhook.a", member.objects)]
    assert ours.link(program, *words).run() == stock.link(program, *words).run() == \
        "host 101 device 102"


def test_override_comes_from_the_member_that_is_needed(build, ours, stock, tmp_path):
    """The earlier archive has a hook too, but nothing needs it."""
    program = build.for_target("openmp-cpu-22", HAS_WEAK_HOOK)
    spare = build(Recipe(22, ("-fPIC",)), {"spare.c": "int hook(void) { return 3; }\n"})
    words = [archive(tmp_path / "libspare.a", spare.objects),
             plain_library(build, 22, tmp_path, OVERRIDES_HOOK)]
    assert ours.link(program, *words).run() == stock.link(program, *words).run() == \
        "host 102 device 102"


@pytest.mark.parametrize("flags", [(), ("-flto",)], ids=["native", "bitcode"])
def test_plain_archive_calls_a_hidden_function(build, ours, tmp_path, llvm, flags):
    recipe = build.recipe(f"openmp-cpu-{llvm}").compiling_with("-fvisibility=hidden")
    library = plain_library(build, llvm, tmp_path, CALLS_BACK, *flags)
    assert ours.link(build(recipe, HAS_CALLBACK), library).run() == "host 107 device 107"


def test_member_that_a_shared_library_hides_overrides_nothing(build, ours, stock, tmp_path):
    program = build.for_target("openmp-cpu-22", HAS_WEAK_HOOK)
    shared = build(Recipe(22, ("-fPIC",)), {"shared.c": "int from_library(void) { return 50; }\n"})
    subprocess.run([*shared.link_command(tmp_path / "libshared.so"), "-shared"], check=True)
    words = [tmp_path / "libshared.so", plain_library(build, 22, tmp_path, OVERRIDES_HOOK)]
    assert ours.link(program, *words).run() == stock.link(program, *words).run() == \
        "host 51 device 51"


def test_cpu_image_shares_the_programs_address_sanitizer(build, ours, llvm):
    recipe = build.recipe(f"openmp-cpu-{llvm}").with_flags("-fsanitize=address")
    link = ours.link(build(recipe, {"main.c": OVERRUNS}))
    assert "__asan_init" not in images.exported(images.only_image(link.output))

    # The offload runtime leaks.
    env = toolchain.environment() | {"OMP_TARGET_OFFLOAD": "mandatory",
                                     "ASAN_OPTIONS": "detect_leaks=0"}
    assert subprocess.check_output([link.output], env=env, text=True) == "4"
    overrun = subprocess.run([link.output, "further"], env=env, capture_output=True, text=True)
    assert "global-buffer-overflow" in overrun.stderr


def test_sanitized_cpu_image_still_reports_an_undefined_symbol(build, ours):
    recipe = build.recipe("openmp-cpu-22").with_flags("-fsanitize=address")
    link = ours.link(build(recipe, HAS_CALLBACK), check=False)
    assert "undefined device symbol 'from_library'" in link.stderr
