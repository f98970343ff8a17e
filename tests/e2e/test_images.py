"""What the device images and fat binaries hold, as the vendors' tools see it."""

import pytest

from harness import primitives, toolchain
from support import images
from support.builder import AMD_TARGETS, GPU_TARGETS


@pytest.mark.parametrize("target", GPU_TARGETS)
def test_split_image_has_stocks_kernels(build, ours, stock, target):
    program = build.for_target(target)
    link = ours.link(program, SPLIT="max")
    assert images.kernel_names(link.output) == images.kernel_names(stock.link(program).output)
    assert link.units["compiled"] > 1


@pytest.mark.parametrize("target", [
    "openmp-gfx90a+gfx906+sm_80-19", "hip-gfx90a+gfx1100-19", "hip-gfx90a+gfx1100-22",
    "cuda-sm_80+sm_90-19", "cuda-sm_80+sm_90-22"])
def test_each_architecture_gets_an_image(build, ours, stock, target):
    program = build.for_target(target)
    link = ours.link(program)
    found = images.kernel_names(link.output)
    assert found.keys() == set(target.split("-")[1].split("+"))
    assert found == images.kernel_names(stock.link(program).output)
    assert link.links["total"] == 1


@pytest.mark.parametrize("target", AMD_TARGETS)
def test_split_amdgpu_image_has_one_metadata_note(build, ours, target):
    link = ours.link(build.for_target(target), SPLIT="max")
    assert images.amdgpu_metadata_notes(images.only_image(link.output)) == 1
    assert link.units["compiled"] > 1


def test_bundler_lists_the_same_bundles_as_stocks(build, ours, stock, llvm):
    program = build.for_target(f"hip-gfx90a+gfx1100-{llvm}")
    bundles = images.bundle_ids(ours.link(program).output, llvm)
    assert bundles == images.bundle_ids(stock.link(program).output, llvm)
    assert "hip-amdgcn-amd-amdhsa--gfx1100" in bundles


def test_cuda_links_under_llvm_19_with_an_unaltered_toolkit(build, ours):
    link = ours.link(build.for_target("cuda-sm_80-19"))
    assert {"_Z5countPi", "_Z7reversePi"} <= images.kernel_names(link.output)["sm_80"]


def test_hidden_cub_kernels_reach_the_image(build, ours, stock):
    recipe = toolchain.cuda("sm_80").with_flags("-O3").compiling_with("-Wno-pass-failed")
    hidden = build(recipe, primitives.generate(primitives.CUB, 1, {}))
    visible = build.workload("cub", 1)

    found = images.kernel_names(ours.link(hidden).output)
    assert found == images.kernel_names(stock.link(visible).output)
    assert found["sm_80"] > images.kernel_names(stock.link(hidden).output)["sm_80"]
