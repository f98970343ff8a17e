"""The service does not fail a link that would succeed without it."""

import os
import shlex
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import toolchain
from support.linkers import TIMEOUT_S, run_link
from support.processes import exits, parent_of

# The call that finds the trap reports itself and waits for ever. All others are ptxas's.
TRAPPING_PTXAS = """\
#!/bin/sh
if [ "$1" != --version ] && rm {trap} 2>/dev/null; then
    echo $$ >{caught}
    exec sleep 3600
fi
exec {ptxas} "$@"
"""


class TrappedLink:
    """A link that can be stopped in the middle of compiling a unit."""

    def __init__(self, program, toolkit, directory):
        self.trap, self.caught = directory / "trap", directory / "caught"
        self.program, self.toolkit = program, toolkit
        os.mkfifo(self.caught)
        paths = {"trap": self.trap, "caught": self.caught, "ptxas": toolchain.cuda_tool("ptxas")}
        (toolkit.root / "bin/ptxas").write_text(TRAPPING_PTXAS.format(
            **{name: shlex.quote(str(path)) for name, path in paths.items()}))

    def link(self, ours):
        return ours.link(self.program, toolkit=self.toolkit, SPLIT="max")

    def start(self, ours):
        """Returns clang's process, its output, and the waiting tool's process ID."""
        self.trap.touch()
        output = ours.new_output()
        command = [*self.program.link_command(output), f"--cuda-path={self.toolkit.root}"]
        env = ours.daemon.environment(SPLIT="max")
        env["PATH"] = f"{self.toolkit.root / 'bin'}:{env['PATH']}"
        # A shell's background job ignores SIGINT, and its children inherit that.
        clang = subprocess.Popen(["env", "--default-signal", *ours.daemon.through_shim(command)],
                                 env=env, process_group=0)
        return clang, output, int(self.caught.read_text())


@pytest.fixture
def trapped(build, toolkit, tmp_path):
    return TrappedLink(build.for_target("cuda-sm_80-22"), toolkit, tmp_path)


@pytest.fixture
def program(build):
    return build.for_target("hip-gfx90a-22")


@pytest.mark.parametrize("generations", range(4), ids=["tool", "job", "worker", "daemon"])
def test_killed_process_does_not_change_the_output(new_linker, trapped, generations):
    ours = new_linker(serve=False)
    clang, output, tool = trapped.start(ours)
    scratch = Path(os.readlink(f"/proc/{tool}/cwd"))
    victim = tool
    for _ in range(generations):
        victim = parent_of(victim)
    os.kill(victim, signal.SIGKILL)

    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes
    assert exits(tool, 60)
    assert not scratch.exists()


def test_interrupted_link_has_its_job_killed(ours, trapped):
    clang, output, tool = trapped.start(ours)
    os.killpg(clang.pid, signal.SIGINT)
    assert clang.wait(TIMEOUT_S) != 0
    assert exits(tool, 60)
    assert not output.exists()
    assert trapped.link(ours).stderr == ""


def test_stuck_link_does_not_hold_up_another(new_linker, trapped, program):
    ours = new_linker(JOBS="2")
    clang, _, tool = trapped.start(ours)
    assert not ours.link(program).was_hit
    os.kill(tool, signal.SIGKILL)
    assert clang.wait(TIMEOUT_S) == 0


def test_links_that_start_at_once_compile_each_unit_once(new_linker, program):
    alone = new_linker().link(program, SPLIT="max")
    ours = new_linker(serve=False)
    outputs = [ours.new_output() for _ in range(32)]
    with ThreadPoolExecutor(len(outputs)) as pool:
        links = list(pool.map(lambda output: run_link(
            ours.daemon.through_shim(program.link_command(output)), output,
            ours.daemon.environment(SPLIT="max")), outputs))
    assert {link.bytes for link in links} == {alone.bytes}
    assert ours.daemon.status()["units"]["compiled"] == alone.units["compiled"]


def test_stale_socket_is_replaced(new_linker, program):
    ours = new_linker(serve=False)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(ours.daemon.settings["SOCKET"])
    ours.link(program)
    assert ours.daemon.status()["pid"] is not None


def test_private_daemon_stands_in_where_the_socket_cannot_be(ours, new_linker, program):
    unreachable = new_linker(serve=False)
    link = unreachable.link(program, SOCKET="/dev/null/socket")
    assert link.bytes == ours.link(program).bytes
    assert link.links["miss"] == 1
    assert unreachable.daemon.status()["pid"] is None


def test_unusable_cache_costs_one_notice(ours, new_linker, program):
    link = new_linker(CACHE_DIR="/dev/null/cache").link(program)
    [notice] = link.stderr.splitlines()
    assert "/dev/null/cache" in notice
    assert link.bytes == ours.link(program).bytes


@pytest.mark.parametrize("sent", [
    b"GET / HTTP/1.1\r\n\r\n",
    b"OLKD" + struct.pack("<HHQ", 1, 1, 3) + b"bad",
    b"OLKD" + struct.pack("<HHQ", 1, 1, 1 << 60),
], ids=["garbage", "malformed", "oversized"])
def test_bad_client_is_dropped_and_nobody_waits_for_a_silent_one(ours, program, sent):
    with socket.socket(socket.AF_UNIX) as bad, socket.socket(socket.AF_UNIX) as silent:
        for client, data in [(bad, sent), (silent, b"OLKD\1")]:
            client.settimeout(TIMEOUT_S)
            client.connect(ours.daemon.settings["SOCKET"])
            client.sendall(data)
        try:
            assert bad.recv(1) == b""
        except ConnectionResetError:
            pass  # The daemon hung up with some of it unread.
        assert not ours.link(program).was_hit
