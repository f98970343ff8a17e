"""A tool's key covers the program that does its work, behind any stub or script."""

import re
import shutil
import subprocess

import pytest

from harness.toolchain import CUDA, cuda_tool, llvm_tool, system_tool
from support.packer import SM_80, Target, kernel
from support.processes import eventually
from support.stubs import Stub, compile_program
from support.tools import write_script

pytestmark = pytest.mark.parametrize("llvm", [22], ids="llvm{}".format)


def upgrade(program):
    """It gets other bytes, and tells the same version."""
    with open(program, "ab") as file:
        file.write(b"\0")


def linker_version(link):
    return int(re.search(rb"LLD (\d+)", link.bytes)[1])


@pytest.fixture
def link_with_own_lld(ours, pack, tmp_path):
    """Links with tools/lld, which the test makes."""
    ours.makes_stock_images = True
    ours.daemon.variables["COMPILER_PATH"] = str(tmp_path / "tools")
    pack.llvm = 19  # Both versions of lld read its bitcode.
    code = pack.code("one", kernel("one"))
    return lambda **options: ours.call_lld(22, code, **options)


@pytest.fixture
def link_cuda(pack, tmp_path):
    """Links with the tools in cuda/bin, and with the real ones where the test has made none."""
    carrier = pack("one", kernel("one"), SM_80, "cuda")

    def link(ours, **options):
        # A delegated link's clang passes over a toolkit that lacks any of these.
        (tmp_path / "cuda/bin").mkdir(parents=True, exist_ok=True)
        for name in ["include", "lib64", "nvvm", "bin/ptxas", "bin/nvlink", "bin/fatbinary"]:
            if not (tmp_path / "cuda" / name).exists():
                (tmp_path / "cuda" / name).symlink_to(CUDA / name)
        word = f"--cuda-path={tmp_path / 'cuda'}"
        return ours.call(22, carrier, word, f"--device-compiler={word}", **options)
    return link


@pytest.mark.threads
@pytest.mark.parametrize("kind", ["exec", "fork", "static", "own-version"])
def test_stub_that_comes_to_lead_to_another_linker_misses(link_with_own_lld, tmp_path, kind):
    stub = Stub(tmp_path / "tools/lld", llvm_tool(19, "lld"), kind)
    for version, is_hit in [(19, False), (19, True), (22, False), (19, True)]:
        stub.lead_to(llvm_tool(version, "lld"))
        link = link_with_own_lld()
        assert (linker_version(link), link.was_hit) == (version, is_hit)


def test_script_behind_a_stub_is_in_the_key(link_with_own_lld, tmp_path):
    script = tmp_path / "script"
    Stub(tmp_path / "tools/lld", script)
    for words, has_id in [("", False), ("--build-id", True)]:
        write_script(script, f'exec {llvm_tool(22, "lld")} "$@" {words}')
        assert (b".note.gnu.build-id" in link_with_own_lld().bytes) == has_id
    write_script(script, f'exec {llvm_tool(22, "lld")} "$@" $SITE_FLAGS')
    assert "may depend on its environment" in link_with_own_lld(delegated=1).stderr


def assert_upgrade_runs_it_again(stub, link, upgraded):
    for is_upgraded, does_work in [(False, True), (False, False), (True, True)]:
        if is_upgraded:
            upgrade(upgraded)
        link()
        assert stub.did_work() == does_work


@pytest.mark.parametrize("tool", ["ptxas", "nvlink", "fatbinary"])
def test_upgrade_behind_a_cuda_stub_misses(ours, link_cuda, tmp_path, tool):
    real = shutil.copy(cuda_tool(tool), tmp_path)
    stub = Stub(tmp_path / "cuda/bin" / tool, real)
    assert_upgrade_runs_it_again(stub, lambda: link_cuda(ours), real)


def test_upgrade_behind_a_spirv_stub_misses(ours, pack, tmp_path, monkeypatch):
    real = shutil.copy(system_tool("spirv-link"), tmp_path)
    stub = Stub(tmp_path / "tools/spirv-link", real)
    ours.daemon.variables["PATH"] = f"{stub.path.parent}:{ours.daemon.environment()['PATH']}"
    carrier = pack("one", "KERNEL void one(global int *out) { *out = 1; }",
                   Target("spirv64-intel", ""))
    assert_upgrade_runs_it_again(stub, lambda: ours.call(22, carrier), real)


