"""Many links at once, scarce memory, bad clients and the limits."""

import json
import os
import re
import resource
import select
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness.measure import process_tree
from harness.proxy import Proxy
from harness.toolchain import REPO, llvm_dir, system_tool
from support.frames import HEADER, LINK, VERSION, connect, first_frame
from support.linkers import TIMEOUT_S, lld_path, run_link
from support.packer import amdgpu, kernel
from support.processes import daemons_of, eventually
from support.trap import TRAP


@pytest.mark.threads
def test_64_links_at_once_start_one_daemon_and_compile_each_unit_once(new_linker, program):
    alone = new_linker().link(program, SPLIT="max")
    ours = new_linker(serve=False)
    with ThreadPoolExecutor(64) as pool:
        links = list(pool.map(lambda _: ours.link_uncounted(program, SPLIT="max"), range(64)))
    status = ours.daemon.status()
    assert {link.bytes for link in links} == {alone.bytes}
    assert daemons_of(ours.daemon) == [status["pid"]]
    assert (status["links"]["total"], status["retries"]["daemon"]) == (64, 0)
    assert status["units"]["compiled"] == alone.units["compiled"]


@pytest.mark.parametrize("tool, name, text", [
    ("make", "Makefile", "program:\n\t+{}\n"),
    ("ninja", "build.ninja", "rule link\n  command = {}\nbuild program: link\n")])
def test_build_ends_while_the_daemon_that_it_started_stays(new_linker, program, tool, name, text):
    ours = new_linker(serve=False)
    output = ours.new_output()
    output.with_name(name).write_text(text.format(" ".join(program.link_command(output))))
    # This reads the build's pipes to their end.
    run_link([ours.daemon.executable, "run", "--", system_tool(tool), "-j4"], output,
             ours.daemon.environment())
    status = ours.daemon.status()
    assert status["links"]["miss"] == 1
    assert os.readlink(f"/proc/{status['pid']}/cwd") == "/"


@pytest.mark.threads
def test_stuck_link_does_not_hold_up_another_or_status(new_linker, trapped, program):
    ours = new_linker(JOBS="2", STALL_TIMEOUT="0")
    clang, _, _ = trapped.start(ours)
    assert ours.daemon.status()["workers"]["busy"] >= 1
    assert not ours.link(program).was_hit
    trapped.release()
    assert clang.wait(TIMEOUT_S) == 0


def test_small_link_passes_a_huge_ones_queue(build, new_linker, trapped, program):
    trapped.program = build.many_kernels("cuda-sm_80-22", 300)
    ours = new_linker(JOBS="1")
    huge, _, _ = trapped.start(ours)
    with ThreadPoolExecutor() as pool:
        small = pool.submit(ours.link_uncounted, program)
        is_queued = eventually(lambda: ours.daemon.status()["workers"]["queued"] >= 300)
        trapped.release()  # in any case, since the pool waits for the small link
        assert is_queued
        small.result()
    assert ours.daemon.status()["workers"]["queued"] > 200
    os.killpg(huge.pid, signal.SIGINT)
    huge.wait(TIMEOUT_S)


def test_one_users_link_starts_no_spare_worker(new_linker, program):
    ours = new_linker(SHARED="on", JOBS="1")
    assert ours.link(program, SPLIT="max").units["compiled"] > 1
    assert eventually(lambda: len(list(process_tree(ours.daemon.pid))) == 2)


@pytest.mark.parametrize("memory, most_at_once", [("100M", 1), ("300M", 2)])
def test_jobs_are_admitted_by_memory(new_linker, trapped, tmp_path, memory, most_at_once):
    trapped.install_ptxas("sleep 0.1")
    trace = tmp_path / "trace.json"
    new_linker(JOBS="8", MAX_MEMORY=memory).link(
        trapped.program, f"-Wl,--wrapper-time-trace={trace}", toolkit=trapped.toolkit, SPLIT="max")
    units = [range(event["ts"], event["ts"] + event["dur"])
             for event in json.loads(trace.read_text())["traceEvents"]
             if event["name"] == "Compile"]
    assert len(units) > 2
    assert max(sum(unit.start in other for other in units) for unit in units) == most_at_once


