"""OFFLOAD_LINKD_VERIFY, which reruns every hit and compares."""

import shlex
import subprocess

import pytest

from harness import toolchain
from support.linkers import TIMEOUT_S
from support.processes import eventually
from support.trap import TRAP


@pytest.mark.parametrize("target", ["openmp-cpu-19", "openmp-gfx90a-19", "cuda-sm_80-22"])
def test_sound_cache_verifies(build, ours, target):
    program = build.for_target(target)
    cold, verified = ours.link(program), ours.link(program, VERIFY="on")
    assert verified.units["compiled"] == cold.units["compiled"]
    assert verified.stderr == ""
    assert verified.bytes == cold.bytes


@pytest.mark.parametrize("split", ["max", "off"])
def test_records_maps_and_split_debug_information_verify(build, ours, tmp_path, split):
    recipe = build.recipe("hip-gfx90a-22", new_driver=False).with_flags("-g", "-gsplit-dwarf")
    program = build(recipe, "kernels")
    flags = ["-Xoffload-linker", f"--opt-remarks-filename={tmp_path}/record",
             "-Xoffload-linker", f"-Map={tmp_path}/map",
             "-Xoffload-linker", f"--plugin-opt=dwo_dir={tmp_path}/dwo"]
    for verify in ["off", "on"]:
        assert ours.link(program, *flags, SPLIT=split, VERIFY=verify).units["compiled"] > 0
    assert all(any(tmp_path.glob(name)) for name in ["record*", "map", "dwo/*.dwo"])


def test_stale_hit_fails_the_link(build, ours, toolkit, tmp_path):
    """This ptxas changes its ways with a file that no key covers."""
    flags = tmp_path / "flags"
    flags.write_text("")
    (toolkit.root / "bin/ptxas").write_text(
        f'#!/bin/sh\nexec {shlex.quote(str(toolchain.cuda_tool("ptxas")))} "$@" '
        f'$(cat {shlex.quote(str(flags))})\n')
    program = build.for_target("cuda-sm_80-22")
    ours.link(program, toolkit=toolkit)
    flags.write_text("--fmad=false")
    assert ours.link(program, toolkit=toolkit).was_hit

    link = ours.link(program, toolkit=toolkit, check=False, VERIFY="on")
    assert link.returncode == 1
    assert "verification failed" in link.stderr
    assert not link.output.exists()


@pytest.mark.threads
def test_entry_stored_while_the_link_runs_is_verified_too(new_linker, trapped, tmp_path):
    """The link has looked for its units, and found none, when another daemon stores stale ones."""
    flags = tmp_path / "flags"
    flags.write_text("")
    trapped.install_ptxas(TRAP, options=f"$(cat {shlex.quote(str(flags))})")
    ours = new_linker(JOBS="1", STALL_TIMEOUT="0")
    clang, output, _ = trapped.start(ours, stderr=subprocess.PIPE, VERIFY="on")
    flags.write_text("-O0")
    stale = trapped.link(new_linker(CACHE_DIR=ours.daemon.settings["CACHE_DIR"]))
    flags.write_text("")
    trapped.release()

    messages = clang.communicate(timeout=TIMEOUT_S)[1].decode()
    assert (clang.returncode, output.exists()) == (1, False)
    # Each unit differs, with the one of data, and so does the link's shortcut.
    assert messages.count("verification failed") == stale.units["compiled"] + 2


@pytest.mark.threads
def test_link_does_not_take_another_links_run_for_its_own(new_linker, trapped):
    """That run's result is the one that goes into the cache."""
    ours = new_linker(JOBS="2", STALL_TIMEOUT="0")
    plain, _, _ = trapped.start(ours)
    verifying, _ = trapped.launch(ours, VERIFY="on")
    assert eventually(lambda: verifying.poll() is not None)
    assert (verifying.returncode, plain.poll()) == (0, None)
    trapped.release()
    assert plain.wait(TIMEOUT_S) == 0
