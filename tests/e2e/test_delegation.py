"""Links that are handed to the stock wrapper."""

import shlex
import subprocess

import pytest

from harness.toolchain import llvm_tool
from support import images
from support.packer import ANSWER, ASK, GFX90A, SM_80, X86_64, kernel
from support.tools import write_script


def reasons(link):
    return {reason: count for reason, count in link.delegations.items() if count}


@pytest.mark.parametrize("llvm, target, words", [
    (19, GFX90A, ["-mllvm", "-info-output-file=log"]),
    (22, GFX90A, ["-mllvm", "-info-output-file=log"]),
    (19, SM_80, ["--ptxas-arg=--no-fastreg"]),
    (19, GFX90A, ["--device-linker=-Wl,--sort-common"]),
    (22, GFX90A, ["--device-linker=--sort-common"])],
    ids=["llvm-19", "llvm-22", "ptxas-19", "linker-19", "linker-22"])
def test_unknown_word_for_a_device_tool_is_delegated(ours, llvm, pack, target, words):
    link = ours.call(llvm, pack("one", kernel("one"), target), *words, delegated=1)
    assert reasons(link) == {"option": 1}
    assert images.kernel_names(link.output) == {target.arch: {"one"}}


@pytest.mark.parametrize("assembly", [".INCBIN {}", r".irp w,bin\n.inc\\w {}\n.endr",
                                      r".macro m w\n.\\w {}\n.endm\nm incbin"],
                         ids=["plain", "irp", "macro"])
def test_code_that_reads_a_file_while_it_is_assembled_is_delegated(ours, llvm, pack, tmp_path,
                                                                   assembly):
    data = tmp_path / "data"
    data.write_bytes(b"included when assembled")
    directives = assembly.format(f'\\"{data}\\"')
    source = f'__asm__(".section .rodata\\n{directives}\\n.text");\n{ANSWER}'
    lto = ["--device-compiler=-flto"] if llvm == 22 else []
    link = ours.call(llvm, pack("includer", source, X86_64), *lto, delegated=1)
    assert reasons(link) == {"input": 1}
    assert data.read_bytes() in images.only_image(link.output).read_bytes()


def test_code_that_names_a_library_for_the_linker_is_delegated(ours, pack, tmp_path):
    library = tmp_path / "libanswer.a"
    subprocess.run(["ar", "rcs", library, pack.code("answer", ANSWER, native=True)], check=True)
    asker = pack("ask", f'#pragma comment(lib, "{library}")\n{ASK}', native=True)
    link = ours.call(pack.llvm, asker, delegated=1)
    assert reasons(link) == {"input": 1}
    assert images.kernel_names(link.output) == {"gfx90a": {"ask"}}


def test_pass_that_reads_a_file_is_delegated(ours, pack, llvm):
    pipeline = "memprof-use<profile-filename=absent>"
    word = f"--device-linker=--lto-newpm-passes={pipeline}"
    link = ours.call(llvm, pack("one", kernel("one")), word, delegated=1, check=False)
    assert reasons(link) == {"option": 1}


@pytest.mark.parametrize("llvm", [22])
def test_unknown_word_for_clang_is_left_to_the_stock_wrapper_alone(ours, llvm, pack):
    link = ours.call(llvm, pack("one", kernel("one")), "--device-compiler=-fno-strict-aliasing")
    assert link.links["miss"] == 1 and link.stderr == ""
    assert images.kernel_names(link.output) == {"gfx90a": {"one"}}


def test_wrapper_that_brings_no_link_back_counts_as_delegated(ours, llvm, pack, tmp_path):
    """19 runs LTO itself, so its linker gets no bitcode."""
    real = shlex.quote(str(llvm_tool(llvm, "clang-linker-wrapper")))
    write_script(tmp_path / "llvm/bin/clang-linker-wrapper", f'echo its own; exec {real} "$@"')
    link = ours.call(llvm, pack("one", kernel("one")), delegated=int(llvm == 19),
                     LLVM_DIR=str(tmp_path / "llvm"))
    assert reasons(link) == ({"toolchain": 1} if llvm == 19 else {})
    assert link.stdout == "its own\n" and len(link.stderr.splitlines()) == 1
    assert images.kernel_names(link.output) == {"gfx90a": {"one"}}


def test_extra_options_reach_a_delegated_link(ours, llvm, pack):
    link = ours.call(llvm, pack("one", kernel("one")), "-mllvm", "-info-output-file=log",
                     delegated=1, EXTRA_LINK_OPTIONS="-soname=extra")
    assert "soname: [extra]" in images.readelf(link.output, "--dynamic")


def test_clangs_time_trace_and_remark_options_are_not_delegated(build, ours):
    link = ours.link(build.for_target("hip-gfx90a-22"), "-ftime-trace", "-Rno-pass")
    assert link.links["total"] == 1
