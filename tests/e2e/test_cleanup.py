"""A test that fails ends what it started, so that it cannot disturb the ones after it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.daemon import BUILD_DIR
from support.linkers import TIMEOUT_S

FAILING = """\
import subprocess
from pathlib import Path

from harness.measure import process_tree


def test_fails(trapped, new_linker):
    ours = new_linker(serve=False, STALL_TIMEOUT="0")
    clang, _, _ = trapped.start(ours)
    orphan = subprocess.check_output("setsid sleep 1000 >&- 2>&- & echo $!", shell=True)
    started = [*process_tree(clang.pid), *process_tree(ours.daemon.status()["pid"]), int(orphan)]
    Path("started").write_text(" ".join(map(str, started)))
    assert False
"""


@pytest.mark.release
def test_failed_test_leaves_no_process_and_no_error(trapped, tmp_path):
    here = Path(__file__).parent
    (tmp_path / "test_failing.py").write_text(FAILING)
    inherited = {name: value for name, value in os.environ.items() if "XDIST" not in name}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-c", here / "pytest.ini", "-p", "conftest",
         f"--basetemp={tmp_path / 'inner'}", "test_failing.py"], cwd=tmp_path, text=True,
        env=inherited | {"PYTHONPATH": f"{here}:{here.parents[1] / 'scripts'}",
                         "OFFLOAD_LINKD_BUILD_DIR": str(BUILD_DIR)},
        stdout=subprocess.PIPE, timeout=TIMEOUT_S)
    assert " 1 failed in " in run.stdout.splitlines()[-1], run.stdout
    started = (tmp_path / "started").read_text().split()
    # Clang, the shim, the daemon, a worker, its job, ptxas and the orphan.
    assert len(started) >= 7
    assert not [pid for pid in started if Path("/proc", pid).exists()]
