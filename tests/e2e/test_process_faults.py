"""Whatever becomes of the daemon or a worker, a link gives an undisturbed one's bytes, or none."""

import fcntl
import os
import random
import shlex
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import measure, toolchain
from harness.proxy import Proxy
from support.linkers import TIMEOUT_S
from support.processes import daemons_of, eventually, exits, parent_of
from support.tools import make_another_release, write_script

VICTIMS = ["tool", "job", "worker", "daemon"]


def ancestor(tool, victim):
    return tool if victim == "tool" else ancestor(parent_of(tool),
                                                  VICTIMS[VICTIMS.index(victim) - 1])


def retries(ours):
    return {reason: count for reason, count in ours.daemon.status()["retries"].items() if count}


@pytest.mark.threads
@pytest.mark.parametrize("victim", VICTIMS)
def test_killed_process_does_not_change_the_output(new_linker, trapped, victim):
    ours = new_linker(serve=False)
    clang, output, tool = trapped.start(ours)
    scratch = Path(os.readlink(f"/proc/{parent_of(tool)}/cwd"))
    os.kill(ancestor(tool, victim), signal.SIGKILL)

    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes
    assert exits(tool, 60)
    assert eventually(lambda: not scratch.exists())
    # The link may connect once more before the dying daemon's socket has closed.
    assert retries(ours) in ([{"daemon": 1}, {"daemon": 2}] if victim == "daemon"
                             else [{"killed": 1}])


# The script's status is that of the program that it runs, as the shell reports it.
@pytest.mark.parametrize("tool, kill, step", [
    ("ptxas", "kill -KILL $$", "compiles device code"),
    ("ptxas", "sh -c 'kill -KILL $$'; exit", "compiles device code"),
    ("nvlink", "kill -KILL $$", "links a device image")], ids=["unit", "behind-script", "link"])
def test_job_killed_on_every_try_fails_the_link_and_changes_no_later_one(new_linker, trapped, tool,
                                                                         kill, step):
    """The fault passes after the three tries, so a whole-program compile would succeed."""
    lives = trapped.directory / "lives"
    lives.mkdir()
    # It kills the first job that comes, which it knows again by the files in its folder.
    write_script(trapped.toolkit.root / "bin" / tool, f"""\
if [ "$1" != --version ]; then
    lives={shlex.quote(str(lives))} job=$(cat ./* | cksum)
    [ -e "$lives/victim" ] || echo "$job" >"$lives/victim"
    for try in 1 2 3; do
        if [ "$job" = "$(cat "$lives/victim")" ] && mkdir "$lives/$try" 2>/dev/null; then {kill}; fi
    done
fi
exec {shlex.quote(str(toolchain.cuda_tool(tool)))} "$@"
""")
    ours = new_linker(JOBS="1")
    link = ours.link(trapped.program, toolkit=trapped.toolkit, check=False, SPLIT="max")
    assert (link.returncode, link.files, link.links["failed"]) == (1, set(), 1)
    assert f"a job that {step} was killed on its last try" in link.stderr
    assert retries(ours) == {"killed": 2}

    again = trapped.link(ours)
    assert again.units["compiled"] == (1 if tool == "ptxas" else 0)
    assert again.bytes == trapped.link(new_linker()).bytes


def test_job_that_stalls_and_is_then_killed_fails_the_link(new_linker, trapped):
    trapped.install_ptxas("mkdir 1 2>/dev/null || mkdir 2 2>/dev/null && kill -STOP $$\n"
                          "mkdir 3 2>/dev/null && kill -KILL $$")
    ours = new_linker(JOBS="1", STALL_TIMEOUT="1")
    link = ours.link(trapped.program, toolkit=trapped.toolkit, check=False, SPLIT="max")
    assert (link.returncode, link.files, retries(ours)) == (1, set(), {"stalled": 2})
    assert "was killed on its last try" in link.stderr


@pytest.mark.parametrize("victim", VICTIMS)
def test_stopped_process_does_not_change_the_output(new_linker, trapped, victim):
    ours = new_linker(serve=False, STALL_TIMEOUT="2")
    clang, output, tool = trapped.start(ours)
    stopped = ancestor(tool, victim)
    os.kill(stopped, signal.SIGSTOP)
    if victim != "tool":
        trapped.release()

    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes
    assert retries(ours) == {"daemon" if victim == "daemon" else "stalled": 1}
    if victim == "daemon":
        assert ours.daemon.status()["pid"] not in [stopped, None]
        os.kill(stopped, signal.SIGCONT)
    assert exits(stopped, 60)


