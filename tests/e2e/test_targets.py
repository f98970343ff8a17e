"""Each kind of device and host that a link can be for."""

import os
import shlex
import subprocess

import pytest

from harness import toolchain
from support import images
from support.packer import ANSWER, ASK, GFX90A, LOADER_OUTPUT, SM_80, VALUE, Target, kernel
from support.tools import write_script

pytestmark = pytest.mark.alternating

AARCH64 = Target("aarch64-unknown-linux-gnu", "")
MACHINES = {toolchain.CPU: "X86-64", AARCH64.triple: "AArch64",
            "powerpc64le-unknown-linux-gnu": "PowerPC64", "s390x-unknown-linux-gnu": "S/390"}
SPIRV64 = Target("spirv64-unknown-unknown", "")
SPIRV32 = Target("spirv32-unknown-unknown", "")
SPIRV_ASK = ASK.replace("int *out", "global int *out")

only_llvm_22 = pytest.mark.parametrize("llvm", [22])


@pytest.fixture
def qemu():
    toolchain.system_tool("aarch64-linux-gnu-gcc")
    return [toolchain.system_tool("qemu-aarch64"), "-L", toolchain.require(toolchain.AARCH64_ROOT)]


@pytest.fixture
def spirv_calls(tmp_path, monkeypatch):
    """Puts recording SPIRV-Tools on PATH, and returns a function that lists the calls so far."""
    record = tmp_path / "spirv-calls"
    record.touch()
    for tool in ["spirv-link", "spirv-val", "spirv-opt"]:
        write_script(tmp_path / "bin" / tool,
                     f'[ "$1" = --version ] || echo {tool} >>{shlex.quote(str(record))}\n'
                     f'exec {shlex.quote(str(toolchain.system_tool(tool)))} "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return lambda: record.read_text().split()


def disassemble_spirv(link):
    [container] = images.containers(link.bytes)
    return subprocess.check_output([toolchain.system_tool("spirv-dis"), "-"],
                                   input=container.image).decode()


def spirv_inputs(pack, target=SPIRV64, native=False):
    return [pack("ask", SPIRV_ASK, target, native=native),
            pack("answer", ANSWER, target, native=native)]


@pytest.mark.parametrize("target", [GFX90A, SM_80], ids=["amdgcn", "nvptx64"])
def test_gpu_image_has_stocks_kernels(ours, stock, llvm, pack, target):
    inputs = [pack("ask", ASK, target), pack("answer", ANSWER, target)]
    assert (images.kernel_names(ours.call(llvm, *inputs).output)
            == images.kernel_names(stock.call(llvm, *inputs).output) == {target.arch: {"ask"}})


def test_32_bit_nvptx_image_is_its_ptx(ours, llvm, pack):
    target = Target("nvptx-nvidia-cuda", "sm_80")
    link = ours.call(llvm, pack("ask", ASK, target), pack("answer", ANSWER + kernel("one"), target),
                     SPLIT="max")
    [container] = images.containers(link.bytes)
    assert container.image_kind == images.IMAGE_PTX
    assert container.image.count(b".address_size 32") == 1
    for expected in [".entry ask(", ".entry one(", str(VALUE)]:
        assert expected.encode() in container.image


@only_llvm_22
def test_amdgcnspirv_bundle_is_stocks(build, ours, stock, llvm):
    recipe = build.recipe("hip-amdgcnspirv-22").with_flags("-use-spirv-backend")
    program = build(recipe, {"main.cu": '#include "bare.h"\n'
                             "__global__ void one(int *out) { *out = 1; }\nint main() {}\n"})
    link, expected = ours.link(program, "-no-pie"), stock.link(program, "-no-pie")
    assert images.bundle_ids(link.output, llvm) == images.bundle_ids(expected.output, llvm)
    assert link.registration_calls() == expected.registration_calls()
    listing = subprocess.check_output(
        [toolchain.system_tool("spirv-dis"), images.only_image(link.output)], text=True)
    assert 'OpEntryPoint Kernel %_Z3onePi "_Z3onePi"' in listing


@only_llvm_22
@pytest.mark.parametrize("native", [False, True], ids=["bitcode", "modules"])
@pytest.mark.parametrize("target, model", [(SPIRV64, "Physical64"), (SPIRV32, "Physical32")],
                         ids=["spirv64", "spirv32"])
def test_spirv_is_linked_and_validated(ours, llvm, pack, spirv_calls, target, model, native):
    listing = disassemble_spirv(ours.call(llvm, *spirv_inputs(pack, target, native)))
    assert f"OpMemoryModel {model}" in listing
    assert '"ask"' in listing and f" {VALUE}\n" in listing
    assert '"answer" Import' not in listing
    assert spirv_calls()[-1] == "spirv-val"
    assert "spirv-link" in spirv_calls() or not native
    assert "spirv-opt" not in spirv_calls()


@only_llvm_22
def test_spirv_bitcode_and_modules_call_each_other(ours, llvm, pack, spirv_calls):
    listing = disassemble_spirv(ours.call(llvm, pack("ask", SPIRV_ASK, SPIRV64),
                                          pack("answer", ANSWER, SPIRV64, native=True)))
    assert f" {VALUE}\n" in listing and '"answer" Import' not in listing
    assert "spirv-link" in spirv_calls()


@only_llvm_22
def test_spirv_opt_runs_on_request(ours, llvm, pack, spirv_calls):
    inputs = spirv_inputs(pack, native=True)
    plain = ours.call(llvm, *inputs)
    optimised = ours.call(llvm, *inputs, f"--device-linker={SPIRV64.triple}=--spirv-opt")
    assert spirv_calls()[-2:] == ["spirv-opt", "spirv-val"]
    assert disassemble_spirv(optimised) != disassemble_spirv(plain)


@only_llvm_22
def test_spirv_image_that_fails_validation_is_an_error(ours, llvm, pack, spirv_calls, tmp_path):
    real = shlex.quote(str((tmp_path / "bin/spirv-val").rename(tmp_path / "real")))
    write_script(tmp_path / "bin/spirv-val",
                 f'[ "$1" = --version ] && exec {real} "$@"\necho unsound >&2; exit 1')
    link = ours.call(llvm, *spirv_inputs(pack), check=False)
    assert link.returncode == 1
    assert "unsound" in link.stderr


@only_llvm_22
def test_intel_spirv_image_is_wrapped_in_elf_as_under_stock(ours, stock, llvm, pack):
    toolchain.system_tool("spirv-link")
    inputs = spirv_inputs(pack, Target("spirv64-intel", ""), native=True)
    image, expected = (images.only_image(linker.call(llvm, *inputs).output)
                       for linker in (ours, stock))
    assert "__openmp_offload_spirv_0" in images.section_alignments(image)
    assert images.machine(image) == images.machine(expected)
    dump = "--hex-dump=.note.inteloneompoffload"
    assert images.readelf(image, dump) == images.readelf(expected, dump)


@pytest.mark.parametrize("triple", MACHINES)
def test_cpu_target_is_device_and_host(ours, llvm, pack, triple):
    inputs = [pack(name, source, Target(triple, ""), host=triple)
              for name, source in [("ask", ASK), ("answer", ANSWER)]]
    link = ours.call(llvm, *inputs, f"--host-triple={triple}")
    image = images.only_image(link.output)
    assert MACHINES[triple] in images.machine(image)
    assert MACHINES[triple] in images.machine(link.output)
    assert {"ask", "answer"} <= images.exported(image)


def test_aarch64_program_loads_its_aarch64_image(build, ours, llvm, pack, qemu):
    loader = build.loader(llvm, f"--target={AARCH64.triple}")
    code = pack("answer", ANSWER, AARCH64, host=AARCH64.triple)
    link = ours.link(loader, "-fuse-ld=bfd", inputs=[*loader.objects, code])
    assert link.run(*qemu) == LOADER_OUTPUT


def test_aarch64_program_registers_as_under_stock(build, ours, stock, llvm, qemu):
    cross = f"--target={AARCH64.triple}"
    runtime = build(toolchain.Recipe(llvm, (cross,)), "recording-runtime")
    recipe = toolchain.bare_hip(llvm, "gfx90a").with_flags(cross, "-O2").compiling_with("-xhip")
    program = build(recipe, "kernels")
    calls, expected = (
        linker.link(program, "-no-pie", "-nostdlib++", *runtime.objects).registration_calls(*qemu)
        for linker in (ours, stock))
    assert calls == expected
    assert "_Z5countPi" in "".join(calls)


def test_unknown_triple_is_an_error_that_lists_the_supported(ours, llvm, pack):
    triple = "riscv64-unknown-linux-gnu"
    link = ours.call(llvm, pack("answer", ANSWER, Target(triple, "")), check=False)
    assert link.returncode == 1
    for name in [triple, "amdgcn", "nvptx64", "x86_64", "aarch64", "s390x"]:
        assert name in link.stderr
