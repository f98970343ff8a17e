"""Processes that are not the test's own children."""

import os
import select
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
