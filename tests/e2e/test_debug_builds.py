"""Unoptimised and debug builds that one stock wrapper or the other gets wrong."""

import pytest

from harness import toolchain
from support import images


def test_cuda_lto_links_with_debug_information_and_no_level(build, ours, llvm):
    runtime = build(toolchain.Recipe(llvm, ()), "recording-runtime")
    program = build(toolchain.bare_cuda(llvm, "sm_80").with_flags("-g"), "kernels")
    image = images.only_image(ours.link(program, *runtime.objects).output)
    assert "_Z5countPi" in images.kernels(image)
    assert ".debug_info" in images.debug_sections(image)


def test_nvidia_debug_image_is_the_same_from_every_cold_link(build, new_linker, llvm):
    program = build(build.recipe(f"cuda-sm_80-{llvm}").with_flags("-O0", "-g"), "kernels")
    assert new_linker().link(program).bytes == new_linker().link(program).bytes


@pytest.mark.parametrize("llvm", [19])
def test_openmp_gpu_runtime_links_unoptimised(build, ours, llvm, pack):
    """Unoptimised, the runtime keeps its assertions, which print through the GPU's libc."""
    libc = pack.code("libc", "void *stdout;\nint rpc_fprintf(void) { return 0; }")
    program = build.for_target(f"openmp-gfx90a-{llvm}")
    assert (images.kernel_names(ours.link(program, "-O0", "-Xoffload-linker", libc).output)
            == images.kernel_names(ours.link(program).output))