@pytest.mark.parametrize("before", [
    "timeout --foreground 3 sh -c 'while :; do :; done'", "sleep 3"], ids=["busy", "idle"])
def test_tool_that_is_only_slow_gets_its_time(build, new_linker, trapped, before):
    trapped.install_ptxas(before)
    ours = new_linker(STALL_TIMEOUT="1")
    ours.link(trapped.program, toolkit=trapped.toolkit, SPLIT="off")
    assert retries(ours) == ({"stalled": 2} if "sleep" in before else {})


def test_kills_at_random_moments_do_not_change_the_output(new_linker, program):
    # Nothing fits in this cache, so every link does all of its work.
    ours, rng = new_linker(serve=False, MAX_SIZE="1B"), random.Random(5)
    started = time.monotonic()
    expected = ours.link(program, SPLIT="max").bytes
    duration = time.monotonic() - started
    for _ in range(12):
        daemon, output = ours.daemon.status()["pid"], ours.new_output()
        clang = subprocess.Popen(ours.daemon.through_shim(program.link_command(output)),
                                 env=ours.daemon.environment(SPLIT="max"))
        time.sleep(rng.random() * duration)
        with suppress(OSError):
            if daemon:
                os.kill(rng.choice(list(measure.process_tree(daemon))), signal.SIGKILL)
        assert clang.wait(TIMEOUT_S) == 0
        assert output.read_bytes() == expected
    assert retries(ours)