def test_upgrade_behind_a_script_misses_though_the_version_is_the_same(ours, link_cuda, tmp_path):
    real = shutil.copy(cuda_tool("fatbinary"), tmp_path)
    stub = Stub(tmp_path / "behind/fatbinary", real)
    write_script(tmp_path / "cuda/bin/fatbinary", f'{stub.path} "$@"; exit')
    assert_upgrade_runs_it_again(stub, lambda: link_cuda(ours), real)


def test_upgrade_of_a_library_that_a_tool_loads_misses(ours, link_cuda, tmp_path):
    stub = Stub(tmp_path / "cuda/bin/fatbinary", cuda_tool("fatbinary"), "loading")
    library = compile_program("tool-stub", stub.path.with_name("work.so"), "-shared", "-fPIC")
    assert_upgrade_runs_it_again(stub, lambda: link_cuda(ours), library)


def test_upgrade_behind_a_script_that_tells_its_own_version_misses(ours, link_cuda, tmp_path):
    real = shutil.copy(cuda_tool("fatbinary"), tmp_path)
    stub = Stub(tmp_path / "behind/fatbinary", real)
    write_script(tmp_path / "cuda/bin/fatbinary", f"""\
top=$(dirname "$0")/../..
[ "$1" = --version ] && echo 13.0 && exit
exec "$top/{stub.path.relative_to(tmp_path)}" "$@\"""")
    assert_upgrade_runs_it_again(stub, lambda: link_cuda(ours), real)


def test_script_that_does_not_show_its_program_is_not_cached(ours, link_cuda, tmp_path):
    write_script(tmp_path / "cuda/bin/ptxas", f"""\
case "$*" in *sm_80*) exec {cuda_tool("ptxas")} "$@";; esac
uname""")
    assert "gives its arguments to no program" in link_cuda(ours, delegated=1).stderr


def test_tool_that_does_its_own_work_is_watched_only_once(new_linker, link_cuda, tmp_path):
    ours, trace = new_linker(serve=False), tmp_path / "trace"
    with subprocess.Popen([system_tool("strace"), "-f", "--seccomp-bpf", "-e", "trace=execve",
                           "-s", "4096", "-o", trace, ours.daemon.executable, "serve"],
                          env=ours.daemon.environment() | {"ASAN_OPTIONS": "detect_leaks=0"}):
        try:
            assert eventually(lambda: ours.daemon.status()["pid"])
            assert [link_cuda(ours).was_hit for _ in range(2)] == [False, True]
        finally:
            ours.daemon.command("stop")
    assert trace.read_text().count('ptxas", "--version"]') == 1


def test_daemon_that_may_not_watch_caches_only_tools_that_do_their_own_work(new_linker, link_cuda,
                                                                            tmp_path):
    ours = new_linker(serve=False)
    listener = compile_program("seccomp-listener", tmp_path / "listener")
    with subprocess.Popen([listener, ours.daemon.executable, "serve"],
                          env=ours.daemon.environment()):
        try:
            assert eventually(lambda: ours.daemon.status()["pid"])
            assert [link_cuda(ours).was_hit for _ in range(2)] == [False, True]
            for kind in ["exec", "fork"]:
                Stub(tmp_path / "cuda/bin/ptxas", cuda_tool("ptxas"), kind)
                assert "does not let us watch" in link_cuda(ours, delegated=1).stderr
        finally:
            ours.daemon.command("stop")


def test_upgrade_behind_a_shared_daemons_stub_misses(new_linker, link_cuda, tmp_path):
    """A confined job may run what is in the `lib` beside its tool."""
    (tmp_path / "cuda/lib").mkdir(parents=True)
    real = shutil.copy(cuda_tool("ptxas"), tmp_path / "cuda/lib")
    stub = Stub(tmp_path / "cuda/bin/ptxas", real)
    ours = new_linker(SHARED="on", TOOL_DIRS=f"{stub.path.parent}:{CUDA}/bin")
    assert [link_cuda(ours).units["compiled"] for _ in range(2)] == [1, 0]
    upgrade(real)
    assert link_cuda(ours).units["compiled"] == 1
    assert ours.daemon.status()["service"]["declined"] == 0
