"""OFFLOAD_LINKD_VERIFY, which reruns every hit and compares."""

import shlex

import pytest

from harness import toolchain


@pytest.mark.parametrize("target", ["openmp-cpu-19", "openmp-gfx90a-19", "cuda-sm_80-22"])
def test_sound_cache_verifies(build, ours, target):
    program = build.for_target(target)
    cold, verified = ours.link(program), ours.link(program, VERIFY="on")
    assert verified.units["compiled"] == cold.units["compiled"]
    assert verified.stderr == ""
    assert verified.bytes == cold.bytes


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
