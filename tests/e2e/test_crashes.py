"""What a user is told, and given, when LLVM crashes."""

import re
import subprocess

import pytest

from harness.toolchain import llvm_tool
from support.packer import GFX90A, kernel

# The AMDGPU back end aborts on another target's intrinsic.
CRASHER = """\
int thread(void) __asm("llvm.nvvm.read.ptx.sreg.tid.x");
KERNEL void doomed(int *out) { *out = thread(); }
"""


@pytest.fixture
def objects(pack):
    return [pack("fine", kernel("innocent")), pack("broken", CRASHER)]


def test_crash_names_its_kernels_and_files_and_harms_no_other_link(ours, llvm, objects):
    link = ours.call(llvm, *objects, check=False, SPLIT="max")
    assert (link.returncode, link.files, link.links["failed"]) == (1, set(), 1)
    assert "Cannot select" in link.stderr
    assert f"LLVM {llvm} crashed" in link.stderr
    assert f"while compiling the kernel 'doomed', from {objects[1]}\n" in link.stderr
    assert ours.call(llvm, objects[0], SPLIT="max").units["compiled"] == 0
    assert ours.daemon.status()["pid"] == ours.daemon.pid


def test_save_temps_leaves_a_reproducer(ours, llvm, objects):
    link = ours.call(llvm, "--save-temps", *objects, check=False)
    [worker] = re.findall(r"run (.*) --replay", link.stderr)
    job, bitcode = (link.output.with_name(f"program.crash.{name}") for name in ["job", "0.bc"])
    for command in [[worker, "--replay", job],
                    [llvm_tool(llvm, "llc"), f"-mcpu={GFX90A.arch}", bitcode, "-o", "-"]]:
        again = subprocess.run(command, capture_output=True, text=True, cwd=link.output.parent)
        assert again.returncode != 0
        assert "Cannot select" in again.stderr


def test_lld_leaves_a_reproducer_too(ours, pack):
    link = ours.call_lld(pack.llvm, "-save-temps", pack.code("broken", CRASHER), check=False)
    assert "--replay" in link.stderr
    assert [name for name in link.files if name.endswith(".crash.job")]


def test_job_that_is_killed_every_time_is_an_error_that_names_its_kernels(ours, trapped):
    trapped.install_ptxas("kill -KILL $$")
    link = ours.link(trapped.program, toolkit=trapped.toolkit, check=False)
    assert (link.returncode, link.files) == (1, set())
    assert "perhaps for memory" in link.stderr
    assert re.search(r"while compiling .*\.o\n", link.stderr)
