"""The units, and the daemon's side of what they promise. systemd itself is not running."""

import json
import os
import re
import signal
import socket
import struct
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness.toolchain import CUDA, system_tool
from support.doctor import doctors_line
from support.frames import HEADER, LINK, VERSION, connect, is_answered
from support.host import SERVICE, SYSTEM_SOCKET
from support.linkers import OTHER_ENTRIES, TIMEOUT_S
from support.processes import daemons_of, eventually


@pytest.mark.parametrize("scope", ["system", "user"])
def test_units_are_valid(installed, tmp_path, scope):
    units = sorted((installed / "lib/systemd" / scope).iterdir())
    assert [unit.name for unit in units] == ["offload-linkd.service", "offload-linkd.socket"]
    verdict = subprocess.run([system_tool("systemd-analyze"), f"--{scope}", "verify",
                              "--man=no", *units],
                             env={"XDG_RUNTIME_DIR": tmp_path}, capture_output=True, text=True)
    assert (verdict.returncode, verdict.stderr) == (0, "")


def test_system_services_exposure_is_at_most_2(installed):
    subprocess.run([system_tool("systemd-analyze"), "security", "--offline=true", "--threshold=20",
                    installed / "lib/systemd/system/offload-linkd.service"], check=True)


def test_sysusers_entry_makes_the_services_user(installed, tmp_path):
    (tmp_path / "etc").mkdir()
    subprocess.run([system_tool("systemd-sysusers"), f"--root={tmp_path}",
                    installed / "lib/sysusers.d/offload-linkd.conf"], check=True)
    assert (tmp_path / "etc/passwd").read_text().startswith(f"{SERVICE}:")
    assert f"\nUser={SERVICE}\n" in (
        installed / "lib/systemd/system/offload-linkd.service").read_text()


def activate(host, user, path, *assignments):
    activator = host.background(user, system_tool("systemd-socket-activate"), "--listen", path,
                                *(f"--setenv={each}" for each in assignments),
                                "offload-linkd", "serve")
    assert "Listening" in activator.stderr.readline()
    return activator


def test_system_service_works_with_its_units_socket_and_environment(host, installed, program):
    units = installed / "lib/systemd/system"
    [path] = re.findall(r"^ListenStream=(.*)", (units / "offload-linkd.socket").read_text(), re.M)
    [line] = re.findall(r"^Environment=(.*)", (units / "offload-linkd.service").read_text(), re.M)
    host.output("root", "sh", "-c",
                f"install -d -o {SERVICE} /var/cache/offload-linkd /etc/offload-linkd"
                " && echo JOBS=3 >/etc/offload-linkd/offload-linkd.conf")
    service = activate(host, SERVICE, path,
                       *line.replace("%C", "/var/cache").replace("%E", "/etc").split())
    host.output("root", "chmod", "666", path)

    host.link("alice", program)
    status = host.status("bob")
    assert (status["pid"], status["links"]["miss"], status["workers"]["limit"]) == (
        service.pid, 1, 3)
    assert status["cache"]["dir"] == "/var/cache/offload-linkd"
    service.terminate()
    assert service.wait() == 0
    host.output("root", "test", "-S", SYSTEM_SOCKET)


def test_users_service_takes_links_that_set_nothing_of_their_own(host, installed, program):
    unit = (installed / "lib/systemd/user/offload-linkd.socket").read_text()
    path = re.search(r"^ListenStream=(.*)", unit, re.M)[1].replace("%t", str(host.home("alice")))
    service = activate(host, "alice", path)
    host.link("alice", program)
    assert host.status("alice")["pid"] == service.pid
    host.link("alice", program, JOBS="1")
    assert host.status("alice", JOBS="1")["pid"] not in [service.pid, None]
    host.output("alice", "offload-linkd", "stop", JOBS="1")


@pytest.fixture
def notified(new_linker):
    """A daemon, and a function that returns its next notification."""
    ours = new_linker(serve=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(ours.daemon.directory / "notify"))
        manager.settimeout(TIMEOUT_S)
        ours.daemon.variables["NOTIFY_SOCKET"] = manager.getsockname()
        ours.daemon.start()
        yield ours, lambda: manager.recv(1000).decode().split()[0]


@pytest.mark.threads
def test_reload_changes_settings_during_a_link_and_survives_a_mistake(notified, trapped,
                                                                      new_linker):
    ours, notification = notified
    assert notification() == "READY=1"
    clang, output, _ = trapped.start(ours)
    for text in ["JOBS = 5\nMAX_SIZE = 1G\n", "JOBS = 1\nMAX_SIZE = lots\n"]:
        ours.daemon.config.write_text(text)
        os.kill(ours.daemon.pid, signal.SIGHUP)
        assert [notification(), notification()] == ["RELOADING=1", "READY=1"]
        status = json.loads(ours.daemon.run("status", "--json", CONFIG="/dev/null").stdout)
        assert (status["workers"]["limit"], status["cache"]["max_bytes"]) == (5, 1 << 30)
    ours.daemon.config.write_text("")
    assert eventually(lambda: "conf:2: MAX_SIZE" in "".join(ours.daemon.log))
    trapped.release()
    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes


@pytest.mark.threads
def test_stopping_lets_a_running_link_finish(notified, trapped):
    ours, notification = notified
    clang, _, _ = trapped.start(ours)
    os.kill(ours.daemon.pid, signal.SIGTERM)
    assert [notification(), notification()] == ["READY=1", "STOPPING=1"]
    trapped.release()
    assert clang.wait(TIMEOUT_S) == 0
    status = ours.daemon.status()
    assert (status["pid"], status["links"]["miss"], status["retries"]["daemon"]) == (None, 1, 0)


