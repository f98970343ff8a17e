"""Processes that the tests' links start, and which are not the tests' own children."""

import ctypes
import os
import select
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.measure import process_tree

from .linkers import TIMEOUT_S

PR_SET_CHILD_SUBREAPER = 36


def exits(pid, timeout_s=TIMEOUT_S):
    try:
        process = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    with open(process) as watched:
        return bool(select.select([watched], [], [], timeout_s)[0])


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def daemons_of(daemon):
    """The processes that serve its cache."""
    marker = f"OFFLOAD_LINKD_CACHE_DIR={daemon.settings['CACHE_DIR']}".encode()
    parents = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (b"\0serve\0" in (process / "cmdline").read_bytes()
                    and marker in (process / "environ").read_bytes().split(b"\0")):
                parents[int(process.name)] = parent_of(process.name)
    # Until it has run exec, a daemon's child looks just like the daemon.
    return [pid for pid, parent in parents.items() if parent not in parents]


def eventually(condition, timeout_s=120):
    """For a state that announces itself in no other way. Returns what `condition` last gave."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result


def kill_group(leader):
    """For a Popen that leads a group. Until it is reaped, its ID cannot be another group's."""
    if leader.poll() is None:
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()


def _children():
    return {int(child) for listing in Path("/proc/self/task").glob("*/children")
            for child in _read_if_present(listing).split()}


def _read_if_present(path):
    with suppress(FileNotFoundError, ProcessLookupError):  # The thread may have just ended.
        return path.read_text()
    return ""


@contextmanager
def ending_descendants():
    """At the end of the block, kills each process that descends from one started within it.

    A daemon leaves its parent, group and session. As a subreaper, we become its parent instead of
    init, so it is still found, and nobody else's process can be taken for it."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong,
                                                                            [1, 0, 0, 0])):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")
    earlier = set(process_tree(os.getpid()))
    try:
        yield
    finally:
        # The children of each one that dies become ours, for the next round.
        while children := _children() - earlier:
            for child in children:
                with suppress(ProcessLookupError, ChildProcessError):
                    os.kill(child, signal.SIGKILL)
                    os.waitpid(child, 0)
