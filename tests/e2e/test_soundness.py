"""Random programs pass their target's oracle after every edit, and a warm link gives a cold one's
bytes. scripts/soundness runs the same for thousands of programs."""

import subprocess

import pytest

from harness import soundness
from harness.random_targets import LEVELS, TARGETS
from harness.toolchain import REPO

# These may keep a program in one module, which would leave the others untested.
SELDOM_SPLIT = {"init_array", "profile", "sections", "library_callback", "library_override"}


def run(series, programs, tmp_path):
    with soundness.Tester(tmp_path) as tester:
        outcomes = list(tester.run(series, programs, tmp_path / "program"))
    assert not outcomes[-1].faults, f"{outcomes[-1].faults}; see {tmp_path}/program/repeat.sh"
    assert len(outcomes) == programs and outcomes[-1].was_linked_cold
    return outcomes


@pytest.mark.parametrize("seed", range(len(TARGETS)), ids=lambda seed: str(TARGETS[seed]))
def test_random_edits_never_give_a_stale_or_wrong_program(seed, tmp_path):
    target = TARGETS[seed]
    series = soundness.Series(seed, target, ["max", "on", "max"][seed % 3],
                              LEVELS[(seed + 2) % len(LEVELS)],
                              frozenset(target.features) - SELDOM_SPLIT)
    outcomes = run(series, 3, tmp_path)
    assert all(outcome.units > 1 for outcome in outcomes)
    assert any(outcome.hits for outcome in outcomes[1:])


@pytest.mark.parametrize("target, level", [
    (TARGETS[1], "-O2 -g"), (TARGETS[2], "-O3 -gline-tables-only"), (TARGETS[4], "-O2 -g"),
    (TARGETS[6], "-O2 -gdwarf-4"), (TARGETS[9], "-O2 -g"),
], ids=lambda value: str(value).replace(" ", ""))
def test_random_edits_keep_every_line_and_inlined_call(target, level, tmp_path):
    features = frozenset(target.features) - SELDOM_SPLIT
    outcomes = run(soundness.Series(1, target, "max", level, features), 3, tmp_path)
    assert any(outcome.hits for outcome in outcomes[1:])


@pytest.mark.parametrize("target, features", [
    (TARGETS[0], "init_array sections library_callback constructors"),
    (TARGETS[1], "library_override library_callback"),
    (TARGETS[1], "profile"),
    (TARGETS[3], "sections"),
    (TARGETS[5], "library_override library_callback"),
], ids=lambda value: str(value).replace(" ", "+"))
def test_random_program_with_features_that_limit_splitting(target, features, tmp_path):
    run(soundness.Series(0, target, "max", "-O2", frozenset(features.split())), 1, tmp_path)


def test_long_run_prints_its_totals():
    report = subprocess.check_output(
        [REPO / "scripts/soundness", "--programs=2", "--target=hip-gfx90a-22"], text=True)
    assert ["all", "2", "0"] in [line.split()[:3] for line in report.splitlines()]
