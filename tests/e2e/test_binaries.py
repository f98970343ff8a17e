"""What the executables are made of, what they run, and installing them."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.daemon import BUILD_DIR
from harness.toolchain import REPO, require
from support.builder import GPU_TARGETS, OPENMP_OUTPUT
from support.linkers import run_link


def test_stripped_shim_is_at_most_100_kb(ours, tmp_path):
    stripped = tmp_path / "shim"
    subprocess.run(["strip", "-o", stripped, ours.daemon.shim_dir / "clang-linker-wrapper"],
                   check=True)
    assert stripped.stat().st_size <= 100_000


def test_neither_shim_nor_daemon_loads_llvm(build, ours):
    ours.link(build.for_target("hip-gfx90a-19"))
    shim = subprocess.check_output(["ldd", ours.daemon.shim_dir / "clang-linker-wrapper"],
                                   text=True)
    daemon = Path(f"/proc/{ours.daemon.pid}/maps").read_text()
    for libraries in [shim, daemon]:
        assert "libc.so" in libraries
        assert "libLLVM" not in libraries


@pytest.mark.parametrize("target", GPU_TARGETS)
def test_no_tool_of_clangs_does_the_device_link(build, new_linker, tmp_path, target):
    ours = new_linker(serve=False)
    program, output, trace = build.for_target(target), ours.new_output(), tmp_path / "trace"
    link = ours.daemon.through_shim(program.link_command(output))
    # The link starts the daemon, so one trace covers both; it ends when the daemon does.
    run_link([require(Path("/usr/bin/strace")), "-f", "-e", "trace=execve", "-o", trace,
              "sh", "-c", '"$@"; linked=$?; "$0" stop; exit $linked', ours.daemon.executable,
              *link], output, ours.daemon.environment())

    executed = [Path(path) for path in re.findall(r'execve\("([^"]+)"', trace.read_text())]
    assert f"worker-{program.recipe.llvm}" in [path.name for path in executed]
    assert [path for path in executed if path.name.startswith("clang")] == [
        Path(link[0]), ours.daemon.shim_dir / "clang-linker-wrapper"]


def test_installed_tree_links(build, new_linker, tmp_path, llvm):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", BUILD_DIR, "--prefix", prefix], check=True)
    ours = new_linker(prefix / "bin/offload-linkd", serve=False)
    assert ours.link(build.for_target(f"openmp-cpu-{llvm}")).run() == OPENMP_OUTPUT
    assert ours.daemon.shim_dir.is_relative_to(prefix)
    assert Path(f"/proc/{ours.daemon.status()['pid']}/exe").resolve().is_relative_to(prefix)


def test_build_with_one_llvm_version_links(build, new_linker, tmp_path):
    program, tree = build.for_target("openmp-cpu-22"), tmp_path / "build"
    subprocess.run(["cmake", "-S", REPO, "-B", tree, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug",
                    "-DOFFLOAD_LINKD_LLVM_VERSIONS=22", "-DBUILD_TESTING=OFF"], check=True)
    subprocess.run(["cmake", "--build", tree], check=True)
    assert [path.name for path in tree.glob("libexec/offload-linkd/worker-*")] == ["worker-22"]
    assert new_linker(tree / "bin/offload-linkd").link(program).run() == OPENMP_OUTPUT
