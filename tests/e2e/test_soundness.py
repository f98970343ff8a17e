"""Random programs pass their target's oracle after every edit, and a warm link gives a cold one's
bytes. scripts/soundness runs the same for thousands of programs."""

import subprocess

import pytest

from harness import emulator, soundness
from harness.random_program import RandomProgram
from harness.random_targets import LEVELS, TARGETS
from harness.toolchain import REPO

# These may keep a program in one module, which would leave the others untested.
SELDOM_SPLIT = {"init_array", "profile", "sections", "library_callback", "library_override"}
# With all of these as well, a program is slow to link and most of it stays in one unit. They are
# tested a few at a time.
COSTLY = {"buffered_printf", "crowded_callees", "dynamic_shared", "dynamic_shared_through_pointers",
          "incomplete_types", "long_chains", "parallel_loops", "resolved_calls", "routines",
          "sequential_helpers", "work_groups"}
# Each gives a program other flags. With all of them, none would have the default.
OTHER_FLAGS = {"distant_code_object_version", "wave64"}
# The other targets only add processors for the emulator.
CHECKED_IN_FULL = 10


def outcomes_of(series, programs, tmp_path, only_emulates):
    with soundness.Tester(tmp_path, only_emulates) as tester:
        return list(tester.run(series, programs, tmp_path / "program"))


def run(series, programs, tmp_path, only_emulates=False):
    outcomes = outcomes_of(series, programs, tmp_path, only_emulates)
    assert not outcomes[-1].is_wrong, f"{outcomes[-1]}; see {tmp_path}/program/repeat.sh"
    assert len(outcomes) == programs and outcomes[-1].was_linked_cold != only_emulates
    assert [outcome.fallback for outcome in outcomes] == [""] * programs
    assert all(outcome.was_executed != series.target.is_nvptx for outcome in outcomes)
    return outcomes


@pytest.mark.parametrize("seed", range(CHECKED_IN_FULL), ids=lambda seed: str(TARGETS[seed]))
def test_random_edits_never_give_a_stale_or_wrong_program(seed, tmp_path):
    target = TARGETS[seed]
    series = soundness.Series(seed, target, ["max", "on", "max"][seed % 3],
                              LEVELS[(seed + 2) % len(LEVELS)],
                              frozenset(target.features) - SELDOM_SPLIT - COSTLY - OTHER_FLAGS)
    outcomes = run(series, 3, tmp_path)
    assert all(outcome.units > 1 for outcome in outcomes)
    assert any(outcome.hits for outcome in outcomes[1:])


@pytest.mark.parametrize("target, level", [
    (TARGETS[1], "-O2 -g"), (TARGETS[2], "-O3 -gline-tables-only"), (TARGETS[4], "-O2 -g"),
    (TARGETS[6], "-O2 -gdwarf-4"), (TARGETS[9], "-O2 -g"),
], ids=lambda value: str(value).replace(" ", ""))
def test_random_edits_keep_every_line_and_inlined_call(target, level, tmp_path):
    # An alias whose address is taken keeps all users of pointers in one unit, which leaves no hits.
    features = frozenset(target.features) - SELDOM_SPLIT - COSTLY - {"aliases"}
    outcomes = run(soundness.Series(1, target, "max", level, features), 2, tmp_path)
    assert any(outcome.hits for outcome in outcomes[1:])


@pytest.mark.parametrize("target, features", [
    (TARGETS[0], "init_array sections library_callback"),
    (TARGETS[1], "library_override library_callback"),
    (TARGETS[1], "profile"),
    (TARGETS[3], "sections"),
    (TARGETS[5], "library_override library_callback"),
], ids=lambda value: str(value).replace(" ", "+"))
def test_random_program_with_features_that_limit_splitting(target, features, tmp_path):
    run(soundness.Series(0, target, "max", "-O2", frozenset(features.split())), 1, tmp_path)


@pytest.mark.release
@pytest.mark.parametrize("seed, target, split, features", [
    (0, TARGETS[1], "max", "recursion routine_table"),
    (1, TARGETS[2], "files", "recursion distant_code_object_version"),
    (2, TARGETS[5], "on", "routine_table dynamic_shared_in_routines"),
    (3, TARGETS[13], "max", "routine_table dynamic_shared_in_routines wave64"),
], ids=lambda value: str(value).replace(" ", "+"))
def test_random_routines_get_what_they_need_from_their_kernels(seed, target, split, features,
                                                               tmp_path):
    features = frozenset(["routines", *features.split()])
    [outcome] = run(soundness.Series(seed, target, split, "-O2", features), 1, tmp_path)
    assert outcome.units > 1


@pytest.mark.release
@pytest.mark.parametrize("target, level, features", [
    (TARGETS[6], "-O2", "sequential_helpers"),
    (TARGETS[10], "-O3", "dynamic_shared work_groups"),
    (TARGETS[11], "-O2", "resolved_calls read_only_views buffered_printf"),
    (TARGETS[12], "-O0", "work_groups hungry_callees incomplete_types"),
    (TARGETS[13], "-O2", "crowded_callees launch_bounds"),
    (TARGETS[14], "-O2", "parallel_loops long_chains late_constants"),
], ids=lambda value: str(value).replace(" ", "+"))
def test_random_program_prints_what_its_cpu_build_prints(target, level, features, tmp_path):
    series = soundness.Series(0, target, "max", level, frozenset(features.split()))
    [outcome] = run(series, 1, tmp_path, only_emulates=True)
    assert outcome.units > 1


@pytest.mark.release
def test_sequential_kernel_that_calls_through_a_table_is_not_made_spmd(tmp_path):
    # OpenMPOpt would do that to this seed's program, and to none that was written by hand.
    features = RandomProgram(113, TARGETS[6]).features - {"routines"}
    run(soundness.Series(113, TARGETS[6], "on", "-O2", features), 1, tmp_path, only_emulates=True)


@pytest.mark.parametrize("stopped, is_our_fault", [({"ours"}, True), ({"ours", "stock"}, False)])
def test_wrong_run_is_our_fault_unless_stocks_is_wrong_too(stopped, is_our_fault, tmp_path,
                                                           monkeypatch):
    emulate = emulator.run
    monkeypatch.setattr(emulator, "run", lambda library, seed: emulate(
        library, seed=seed, steps=1 if library.name in stopped else None))
    series = soundness.Series(0, TARGETS[3], "on", "-O1", frozenset())
    [outcome] = outcomes_of(series, 2, tmp_path, only_emulates=True)
    assert (bool(outcome.faults), bool(outcome.shared_mistake)) == (is_our_fault, not is_our_fault)
    assert "./ours | diff expected" in (tmp_path / "program/repeat.sh").read_text()


def test_long_run_prints_its_totals():
    report = subprocess.check_output(
        [REPO / "scripts/soundness", "--emulated", "--programs=2", "--target=hip-gfx90a-22"],
        text=True)
    # Programs, those that failed, those wrong under stock too, and those executed.
    assert ["all", "2", "0", "0", "2"] in [line.split()[:5] for line in report.splitlines()]
