"""GPU code against the stock wrapper's: the same unsplit, and no hungrier when split."""

import pytest

from harness import toolchain
from support import images
from support.builder import AMD_TARGETS, NVIDIA_TARGETS

pytestmark = pytest.mark.release

# The benchmark's sizes, which --exhaustive takes, have more kernels of the same shapes.
WORKLOAD_SIZES = {"openmp-gfx90a": 40, "openmp-sm_80": 40, "cuda": 160, "hip": 2, "cub": 2}

SHARED_MEMORY_HIP = """\
#include <hip/hip_runtime.h>
__global__ void smooth(double *data) {
    __shared__ double tile[64];
    tile[threadIdx.x] = sqrt(data[blockIdx.x * blockDim.x + threadIdx.x]);
    __syncthreads();
    atomicAdd(data, tile[63 - threadIdx.x]);
}
int main() {}
"""


def assert_same_instructions(program, ours, stock):
    expected = images.amdgpu_instructions(images.only_image(stock.link(program).output))
    link = ours.link(program, SPLIT="off")
    assert expected
    assert images.amdgpu_instructions(images.only_image(link.output)) == expected
    assert link.units["compiled"] == 1


def assert_same_ptx(program, ours, stock, toolkit):
    stock.link(program, toolkit=toolkit)
    [expected] = toolkit.take_calls("ptxas")
    ours.link(program, toolkit=toolkit, SPLIT="off")
    [actual] = toolkit.take_calls("ptxas")
    assert ".entry" in expected
    assert actual.splitlines() == expected.splitlines()


@pytest.mark.parametrize("target", AMD_TARGETS)
def test_unsplit_amdgpu_instructions_equal_stocks(build, ours, stock, target):
    assert_same_instructions(build.for_target(target), ours, stock)


@pytest.mark.parametrize("name, size", [("openmp-gfx90a", 10), ("hip", 2)])
def test_unsplit_workload_instructions_equal_stocks(build, ours, stock, name, size):
    assert_same_instructions(build.workload(name, size), ours, stock)


def test_unsplit_instructions_with_rocm_libraries_equal_stocks(build, ours, stock, llvm):
    recipe = toolchain.hip(llvm, "gfx90a").with_flags("-O3")
    assert_same_instructions(build(recipe, {"main.hip": SHARED_MEMORY_HIP}), ours, stock)


@pytest.mark.parametrize("target", NVIDIA_TARGETS)
def test_unsplit_ptx_equals_stocks(build, ours, stock, toolkit, target):
    assert_same_ptx(build.for_target(target), ours, stock, toolkit)


@pytest.mark.parametrize("name, size", [("openmp-sm_80", 10), ("cuda", 10), ("cub", 2)])
def test_unsplit_workload_ptx_equals_stocks(build, ours, stock, toolkit, name, size):
    assert_same_ptx(build.workload(name, size), ours, stock, toolkit)


@pytest.mark.parametrize("name", WORKLOAD_SIZES)
def test_split_kernels_need_no_more_resources_than_stocks(build, ours, stock, pytestconfig, name):
    is_exhaustive = pytestconfig.getoption("exhaustive")
    program = build.workload(name, None if is_exhaustive else WORKLOAD_SIZES[name])
    limits = images.kernels(images.only_image(stock.link(program).output))
    link = ours.link(program)
    needs = images.kernels(images.only_image(link.output))

    assert link.units["compiled"] > 1
    assert needs.keys() == limits.keys()
    assert [(kernel, resource, needs[kernel][resource], limit)
            for kernel in limits for resource, limit in limits[kernel].items()
            if needs[kernel][resource] > limit] == []
