"""A toolchain with no worker: its own linker is the job, and its links are cached whole."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import toolchain
from harness.toolchain import CUDA, llvm_dir, llvm_tool, system_tool
from support import images
from support.builder import PROGRAMS
from support.libraries import ANSWER_CALLER, archive
from support.linkers import run_link
from support.packer import ANSWER, ASK, NEVER_INLINE, SCALE, SCALE_CALLER, kernel
from support.toolchains import DOORS, linked_by, old_driver_program, static_toolchain
from support.tools import write_script

NOTICE = "offload-linkd toolchain add"
either_version = pytest.mark.parametrize("llvm", [20, 21], ids="llvm{}".format)
one_version = pytest.mark.parametrize("llvm", [21], ids="llvm{}".format)


@pytest.fixture
def ours(ours):
    ours.makes_stock_images = True
    return ours


@pytest.fixture
def program(build):
    return build.for_target("hip-gfx90a-21")


def through(build, door, llvm, sources=None):
    target, options = DOORS[door]
    return build.for_target(f"{target}-{llvm}", sources, **options)


@either_version
@pytest.mark.parametrize("door", DOORS)
def test_unchanged_link_is_a_hit(build, ours, stock, toolkit, llvm, door):
    program = through(build, door, llvm)
    cold, warm = (ours.link(program, "-no-pie", toolkit=toolkit) for _ in range(2))
    expected = stock.link(program, "-no-pie", toolkit=toolkit)

    assert not cold.was_hit and warm.was_hit
    [notice] = cold.stderr.splitlines()
    assert notice.endswith(f"{NOTICE} {llvm_tool(llvm, 'clang').resolve()}") and warm.stderr == ""
    assert warm.registration_calls() == expected.registration_calls() != []
    assert (images.kernels(images.only_image(warm.output))
            == images.kernels(images.only_image(expected.output)))
    explanation = ours.daemon.explanation()
    assert explanation["output"] == str(warm.output)
    assert NOTICE in explanation["images"][0]["one_module_because"]


@one_version
@pytest.mark.parametrize("door", DOORS)
def test_toolchain_linker_gives_the_same_bytes_again(build, ours, llvm, door):
    program = through(build, door, llvm)
    toolkit = f"--cuda-path={toolchain.toolkit_for_old_wrappers(ours.directory / 'toolkit')}"
    assert ours.link(program, toolkit, NOTICES="off").stderr == ""
    ours.link(program, toolkit, VERIFY="on")
    report = ours.daemon.command("compare", "--", *program.link_command(ours.new_output()), toolkit)
    assert re.search(r"the same instructions in (\d+) of \1 kernels|byte for byte", report)


@one_version
def test_key_has_the_inputs_their_order_and_the_words(ours, stock, pack, llvm, tmp_path):
    caller, scale = pack.code("caller", SCALE_CALLER), pack.code("scale", SCALE)
    library = archive(tmp_path / "libspare.a", [pack.code("spare", kernel("spare"))])
    for words in [[caller, scale], [scale, caller], [caller, scale, "-mllvm", NEVER_INLINE],
                  [caller, scale, f"-L{tmp_path}", "-lspare"],
                  [caller, scale, "--whole-archive", library]]:
        link = ours.call_lld(llvm, *words)
        assert not link.was_hit
        assert (images.amdgpu_instructions(link.output)
                == images.amdgpu_instructions(stock.call_lld(llvm, *words).output))
    renamed = shutil.copy(caller, tmp_path / "renamed.o")
    assert ours.call_lld(llvm, renamed, scale, "--threads=1").was_hit


@one_version
def test_key_has_the_linkers_libraries(ours, pack, llvm, tmp_path):
    prefix = tmp_path / "llvm"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").mkdir()
    shutil.copy(llvm_tool(llvm, "lld"), prefix / "bin")
    for path in llvm_dir(llvm).glob("lib/*.so.*"):
        if path.name != "libz.so.1":
            (prefix / "lib" / path.name).symlink_to(path)
    library = Path(shutil.copy(llvm_dir(llvm) / "lib/libz.so.1", prefix / "lib"))
    code = pack.code("one", kernel("one"))

    assert [ours.call_lld(llvm, code, LLVM_DIR=str(prefix)).was_hit for _ in range(2)] == [
        False, True]
    library.write_bytes(library.read_bytes() + b"\0")
    assert not ours.call_lld(llvm, code, LLVM_DIR=str(prefix)).was_hit

    (prefix / "lib").rename(prefix / "elsewhere")
    ours.daemon.variables["LD_LIBRARY_PATH"] = str(prefix / "elsewhere")
    link = ours.call_lld(llvm, code, LLVM_DIR=str(prefix), delegated=1)
    assert "needs LD_LIBRARY_PATH" in link.stderr


@pytest.mark.parametrize("llvm", [19, 20, 21, 22], ids="llvm{}".format)
def test_input_that_names_another_file_is_delegated(ours, pack, llvm, tmp_path):
    """An lld that the user chose has no worker, whatever its version."""
    real = shlex.quote(str(llvm_tool(llvm, "lld")))
    chosen = write_script(tmp_path / "tools/lld", f'exec {real} "$@"')
    ours.daemon.variables["COMPILER_PATH"] = str(chosen.parent)
    (tmp_path / "data").write_text("nop\n")
    answer = pack.code("answer", f'const char *path = "client-library/a.include.h";\n{ANSWER}')
    library = archive(tmp_path / "libanswer.a", [answer])
    assert "cached only as a whole" in ours.call_lld(llvm, answer).stderr

    include = f'.section .rodata\\n.InCbin \\"{tmp_path / "data"}\\"\\n.text'
    pragma = f'#pragma comment(lib, "{library}")\n{ASK}'
    for inputs in [[pack.code("outside", f'__asm__("{include}");{kernel("one")}')],
                   [pack.code("inside", f'KERNEL void one(void) {{ __asm__("{include}"); }}')],
                   [pack.code("pragma", pragma)],
                   [pack.code("one", kernel("one")), pack.code("native", pragma, native=True)],
                   [pack.code("ask", ASK), archive(tmp_path / "thin.a", [answer], thin=True)]]:
        link = ours.call_lld(llvm, *inputs, delegated=1, check=False)
        assert re.search(f"{inputs[-1].name}, which may name other files", link.stderr)


def test_word_that_asks_for_another_file_is_delegated(ours, program):
    link = ours.link(program, "-Xoffload-linker", "-Map=device.map", delegated=1)
    assert "device.map" in link.files and len(link.stderr.splitlines()) == 1
    ours.link(program, "-Xoffload-linker", "-plugin-opt=dwo_dir=dwo", delegated=1)


def test_failure_is_the_linkers_own_and_is_printed_once(build, ours):
    link = ours.link(through(build, "new-driver", 21, ANSWER_CALLER), check=False)
    assert link.returncode and link.links["failed"] == 1
    assert len(re.findall(r"undefined.*answer", link.stderr)) == 1 and "input-" not in link.stderr
    assert "answer" in ours.daemon.explanation()["error"]


@one_version
def test_linker_that_fails_only_as_a_job_still_links(ours, pack, llvm, tmp_path):
    real = shlex.quote(str(llvm_tool(llvm, "lld")))
    write_script(tmp_path / "llvm/bin/lld",
                 f'[ "$3" = --version ] || printenv LICENCE || exit 1\nexec {real} "$@"')
    ours.daemon.variables["LICENCE"] = "yes"
    link = ours.call_lld(llvm, pack.code("one", kernel("one")), LLVM_DIR=str(tmp_path / "llvm"),
                         delegated=1)
    assert set(images.kernels(link.output)) == {"one"} and "failed as a job" in link.stderr


@one_version
def test_script_is_cached_only_if_its_text_shows_all_that_it_uses(ours, pack, llvm, tmp_path):
    real, words = shlex.quote(str(llvm_tool(llvm, "lld"))), tmp_path / "words"
    code = [pack.code("caller", SCALE_CALLER), pack.code("scale", SCALE)]

    def link(script, **options):
        write_script(tmp_path / "llvm/bin/lld", script)
        return ours.call_lld(llvm, *code, LLVM_DIR=str(tmp_path / "llvm"), **options)

    for text, makes_call in [("", False), ("--lto-O0", True)]:
        words.write_text(text)
        ours.daemon.variables["SITE_FLAGS"] = text
        for each in [link(f'exec {real} "$@" @{words}'),
                     link(f'exec {real} "$@" $SITE_FLAGS', delegated=1)]:
            assert ("scale" in images.amdgpu_instructions(each.output)) == makes_call


def test_linker_in_compiler_path_gets_the_link_of_a_replaced_wrapper(build, ours, tmp_path):
    real = shlex.quote(str(llvm_tool(22, "ld.lld")))
    write_script(tmp_path / "tools/ld.lld", f'exec {real} "$@" --lto-O0')
    program = build.for_target("hip-gfx90a-22")
    assert not images.amdgpu_makes_calls(ours.link(program).output)
    ours.daemon.variables["COMPILER_PATH"] = str(tmp_path / "tools")
    assert images.amdgpu_makes_calls(ours.link(program).output)


def test_cuda_that_is_not_bitcode_is_told_what_would_help(build, ours, toolkit):
    link = ours.link(build.for_target("cuda-sm_80-21", lto=False), toolkit=toolkit, delegated=1)
    assert re.search(f"-foffload-lto, or run: {NOTICE} ", link.stderr)


def test_another_machine_hits_through_the_remote(new_linker, new_remote, program):
    remote = new_remote("file")
    key = new_linker(serve=False).daemon.new_key()
    first, second = (new_linker(SIGNING_KEY=key, **remote.settings) for _ in range(2))
    first.makes_stock_images = second.makes_stock_images = True
    first.link(program)
    first.daemon.command("flush")
    assert second.link(program).units == {"hit": 0, "remote_hit": 1, "compiled": 0}


@pytest.mark.parametrize("door", DOORS)
def test_shared_daemon_confines_the_linker_if_it_is_one_of_its_tools(build, new_linker, door):
    ours = new_linker(SHARED="on", TOOL_DIRS=f"{llvm_dir(21)}/bin:{CUDA}/bin")
    ours.makes_stock_images = True
    # Only fatbinary is a script there.
    toolkit = toolchain.toolkit_for_old_wrappers(ours.directory / "toolkit")
    ours.link(through(build, door, 21), f"--cuda-path={toolkit}")
    status = ours.daemon.status()
    assert (status["service"]["declined"], status["time"]["worked_ms"] > 0) == (0, True)


def test_shared_daemon_declines_any_other_linker(new_linker, program):
    ours = new_linker(SHARED="on")
    ours.makes_stock_images = True
    ours.link(program)
    assert ours.daemon.status()["service"]["declined"] == 1


def test_caller_is_known_behind_links_launchers_and_scripts(ours, program, tmp_path):
    """conda-forge's 21 has LLVM 23's library in its prefix too."""
    clang = llvm_tool(21, "clang++")
    (tmp_path / "amdclang++").symlink_to(clang)
    script = write_script(tmp_path / "mpicxx", f'{shlex.quote(str(clang))} "$@"; exit')
    logger = write_script(tmp_path / "logging/clang-linker-wrapper", shlex.quote(
        str(ours.daemon.shim_dir / "clang-linker-wrapper")) + ' "$@"; exit')
    ours.daemon.variables["CCACHE_DIR"] = str(tmp_path / "ccache")
    assert str(clang.resolve()) in ours.link(program).stderr
    execer = write_script(tmp_path / "execing/clang-linker-wrapper", "exec " + shlex.quote(
        str(ours.daemon.shim_dir / "clang-linker-wrapper")) + ' "$@"')
    assert ours.link(linked_by(program, clang, f"-B{execer.parent}"), DISABLE="on").stderr == ""
    for command in [[tmp_path / "amdclang++"], [script], [system_tool("ccache"), clang],
                    [clang, f"-B{logger.parent}"], [clang, f"-B{execer.parent}"]]:
        link = ours.link(linked_by(program, *command))
        assert link.was_hit and link.stderr == ""


def test_library_that_only_lies_in_the_prefix_is_not_taken_for_the_callers(build, ours, tmp_path):
    clang = static_toolchain(tmp_path / "llvm", 21)
    (tmp_path / "llvm/lib64").mkdir()
    (tmp_path / "llvm/lib64/libLLVM.so.22.1").symlink_to(llvm_dir(22) / "lib/libLLVM.so.22.1")
    program = old_driver_program(build, clang)
    assert ours.link(program).stderr.endswith(f"{NOTICE} {clang}\n")
    assert ours.link(program).was_hit


def test_wrapper_called_by_no_clang_is_not_guessed_from_its_options(ours, pack, llvm):
    """Such a call gets the stock wrapper of its dialect, whose inner clang says who it is."""
    telltale = "--opt-level=O2" if llvm == 19 else "--should-extract=gfx90a"
    link = ours.call(llvm, pack("one", kernel("one")), telltale, LLVM_DIR="",
                     delegated=int(llvm == 19))
    assert link.links["total"] == 1
    assert images.kernel_names(link.output) == {"gfx90a": {"one"}}


@pytest.fixture
def clang_23(tmp_path):
    """conda-forge has only its compiler. 22's packager stands in for its own, which writes 2."""
    (tmp_path / "one.hip").write_text('#include "bare.h"\n__global__ void one(int *x) { *x = 1; }')
    write_script(tmp_path / "tools/llvm-offload-binary", f"""\
{shlex.quote(str(llvm_tool(22, "llvm-offload-binary")))} "$@" || exit
printf '\\2' | /bin/dd of="$2" bs=1 seek=4 conv=notrunc status=none""")
    return [llvm_tool(23, "clang"), f"-B{tmp_path / 'tools'}", "--offload-arch=gfx90a", "-O3",
            "-nogpuinc", "-nogpulib", f"-I{PROGRAMS}", "-fPIC", tmp_path / "one.hip"]