@contextmanager
def activated(ours):
    with socket.socket(socket.AF_UNIX) as listener:  # held, as systemd holds it
        listener.bind(ours.daemon.settings["SOCKET"])
        listener.listen()
        yield subprocess.Popen(
            ["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve 3<&0', ours.daemon.executable],
            stdin=listener, stderr=subprocess.PIPE, text=True, env=ours.daemon.environment())


@pytest.mark.threads
def test_stopping_service_turns_new_links_away_and_says_why(new_linker, trapped):
    ours = new_linker(serve=False, STALL_TIMEOUT="0")
    with activated(ours) as service:
        clang, _, _ = trapped.start(ours)
        assert not ours.daemon.status()["service"]["stopping"]
        service.terminate()
        assert any("stopping" in line for line in service.stderr)
        with connect(ours, struct.pack(HEADER, b"OLKD", VERSION, LINK, 1000)) as late:
            late.settimeout(60)
            assert not is_answered(late)
        assert re.match("Daemon +stopping, .*pid", ours.daemon.command("status"))
        assert ours.daemon.status()["workers"]["links"] == 1
        assert "the service is stopping" in ours.daemon.run("flush").stderr
        assert re.match("warn .*is stopping", doctors_line(ours.daemon, "socket"))
        with connect(ours):  # which says nothing, and holds nothing up
            trapped.release()
            assert (clang.wait(TIMEOUT_S), service.wait(TIMEOUT_S)) == (0, 0)


@pytest.mark.threads
def test_stopping_service_answers_status_during_its_last_uploads(new_linker, new_remote, program):
    remote = new_remote("file")
    ours = new_linker(serve=False, **remote.settings)
    key = Path(ours.daemon.new_key())
    ours.daemon.settings["SIGNING_KEY"] = str(key)
    with activated(ours) as service:
        remote.root.rmdir()
        units = ours.link(program).units["compiled"]
        assert ours.daemon.run("flush").returncode == 1
        # The last try reads the key first, and waits there for as long as we like.
        secret, pipe = key.read_bytes(), key.with_name("pipe")
        os.mkfifo(pipe, 0o600)
        with open(pipe, "r+b", buffering=0) as gate:
            pipe.replace(key)
            service.terminate()
            assert any("stopping" in line for line in service.stderr)
            assert eventually(lambda: holds_open(service.pid, key))
            status = ours.daemon.status()
            assert (status["service"]["stopping"], status["remote"]["queued_uploads"]) == (
                True, units + OTHER_ENTRIES)
            key.unlink()
            gate.write(secret)
        assert service.wait(TIMEOUT_S) == 0


def holds_open(pid, path):
    with suppress(OSError):
        return path in [each.readlink() for each in Path(f"/proc/{pid}/fd").iterdir()]


def test_links_find_a_daemon_on_the_default_socket_after_a_reload(new_linker, program):
    ours = new_linker(serve=False)
    daemon = ours.daemon
    del daemon.settings["SOCKET"]
    daemon.variables["XDG_RUNTIME_DIR"] = str(daemon.directory)
    daemon.start().config.write_text("MAX_SIZE = 2G\n")
    os.kill(daemon.pid, signal.SIGHUP)
    assert eventually(lambda: daemon.status()["pid"] == daemon.pid)
    ours.link(program)
    assert daemons_of(daemon) == [daemon.pid]


def calls_in(names):
    """Expands the groups of a SystemCallFilter."""
    for name in names:
        listing = subprocess.check_output([system_tool("systemd-analyze"), "syscall-filter", name],
                                          text=True) if name.startswith("@") else None
        yield from calls_in(re.findall(r"^ +([@\w-]+)$", listing, re.M)) if listing else [name]


@pytest.mark.release
def test_shared_daemon_keeps_within_its_units_filter(build, new_linker, installed, tmp_path):
    unit = (installed / "lib/systemd/system/offload-linkd.service").read_text()
    allowed, denied = (set(calls_in(line.split()))
                       for line in re.findall(r"^SystemCallFilter=~?(.*)", unit, re.M))
    ours = new_linker(serve=False, SHARED="on", TOOL_DIRS=str(CUDA / "bin"))
    with subprocess.Popen([system_tool("strace"), "-f", "-o", tmp_path / "calls",
                           ours.daemon.executable, "serve"], env=ours.daemon.environment(),
                          stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("listening" in line for line in server.stderr)
            for target in ["cuda-sm_80-22", "openmp-gfx90a-19"]:
                ours.link(build.for_target(target))
        finally:
            ours.daemon.command("stop")
    trace = (tmp_path / "calls").read_text()
    assert "ptxas" in trace
    calls = set(re.findall(r"^\d+ +(\w+)\(", trace, re.M))
    assert calls - (allowed - denied) <= {"fchown"}  # which SQLite makes only as root
    # These are what MemoryDenyWriteExecute refuses.
    assert not re.search(r"PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC", trace)


def test_log_lines_have_priorities_in_the_journal(new_linker, tmp_path):
    daemon = new_linker(serve=False).daemon
    with open(tmp_path / "journal", "w+") as journal:
        stream = os.fstat(journal.fileno())
        env = daemon.environment(SOCKET="/dev/null/a\nb/socket")
        subprocess.run([daemon.executable, "serve"], stderr=journal,
                       env=env | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
    [line] = (tmp_path / "journal").read_text().splitlines()
    assert line.startswith(r"<3>error: cannot listen on /dev/null/a\x0ab")
