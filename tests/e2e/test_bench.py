"""The benchmark runs and reports each scenario. Its times are not judged here."""

import re
import subprocess

from harness.toolchain import REPO


def bench(*arguments):
    report = subprocess.check_output(
        [REPO / "scripts/bench", "--repeats=1", "--edits=2", "--samples=2", *arguments], text=True)
    assert "warning" not in report
    return report


def units_by_scenario(*arguments):
    report = bench(*arguments)
    return dict(re.findall(r"^  (\w+(?: \w+)?) +\d+ +[\d.]+ +[\d.]+ +\d+ *(\d*)", report, re.M))


def test_bench_times_a_workload(build):
    build.recipe("openmp-gfx90a-19")  # Skips where the benchmark would.
    units = units_by_scenario("--workload=openmp-gfx90a", "--size=3")
    assert int(units.pop("cold")) > 0
    assert units == {"stock": "", "one edit": "1", "host only": "", "unchanged": "0"}


def test_bench_times_any_link_command(build, tmp_path):
    command = build.for_target("hip-gfx90a-22").link_command(tmp_path / "program")
    units = units_by_scenario("--", *command)
    assert int(units.pop("cold")) > 0
    assert units == {"stock": "", "host only": "", "unchanged": "0"}


def test_bench_times_a_second_checkout(build):
    build.recipe("openmp-gfx90a-19")
    units = units_by_scenario("--workload=second-checkout", "--size=2")
    assert int(units["cold"]) > 0
    assert units["checkout"] == "0"


def test_bench_compares_two_sizes(build):
    build.recipe("cuda-sm_80-22")
    report = bench("--workload=scaling", "--size=2")
    assert re.findall(r"(\d+) kernels", report) == ["2", "20"]
    assert re.findall(r"growth, (.*?):", report) == ["cold", "one edit"]


def test_bench_shows_that_shared_code_is_not_cut_apart(build):
    build.recipe("hip-gfx90a-22")
    # One unit has the code, and one the data.
    assert units_by_scenario("--workload=dispatcher", "--size=20") == {"stock": "", "cold": "2"}