@pytest.mark.threads
@pytest.mark.parametrize("stalls", [False, True], ids=["cut", "silent"])
def test_connection_lost_in_any_frame_does_not_change_the_output(ours, new_linker, program, stalls):
    def link_through(**faults):
        other = new_linker(serve=False, STALL_TIMEOUT="1",
                           CACHE_DIR=ours.daemon.settings["CACHE_DIR"])
        with Proxy(socket.AF_UNIX, other.daemon.settings["SOCKET"], ours.daemon.settings["SOCKET"],
                   **faults) as proxy:
            link = other.link_uncounted(program)
        return link, proxy

    expected = ours.link(program).bytes
    _, whole = link_through()
    request, everything = len(whole.sent), len(whole.sent) + len(whole.answered)
    for limit in [8, request // 2, request + 100, everything - 1]:
        link, _ = link_through(limit=limit, stalls=stalls)
        assert (link.bytes, link.stderr) == (expected, "")


def test_commands_say_so_when_the_daemon_does_not_answer(new_linker):
    daemon = new_linker(STALL_TIMEOUT="1").daemon
    os.kill(daemon.pid, signal.SIGSTOP)
    try:
        answers = [daemon.run(command) for command in ["status", "stop"]]
    finally:
        os.kill(daemon.pid, signal.SIGCONT)
    for answer in answers:
        assert answer.returncode == 1
        assert f"process {daemon.pid}, does not answer" in answer.stderr


def test_stale_socket_and_lock_are_replaced(new_linker, program):
    ours = new_linker(serve=False)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(ours.daemon.settings["SOCKET"])
    Path(ours.daemon.settings["SOCKET"] + ".lock").write_text("12345")
    ours.link(program)
    assert ours.daemon.status()["pid"] is not None


def test_lock_that_is_never_released_does_not_hold_up_a_link(ours, new_linker, program):
    locked = new_linker(serve=False)
    with open(locked.daemon.settings["SOCKET"] + ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert locked.link(program).bytes == ours.link(program).bytes


def test_private_daemon_stands_in_where_the_socket_cannot_be(ours, new_linker, program):
    unreachable = new_linker(serve=False)
    link = unreachable.link(program, SOCKET="/dev/null/socket")
    assert link.bytes == ours.link(program).bytes
    assert link.links["miss"] == 1
    assert eventually(lambda: not daemons_of(unreachable.daemon))


def test_daemon_that_exits_for_idleness_as_a_link_connects_is_replaced(new_linker, program):
    ours = new_linker(serve=False, IDLE_TIMEOUT="2")
    expected = ours.link(program).bytes
    [idle] = daemons_of(ours.daemon)
    time.sleep(0.5)
    os.kill(idle, signal.SIGSTOP)
    output = ours.new_output()
    clang = subprocess.Popen(ours.daemon.through_shim(program.link_command(output)),
                             env=ours.daemon.environment())
    # It wakes with the link waiting to be accepted, and its time up.
    time.sleep(2)
    os.kill(idle, signal.SIGCONT)
    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == expected
    assert exits(idle)


def test_daemon_of_another_release_is_not_used_but_can_be_stopped(new_linker, installed, program):
    old = new_linker(make_another_release(installed / "bin/offload-linkd")).daemon
    ours = new_linker(serve=False)

    link = ours.link(program, SOCKET=old.settings["SOCKET"])
    assert link.bytes == new_linker().link(program).bytes
    assert (link.links["miss"], old.status()["links"]["total"]) == (1, 0)
    for command in ["status", "doctor"]:
        shown = ours.daemon.run(command, SOCKET=old.settings["SOCKET"]).stdout
        assert old.status()["version"] in shown
    assert "release" not in old.command("status")
    assert ours.daemon.run("stop", SOCKET=old.settings["SOCKET"]).returncode == 0
    assert exits(old.pid)


def test_worker_of_another_release_is_given_no_job(new_linker, installed, program):
    make_another_release(installed / "libexec/offload-linkd/worker-22")
    link = new_linker(installed / "bin/offload-linkd").link(program, delegated=1)
    assert "worker-22 is of another release" in link.stderr
    assert (link.delegations["fault"], link.units["compiled"]) == (1, 0)


def test_worker_upgraded_in_place_is_used_by_the_next_link(new_linker, installed, program):
    ours = new_linker(installed / "bin/offload-linkd", JOBS="1")
    first = ours.link(program)
    worker = installed / "libexec/offload-linkd/worker-22"
    with open(shutil.copy(worker, installed / "new"), "ab") as new:
        new.write(b"upgraded")
    (installed / "new").replace(worker)

    # Keys have the source of a worker's jobs, and not its bytes.
    assert ours.link(program).was_hit
    ours.daemon.command("cache", "clear")
    assert ours.link(program).bytes == first.bytes
    assert str(worker) in [os.readlink(f"/proc/{pid}/exe")
                           for pid in measure.process_tree(ours.daemon.pid)]


@pytest.mark.threads
def test_tool_upgraded_during_a_link_leaves_nothing_under_the_old_ones_key(new_linker, trapped):
    ptxas = trapped.toolkit.root / "bin/ptxas"
    old_tool, old_bytes = ptxas.read_bytes(), trapped.link(new_linker()).bytes
    ours = new_linker(JOBS="1")
    clang, output, _ = trapped.start(ours)
    trapped.install_ptxas("", options="-O0")
    trapped.release()

    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes != old_bytes
    assert retries(ours) == {"toolchain": 1}
    ptxas.write_bytes(old_tool)
    assert trapped.link(ours).bytes == old_bytes


@pytest.mark.threads
def test_interrupted_link_leaves_only_its_finished_units(new_linker, trapped):
    ours = new_linker(JOBS="2")
    clang, output, tool = trapped.start(ours)
    scratch = Path(os.readlink(f"/proc/{parent_of(tool)}/cwd"))
    assert eventually(lambda: ours.daemon.status()["workers"].items() >=
                      {"busy": 1, "queued": 0}.items())
    os.killpg(clang.pid, signal.SIGINT)

    assert clang.wait(TIMEOUT_S) != 0
    assert exits(tool, 10)  # before the daemon would take it for stalled
    assert eventually(
        lambda: not scratch.parent.exists() and ours.daemon.status()["units"]["compiled"])
    assert not list(output.parent.iterdir())
    again = trapped.link(ours)
    assert (again.stderr, again.units["compiled"]) == ("", 1)


@pytest.mark.threads
def test_interrupted_link_leaves_a_job_that_another_awaits(new_linker, trapped):
    ours = new_linker(JOBS="2")
    first, _, tool = trapped.start(ours)
    second, output = trapped.launch(ours)
    assert eventually(lambda: ours.daemon.status()["workers"].items() >=
                      {"busy": 1, "queued": 0, "awaited": 2}.items())
    os.killpg(first.pid, signal.SIGINT)
    first.wait(TIMEOUT_S)
    assert not exits(tool, 0.5)
    trapped.release()
    assert second.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes
