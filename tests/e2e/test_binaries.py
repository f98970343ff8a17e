"""What the executables are made of, and what they run."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.toolchain import require
from support.builder import GPU_TARGETS
from support.linkers import run_link


@pytest.mark.release
def test_stripped_shim_is_at_most_256_kb(ours, tmp_path):
    stripped = tmp_path / "shim"
    subprocess.run(["strip", "-o", stripped, ours.daemon.shim_dir / "clang-linker-wrapper"],
                   check=True)
    assert stripped.stat().st_size <= 256_000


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
