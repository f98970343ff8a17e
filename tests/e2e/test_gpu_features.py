"""Split GPU images against stock's, for code that ties kernels together."""

import pytest

from support import images
from support.libraries import compile_answer_for_amdgpu
from support.names import defined_names, undefined_names

# Stock cannot link these programs under the other pairings, or for thin LTO does it wrongly.
CASES = [
    *(("openmp-gfx90a-19", flag) for flag in ["-O1", "-O2", "-g"]),
    *(("openmp-sm_80-19", flag) for flag in ["-O2", "-g"]),
    *((target, flag) for target in ["hip-gfx90a-19", "hip-gfx90a-22", "cuda-sm_80-19",
                                    "cuda-sm_80-22"] for flag in ["-O0", "-O1", "-g"]),
]
TILE_BYTES = 96 * 4
TILE_USERS = ["_Z10call_tablePi", "_Z12call_virtualPi", "_Z13call_directlyPi"]

TILE_FUNCTIONS = """\
#include "bare.h"
static __shared__ int tile[96];
__device__ void put(int x) { tile[thread_index()] = x; }
__device__ int get(int at) { return tile[at]; }
__global__ void unrelated(int *out) { *out = 1; }
"""
TILE_KERNEL = """\
#include "bare.h"
__device__ void put(int);
__device__ int get(int);
__global__ void exchange(int *out) {
    put(*out);
    barrier();
    *out = get(*out);
}
int main() {}
"""

HUNGRY_NEIGHBOUR = """\
#include "bare.h"
extern "C" __device__ int answer();
__global__ void ask(int *out) { *out = answer(); }
__attribute__((noinline)) __device__ void hungry() { asm volatile("" ::: "v100"); }
__global__ void feed() { hungry(); }
int main() {}
"""


def features(build, target, flag):
    recipe = build.recipe(target).with_flags(flag).compiling_with("-fno-rtti")
    if target.startswith("hip"):
        recipe = recipe.compiling_with("-mprintf-kind=buffered")
    return build(recipe, "features-openmp" if target.startswith("openmp") else "features-cuda")


def assert_block_memory_is_allocated(image):
    for name in TILE_USERS:
        needs = images.kernels(image)[name]
        assert needs.get("SHARED", needs.get("group_segment_fixed_size")) == TILE_BYTES


@pytest.mark.parametrize("target, flag", CASES)
def test_split_image_defines_and_imports_what_stocks_does(build, ours, stock, target, flag):
    program = features(build, target, flag)
    expected = images.only_image(stock.link(program).output)
    link = ours.link(program, SPLIT="max")
    image = images.only_image(link.output)

    assert link.units["compiled"] > 5
    # With the whole program in view, stock may run the constructors at link time. PTX cannot hide
    # a vtable that units share.
    extra = ("__init_array_", "nvptx$device$init", *(["_ZTV"] if "sm_80" in target else []))
    assert {name for name in defined_names(image) ^ defined_names(expected)
            if not name.startswith(extra)} == set()
    assert undefined_names(image) == undefined_names(expected)
    if not target.startswith("openmp"):
        assert_block_memory_is_allocated(image)


@pytest.mark.parametrize("target", ["openmp-sm_80-19", "hip-gfx90a-22", "cuda-sm_80-22"])
def test_thin_lto_objects_are_split_like_any_others(build, ours, target):
    full = ours.link(features(build, target, "-foffload-lto"), SPLIT="max")
    thin = ours.link(features(build, target, "-foffload-lto=thin"), SPLIT="max")
    assert thin.units["compiled"] + thin.units["hit"] > 5
    assert len(images.kernels(images.only_image(thin.output))) == \
        len(images.kernels(images.only_image(full.output)))


def test_functions_that_an_object_calls_share_their_block_memory(build, ours, llvm):
    target = f"cuda-sm_80-{llvm}"
    functions = build.for_target(target, {"functions.cu": TILE_FUNCTIONS})
    native = build.for_target(target, {"main.cu": TILE_KERNEL}, lto=False)
    link = ours.link(functions, *native.objects, SPLIT="max")
    assert link.units["compiled"] > 1
    assert images.kernels(images.only_image(link.output))["_Z8exchangePi"]["SHARED"] == TILE_BYTES


def test_kernel_that_calls_into_an_object_has_stocks_registers(build, ours, stock, tmp_path):
    program = build.for_target("hip-gfx90a-19", {"main.cu": HUNGRY_NEIGHBOUR})
    answer = compile_answer_for_amdgpu(19, tmp_path / "answer.o", 42)
    links = [stock.link(program, "-Xoffload-linker", answer),
             ours.link(program, "-Xoffload-linker", answer, SPLIT="max")]
    expected, actual = (images.kernels(images.only_image(link.output))["_Z3askPi"]["vgpr_count"]
                        for link in links)
    assert actual == expected > 100


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-22"])
def test_kernels_launched_from_another_file_are_not_tied_together(build, ours, target):
    names = [f"kernel_{i}" for i in range(5)]
    sources = {
        "kernels.cu": "".join(f"__global__ void {name}(int *out) {{ *out = {i}; }}\n"
                              for i, name in enumerate(names)),
        "main.cu": "".join(f"__global__ void {name}(int *);\n"
                           f"void run_{name}() {{ {name}<<<1, 1>>>(nullptr); }}\n"
                           for name in names) + "int main() {}\n"}
    program = build.for_target(
        target, {name: '#include "bare.h"\n' + text for name, text in sources.items()})
    assert ours.link(program, SPLIT="max").units["compiled"] >= len(names)
