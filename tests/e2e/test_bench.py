"""The benchmark runs and reports each scenario. Its times are not judged here."""

import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import cluster, toolchain
from harness.toolchain import REPO, system_tool

pytestmark = pytest.mark.release


def bench(*arguments):
    report = subprocess.check_output(
        [REPO / "scripts/bench", "--repeats=1", "--edits=2", "--samples=2", *arguments], text=True)
    assert "warning" not in report
    return report


def units_by_scenario(*arguments):
    report = bench(*arguments)
    return dict(re.findall(r"^  (\w+(?: \w+)?) +\d+ +[\d.]+ +[\d.]+ +\d+ *(\d*)", report, re.M))


def test_bench_times_a_workload(build, tmp_path):
    build.recipe("openmp-gfx90a-19")  # Skips where the benchmark would.
    units = units_by_scenario("--workload=openmp-gfx90a", "--size=3", f"--chart={tmp_path}/svg")
    assert len(ElementTree.parse(tmp_path / "svg").findall("{*}rect[@x]")) == 4
    assert int(units.pop("cold")) > 0
    assert units == {"stock": "", "one edit": "1", "host only": "", "unchanged": "0"}


def test_bench_times_any_link_command(build, tmp_path):
    command = build.for_target("hip-gfx90a-22").link_command(tmp_path / "program")
    units = units_by_scenario("--", *command)
    assert int(units.pop("cold")) > 0
    assert units == {"stock": "", "host only": "", "unchanged": "0"}


def test_bench_times_default_hip_and_what_the_shim_adds():
    toolchain.hip(22, "gfx90a")
    units = units_by_scenario("--workload=default-hip", "--size=2")
    assert (units["one edit"], units["relinked"]) == ("2", "0")
    assert re.findall(r"  (.*) [\d.]+ ms, through the shim",
                      bench("--workload=no-device-code")) == ["host linker", "lld"]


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


def test_bench_times_large_programs(build):
    build.recipe("hip-gfx90a-22")
    assert units_by_scenario("--workload=many-kernels", "--size=30")["one edit"] == "1"
    for workload, size in [("large-image", 4), ("pointer-table", 30)]:
        report = bench(f"--workload={workload}", f"--size={size}")
        assert re.search(r"daemon: at most \d+ MB", report)


def test_bench_times_remotes_and_confinement(build):
    build.recipe("cuda-sm_80-22"), system_tool("nginx"), system_tool("redis-server")
    assert units_by_scenario("--workload=second-machine", "--size=2") == {
        "stock": "", "file": "0", "http": "0", "redis": "0"}
    assert bench("--workload=slow-remote", "--size=2").count("with 1 unit compiled") == 2
    assert bench("--workload=confinement", "--size=1").count("confinement adds") == 2


def test_simulated_tasks_race_local_workers_from_the_other_end(build):
    work_ms, batches = [10_000] * 12, [range(11, 6, -1), range(6, 1, -1)]
    assert [cluster.finish_ms(work_ms, batches, cores) for cores in [0, 1, 2]] == [
        60_000, 50_000, 40_000]
    build.recipe("openmp-gfx90a-19")
    assert "Simulated" in bench("--workload=slurm-simulation", "--size=2")
