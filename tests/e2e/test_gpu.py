"""Split CUDA kernels on an NVIDIA GPU. Without one, the programs are linked but not run."""

import subprocess

import pytest

from harness import toolchain

EXPECTED = """\
variables: 121 276
shared memory: 155 0
shared memory: 961 0
function pointer: -1 -32
function pointer: 122 153
"""


@pytest.fixture(scope="module")
def gpu_arch():
    """The first GPU's architecture, or None."""
    probe = subprocess.run([toolchain.llvm_tool(19, "nvptx-arch")], capture_output=True, text=True)
    return next(iter(probe.stdout.split()), None)


@pytest.mark.parametrize("split", ["on", "max"])
def test_split_kernels_share_state_on_a_gpu(build, ours, gpu_arch, llvm, split):
    arch = gpu_arch or "sm_80"
    with_runtime = toolchain.bare_cuda(19, arch).linking_with(*toolchain.cuda_runtime())
    recipe = with_runtime if llvm == 19 else toolchain.cuda(arch)
    link = ours.link(build(recipe.with_flags("-O2"), "launch"), SPLIT=split)
    assert link.units["compiled"] > (1 if split == "max" else 0)

    if not gpu_arch:
        pytest.skip("linked, but there is no NVIDIA GPU to run on")
    assert link.run() == EXPECTED
