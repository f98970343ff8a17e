"""Finding device code: native objects, archives and response files."""

import shlex
import subprocess

import pytest

from harness.toolchain import Recipe, llvm_tool
from support import images
from support.builder import NVIDIA_TARGETS, OPENMP_OUTPUT
from support.libraries import ANSWER_CALLER, archive, compile_answer_for_amdgpu

pytestmark = pytest.mark.alternating

UNUSED_KERNEL = """\
#include "bare.h"
__global__ void spare(int *out) { *out = 1; }
"""


@pytest.mark.parametrize("target", NVIDIA_TARGETS)
def test_cubins_link(build, ours, stock, target):
    program = build.for_target(target, lto=False)
    link = ours.link(program)
    assert images.kernel_names(link.output) == images.kernel_names(stock.link(program).output)
    assert link.links["total"] == 1


@pytest.mark.parametrize("native", ["helpers.c", "kernels.c"])
def test_cpu_objects_and_bitcode_call_each_other(build, ours, llvm, native):
    bitcode = build.for_target(f"openmp-cpu-{llvm}")
    objects = build.for_target(f"openmp-cpu-{llvm}", lto=False)
    inputs = [(objects if name == native else bitcode).object(name)
              for name in ["main.c", "kernels.c", "helpers.c"]]
    assert ours.link(bitcode, inputs=inputs, SPLIT="max").run() == OPENMP_OUTPUT


@pytest.mark.parametrize("native", ["main.cu", "state.cu"])
def test_cubins_and_bitcode_call_each_other(build, ours, llvm, native):
    bitcode = build.for_target(f"cuda-sm_80-{llvm}")
    cubins = build.for_target(f"cuda-sm_80-{llvm}", lto=False)
    inputs = [(cubins if name == native else bitcode).object(name)
              for name in ["main.cu", "state.cu"]]
    found = images.kernel_names(ours.link(bitcode, inputs=inputs, SPLIT="max").output)["sm_80"]
    assert len(found) == 5
    assert {"_Z5countPi", "_Z7reversePi"} <= found


def test_bitcode_calls_a_native_amdgpu_object(build, ours, llvm, tmp_path):
    native = compile_answer_for_amdgpu(llvm, tmp_path / "answer.elf", 4242)
    container = tmp_path / "answer.container"
    subprocess.run([llvm_tool(llvm, "clang-offload-packager"), "-o", container,
                    f"--image=file={native},triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip"],
                   check=True)
    carrier = build(Recipe(llvm, ("-Xclang", f"-fembed-offload-object={container}")), {"a.c": ""})

    program = build.for_target(f"hip-gfx90a-{llvm}", ANSWER_CALLER)
    link = ours.link(program, inputs=program.objects + carrier.objects)
    functions = images.amdgpu_instructions(images.only_image(link.output))
    assert f"v_mov_b32_e32 v0, {4242:#x}" in functions["answer"]


@pytest.mark.parametrize("how", ["path", "thin", "searched"])
def test_archive_members_supply_device_code(build, ours, llvm, tmp_path, how):
    program = build.for_target(f"openmp-cpu-{llvm}")
    members = [program.object("helpers.c"), program.object("kernels.c")]
    library = archive(tmp_path / "libparts.a", members, thin=how == "thin")
    reference = [f"-L{tmp_path}", "-lparts"] if how == "searched" else [library]
    assert ours.link(program, inputs=[program.object("main.c"), *reference]).run() == OPENMP_OUTPUT


@pytest.mark.parametrize("language", ["hip-gfx90a", "cuda-sm_80"])
def test_gpu_archive_member_is_taken_when_called(build, ours, stock, llvm, tmp_path, language):
    program = build.for_target(f"{language}-{llvm}")
    library = archive(tmp_path / "libstate.a", [program.object("state.cu")])
    link = ours.link(program, inputs=[program.object("main.cu"), library])
    assert images.kernel_names(link.output) == images.kernel_names(stock.link(program).output)


def test_whole_archive_takes_a_member_that_nothing_calls(build, ours, llvm, tmp_path):
    program = build.for_target(f"hip-gfx90a-{llvm}")
    spare = build.for_target(f"hip-gfx90a-{llvm}", {"spare.cu": UNUSED_KERNEL})
    library = archive(tmp_path / "libspare.a", spare.objects)
    link = ours.link(program, inputs=[*program.objects, "-Wl,--whole-archive", library,
                                      "-Wl,--no-whole-archive"])
    assert "_Z5sparePi" in images.kernel_names(link.output)["gfx90a"]


def test_inputs_are_found_in_nested_response_files(build, ours, llvm, tmp_path):
    program = build.for_target(f"openmp-cpu-{llvm}")
    first, *rest = program.objects
    awkward = tmp_path / "a name with $paces.o"
    awkward.write_bytes(first.read_bytes())
    inner, outer = tmp_path / "inner.rsp", tmp_path / "outer.rsp"
    inner.write_text(f'"{awkward}"\n')
    outer.write_text(shlex.join([*map(str, rest), f"@{inner}"]))
    assert ours.link(program, inputs=[f"-Wl,@{outer}"]).run() == OPENMP_OUTPUT


def test_long_command_line_links(build, ours, llvm, tmp_path):
    """Past 64 KiB, clang hands the wrapper a response file of its own."""
    padding = tmp_path / "padding.rsp"
    padding.write_text(f"-L{tmp_path}/{'x' * 200}\n" * 1000)
    link = ours.link(build.for_target(f"openmp-cpu-{llvm}"), f"@{padding}")
    assert link.run() == OPENMP_OUTPUT
