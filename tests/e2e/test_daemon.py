"""Starting, stopping and asking after the daemon."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.toolchain import Recipe
from support.builder import OPENMP_OUTPUT
from support.linkers import run_link
from support.processes import exits


@pytest.fixture
def program(build):
    return build.for_target("openmp-cpu-19")


def test_first_link_starts_the_daemon_and_the_next_reuses_it(new_linker, program):
    ours = new_linker(serve=False)
    assert ours.daemon.status()["pid"] is None
    assert ours.link(program).run() == OPENMP_OUTPUT
    pid = ours.daemon.status()["pid"]
    assert os.readlink(f"/proc/{pid}/exe") == str(ours.daemon.executable)
    assert ours.link(program).was_hit
    assert ours.daemon.status()["pid"] == pid


def test_link_without_device_code_needs_no_daemon(build, new_linker):
    ours = new_linker(serve=False)
    program = build(Recipe(19, ()), {"main.c": '#include <stdio.h>\nint main() { puts("host"); }'})
    link = ours.link(program, "--offload-link")
    assert link.run() == "host\n"
    assert link.links["total"] == 0
    assert ours.daemon.status()["pid"] is None


@pytest.mark.threads
@pytest.mark.parametrize("serve", [True, False], ids=["running", "not-yet-started"])
def test_many_clients_link_at_once(build, new_linker, serve):
    ours = new_linker(serve=serve)
    programs = [build.for_target(f"openmp-cpu-{llvm}") for llvm in [19, 22]] * 6
    with ThreadPoolExecutor(len(programs)) as pool:
        links = list(pool.map(ours.link, programs))

    assert {link.run() for link in links} == {OPENMP_OUTPUT}
    assert len({link.bytes for link in links}) == 2
    assert ours.daemon.status()["links"]["total"] == len(programs)


@pytest.mark.threads
def test_stop_ends_the_daemon_and_keeps_its_counters(new_linker, program):
    ours = new_linker(serve=False)
    ours.link(program)
    running = ours.daemon.status()
    ours.daemon.command("stop")
    assert exits(running["pid"])

    stopped = ours.daemon.status()
    assert stopped["pid"] is None
    assert stopped["links"]["miss"] == 1
    assert stopped["cache"]["entries"] == running["cache"]["entries"] > 0


@pytest.mark.threads
def test_idle_daemon_exits(new_linker, program):
    ours = new_linker(serve=False, IDLE_TIMEOUT="1")
    ours.link(program)
    pid = ours.daemon.status()["pid"]
    assert pid is None or exits(pid)
    assert ours.link(program).was_hit


def test_run_sends_a_commands_links_through_the_daemon(ours, program):
    output = ours.new_output()
    command = [ours.daemon.executable, "run", "--", *program.link_command(output)]
    assert run_link(command, output, ours.daemon.environment()).run() == OPENMP_OUTPUT
    links = ours.daemon.status()["links"]
    assert (links["miss"], links["delegated"]) == (1, 0)


def test_run_passes_on_arguments_and_exit_status(ours):
    script = 'printf %s "$0"; exit 7'
    done = subprocess.run([ours.daemon.executable, "run", "--", "sh", "-c", script, "a $b"],
                          env=ours.daemon.environment(), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "a $b")


def test_status_counts_links_and_units(ours, program):
    compiled = ours.link(program, SPLIT="max").units["compiled"]
    ours.link(program, SPLIT="max")
    status = ours.daemon.status()
    assert status["pid"] == ours.daemon.pid
    assert status["links"] == {"total": 2, "hit": 1, "miss": 1, "delegated": 0, "failed": 0,
                               "retried_unsplit": 0, "replanned": 0, "delegated_failed": 0}
    assert (status["units"]["compiled"], status["units"]["remote_hit"]) == (compiled, 0)
    assert status["cache"]["bytes"] > 0
    assert (status["workers"]["busy"], status["workers"]["queued"]) == (0, 0)


def test_status_for_people_names_the_daemon_and_its_counts(ours, program):
    ours.link(program)
    text = ours.daemon.command("status")
    assert re.search(rf"\b{ours.daemon.pid}\b", text)
    assert re.search(r"^.*links.*\b1\b", text, flags=re.I | re.M)


def test_pool_is_sized_to_the_cpus_that_the_daemon_may_use(new_linker):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        confined = new_linker()
    finally:
        os.sched_setaffinity(0, allowed)
    assert confined.daemon.status()["workers"]["limit"] == 1


def test_environment_overrides_the_configuration_file(new_linker):
    daemon = new_linker(serve=False, JOBS="5").daemon
    daemon.config.write_text("JOBS = 3\nMAX_SIZE = 12345678\n")
    status = daemon.start().status()
    assert (status["workers"]["limit"], status["cache"]["max_bytes"]) == (5, 12345678)


@pytest.mark.parametrize("edited", ["JOSB = 2\nMAX_SIZE = 2G", "MAX_SIZE = lots",
                                    "REMOTE = file:///", "\0"],
                         ids=["added", "changed", "incomplete", "unreadable"])
def test_mistake_in_the_configuration_does_not_block_stop(new_linker, edited):
    daemon, other = (new_linker(serve=False).daemon for _ in range(2))
    for each in [daemon, other]:
        del each.settings["SOCKET"]
        each.settings["SYSTEM_SOCKET"] = str(daemon.directory / "no-service")
        each.variables["XDG_RUNTIME_DIR"] = str(daemon.directory)
        each.config.write_text("MAX_SIZE = 2G")
        each.start()
    daemon.config.write_text(edited)
    stop = daemon.run("stop")
    daemon.config.write_text("MAX_SIZE = 2G")
    assert (stop.returncode, stop.stderr.count("warning: ")) == (0, 1)
    assert (daemon.status()["pid"], other.status()["pid"]) == (None, other.pid)