@pytest.mark.threads
def test_job_killed_for_memory_is_retried_alone(new_linker, trapped):
    # There is memory for one ptxas.
    trapped.install_ptxas("mkdir memory 2>/dev/null || kill -KILL $$; sleep 0.5", "rmdir memory")
    ours = new_linker(JOBS="4")
    link = trapped.link(ours)
    assert 0 < ours.daemon.status()["retries"]["killed"] < link.units["compiled"]
    assert link.bytes == trapped.link(new_linker(JOBS="1")).bytes


@pytest.mark.threads
def test_small_link_passes_a_job_that_waits_to_run_alone(new_linker, trapped, program):
    (trapped.directory / "doomed").touch()
    trapped.install_ptxas(f"{TRAP}\nrm doomed 2>/dev/null && kill -KILL $$")
    ours = new_linker(JOBS="3", STALL_TIMEOUT="0")
    clang, _, _ = trapped.start(ours)
    assert eventually(lambda: not (trapped.directory / "doomed").exists())
    assert eventually(lambda: ours.daemon.status()["workers"]["busy"] == 2)
    assert not ours.link(program).was_hit
    trapped.release()
    assert clang.wait(TIMEOUT_S) == 0
    assert ours.daemon.status()["retries"]["killed"] == 1


def is_dropped(client):
    watcher = select.poll()
    watcher.register(client, select.POLLRDHUP)
    return bool(watcher.poll(120_000))


@pytest.mark.threads
def test_bad_clients_are_dropped_and_nobody_waits_for_them(new_linker, program):
    ours = new_linker(STALL_TIMEOUT="0")
    with ExitStack() as clients:
        for wrong in [b"GET / HTTP/1.1\r\n\r\n",
                      struct.pack(HEADER, b"OLKD", VERSION, LINK, 3) + b"bad",
                      struct.pack(HEADER, b"OLKD", VERSION, LINK, 1 << 60),
                      struct.pack(HEADER, b"OLKD", 99, LINK, 0),
                      struct.pack(HEADER, b"OLKD", VERSION, 99, 0)]:
            assert is_dropped(clients.enter_context(connect(ours, wrong)))
        clients.enter_context(connect(ours, b"OLKD\1"))
        assert not ours.link(program).was_hit


@pytest.mark.threads
def test_silent_clients_are_dropped(build, new_linker):
    """A large image goes as a descriptor, so it takes side files to fill the socket."""
    program = build.for_target("hip-gfx90a-22", {"main.cu": """\
#include "bare.h"
__device__ char larger_than_a_sockets_buffer[16 << 20] = {1};
__global__ void read(int *at) { *at = larger_than_a_sockets_buffer[*at]; }
int main() {}
"""})
    ours = new_linker(STALL_TIMEOUT="2")
    address = ours.daemon.settings["SOCKET"]
    with Proxy(socket.AF_UNIX, f"{address}-proxy", address) as proxy:
        ours.link(program, "-Wl,--save-temps", SOCKET=proxy.address)
    request = first_frame(proxy.sent)
    with connect(ours) as mute, connect(ours, request[:100]) as halting, \
            connect(ours, request) as deaf:
        assert ours.link(program, "-Wl,--save-temps").was_hit
        assert is_dropped(mute) and is_dropped(halting) and is_dropped(deaf)


def test_link_past_the_limit_on_clients_gets_a_private_daemon(new_linker, program):
    ours = new_linker(STALL_TIMEOUT="0")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as clients:
        for _ in range(4096):
            clients.enter_context(connect(ours))
        link = ours.link_uncounted(program)
    assert eventually(lambda: ours.daemon.run("status").returncode == 0)
    assert eventually(lambda: ours.daemon.status()["retries"]["daemon"] == 2)
    assert link.bytes == ours.link(program).bytes


