"""Processes that the tests' links start, and which are not the tests' own children."""

import os
import select
import time
from contextlib import suppress
from pathlib import Path

from .linkers import TIMEOUT_S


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
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (b"\0serve\0" in (process / "cmdline").read_bytes()
                    and marker in (process / "environ").read_bytes().split(b"\0")):
                found.append(int(process.name))
    return found


def eventually(condition, timeout_s=120):
    """For a state that announces itself in no other way. Returns what `condition` last gave."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result