@pytest.mark.parametrize("flags", [["-c"], ["-fgpu-rdc", "-shared", "-no-hip-rt"]], ids=" ".join)
def test_clang_23s_command_and_container_reach_its_wrapper_unchanged(ours, clang_23, tmp_path,
                                                                     flags):
    write_script(tmp_path / "tools/clang-linker-wrapper", """\
printf '%s\\n' "$@" | sed -E 's/-[0-9a-f]{6}\\././; s,=.*/(clang-offload-bundler),=\\1,' >words
for word; do
    [ "$last" = -o ] && touch "$word"
    case $word in *one-*.o | *.out) cat "$word" >>inputs ;; esac
    last=$word
done
echo "${COMPILER_PATH%%:*}" >inner""")
    direct, link = ours.new_output(), ours.new_output()
    command = [*clang_23, "-cuid=one", *flags, "-o", "program"]
    run_link(command, direct, toolchain.environment())
    run_link(ours.daemon.through_shim(command), link, ours.daemon.environment())

    for name in ["words", "inputs"]:
        assert link.with_name(name).read_bytes() == direct.with_name(name).read_bytes()
    assert images.CONTAINER_MAGIC + b"\2" in link.with_name("inputs").read_bytes()
    inner = Path(link.with_name("inner").read_text().strip())
    assert {path.name for path in inner.iterdir()} == {"ld.lld", "clang-nvlink-wrapper"}


def test_clang_23_with_no_wrapper_is_told_so(ours, clang_23, tmp_path):
    done = subprocess.run(ours.daemon.through_shim([*clang_23, "-c"]), cwd=tmp_path, text=True,
                          env=ours.daemon.environment() | {"PATH": "/absent"}, capture_output=True)
    assert done.returncode
    assert re.search(r"needs the stock clang-linker-wrapper, which is neither beside \S*clang-23",
                     done.stderr)
