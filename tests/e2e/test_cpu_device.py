"""Programs for the x86-64 device, which execute the linked code."""

import pytest

from harness.toolchain import REPO
from support.builder import OPENMP_OUTPUT, PROGRAMS

SPLIT_CASES = sorted(path.name for path in (PROGRAMS / "split-cases").iterdir())


@pytest.mark.parametrize("lto", [True, False], ids=["bitcode", "native"])
def test_program_prints_what_it_prints_under_stock(build, ours, stock, llvm, lto):
    program = build.for_target(f"openmp-cpu-{llvm}", lto=lto)
    link = ours.link(program)
    assert link.links["total"] == 1
    assert link.run() == stock.link(program).run() == OPENMP_OUTPUT


@pytest.mark.parametrize("split", ["off", "max"])
def test_split_setting_does_not_change_the_result(build, ours, llvm, split):
    link = ours.link(build.for_target(f"openmp-cpu-{llvm}"), SPLIT=split)
    assert link.run() == OPENMP_OUTPUT
    assert (link.units["compiled"] > 1) == (split == "max")


@pytest.mark.parametrize("case", SPLIT_CASES)
def test_split_case_runs_as_under_stock(build, ours, stock, llvm, case):
    program = build.for_target(f"openmp-cpu-{llvm}", f"split-cases/{case}")
    link = ours.link(program, SPLIT="max")
    assert link.run() == stock.link(program).run() == "OK\n"
    assert link.units["compiled"] > 1


@pytest.mark.parametrize("linker", ["bfd", "mold"])
def test_host_linker_is_the_callers_choice(build, ours, linker):
    link = ours.link(build.for_target("openmp-cpu-19"), f"-fuse-ld={linker}")
    assert link.run() == OPENMP_OUTPUT
    assert (b"mold " in link.bytes) == (linker == "mold")


def test_one_daemon_serves_both_llvm_versions(build, ours):
    for llvm in [19, 22]:
        link = ours.link(build.for_target(f"openmp-cpu-{llvm}"))
        assert not link.was_hit
        assert link.run() == OPENMP_OUTPUT


def test_example_computes_its_integrals(build, ours):
    sources = {path.name: path.read_text() for path in (REPO / "examples/integrals").iterdir()
               if path.suffix in [".cpp", ".h"]}
    program = build.for_target("openmp-cpu-19", sources)
    assert ours.link(program).run() == "36 of 36 integrals are right\n"