def call_in_little_memory(ours, llvm, *words):
    output = ours.new_output()
    cap = [] if ours.daemon.is_sanitized else ["prlimit", f"--data={200 << 20}"]
    return run_link([*cap, ours.daemon.shim_dir / "clang-linker-wrapper", lld_path(llvm), "-o",
                     output, *words], output, ours.daemon.environment(LLVM_DIR=str(llvm_dir(llvm))),
                    check=False)


def test_too_much_device_code_is_refused_unread(ours, pack, llvm):
    container = pack.container(pack.code("huge", kernel("huge")))
    header, size = bytearray(container.read_bytes()), 17 << 30
    [entry] = struct.unpack_from("<Q", header, 16)
    [image] = struct.unpack_from("<Q", header, entry + 24)
    struct.pack_into("<Q", header, 8, size)
    struct.pack_into("<Q", header, entry + 32, size - image)
    container.write_bytes(header)
    os.truncate(container, size)
    link = call_in_little_memory(ours, llvm, container)
    container.unlink()
    assert (link.returncode, link.files) == (1, set())
    assert "limited to 16 GiB" in link.stderr


@pytest.mark.parametrize("name, text, size, limit", [
    ("@huge.rsp", "", 300 << 20, "limited to 256 MiB"),
    ("@fan.rsp", "@{0}/leaf.rsp\n" * 400, 0, "limited to 256 MiB in 100000 files"),
    ("huge.ld", "INPUT(a.o)" * (7 << 20), 0, "limited to 64 MiB"),
    ("deep.ld", "INPUT({0}/0.ld)", 0, "nested 64 deep")], ids=lambda value: str(value)[:9])
def test_input_past_a_limit_is_refused_in_little_memory(ours, tmp_path, name, text, size, limit):
    (tmp_path / "leaf.rsp").write_text("-lc " * (1 << 18))
    for depth in range(70):
        (tmp_path / f"{depth}.ld").write_text(f"INPUT({tmp_path}/{depth + 1}.ld)")
    path = tmp_path / name.lstrip("@")
    path.write_text(text.format(tmp_path))
    if size:
        os.truncate(path, size)
    link = call_in_little_memory(ours, 22, f"@{path}" if "@" in name else path)
    assert (link.returncode, link.files) == (1, set())
    assert limit in link.stderr


def test_too_many_files_with_device_code_are_refused(ours, pack, llvm, tmp_path):
    (tmp_path / "many.rsp").write_text(f"{pack('one', kernel('one'))}\n" * 60_001)
    link = call_in_little_memory(ours, llvm, f"@{tmp_path}/many.rsp")
    assert (link.returncode, link.files) == (1, set())
    assert "limited to 60000 files" in link.stderr


def test_too_many_architectures_are_refused(ours, pack, llvm, tmp_path):
    one = pack.container(pack.code("one", kernel("one")), amdgpu("gfx000")).read_bytes()
    (tmp_path / "many").write_bytes(
        b"".join(one.replace(b"gfx000", b"gfx%03d" % number) for number in range(257)))
    link = call_in_little_memory(ours, llvm, tmp_path / "many")
    assert (link.returncode, link.files) == (1, set())
    assert "limited to 256 device architectures" in link.stderr


def test_huge_configuration_is_refused(ours, tmp_path):
    (tmp_path / "huge.conf").write_text("# comment\n" * (1 << 17))
    done = ours.daemon.run("config", CONFIG=str(tmp_path / "huge.conf"))
    assert done.returncode == 1
    assert re.search("huge.conf.*limited to 1 MiB", done.stderr)


def test_short_soak_has_no_failure():
    report = subprocess.check_output([REPO / "scripts/soak", "--links=120", "--variants=4"],
                                     text=True)
    assert re.search(r"^120 links", report, re.M)
