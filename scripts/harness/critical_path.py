"""Works out from a link's time trace how long it would take with unlimited workers.

Jobs come in waves, and a wave starts when the last has ended. With a worker for each job, a wave
would take as long as its longest. Time in which no job runs stays as it is.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

# Between two jobs a worker pauses while its result is stored, so now and then all pause at once.
# One that has had nothing for longer than this was waiting for the others.
LONGEST_PAUSE_S = 0.02


class Job(NamedTuple):
    start_s: float
    end_s: float
    kind: str
    worker: int


def tracing_flags(trace: Path) -> list[str]:
    return [f"-Wl,--wrapper-time-trace={trace}", "-Wl,--wrapper-time-trace-granularity=0"]


def read_jobs(trace: Path) -> list[Job]:
    """The shim's own spans are those of thread 0."""
    return [Job(event["ts"] / 1e6, (event["ts"] + event["dur"]) / 1e6, event["name"], event["tid"])
            for event in json.loads(trace.read_text())["traceEvents"]
            if event["ph"] == "X" and event["tid"]]


def waves(jobs: list[Job]) -> list[list[Job]]:
    """A job starts a wave if no other of its kind is running, and either another kind has come
    between them or a worker has been waiting. The trace has no other sign of one."""
    found: list[list[Job]] = []
    latest: dict[str, list[Job]] = {}
    ends: dict[str, float] = {}
    free_since = dict.fromkeys((job.worker for job in jobs), -math.inf)
    last_kind = None
    for job in sorted(jobs):
        has_waited = job.start_s - min(free_since.values()) > LONGEST_PAUSE_S
        if job.start_s >= ends.get(job.kind, 0) and (job.kind != last_kind or has_waited):
            latest[job.kind] = []
            found.append(latest[job.kind])
        latest[job.kind].append(job)
        ends[job.kind] = max(ends.get(job.kind, 0), job.end_s)
        free_since[job.worker], last_kind = job.end_s, job.kind
    return found


def seconds(jobs: list[Job], wall_s: float) -> float:
    """`wall_s` is the time of the whole command."""
    busy_s = reached_s = 0.0
    for job in sorted(jobs):
        busy_s += max(0, job.end_s - max(job.start_s, reached_s))
        reached_s = max(reached_s, job.end_s)
    longest_s = sum(max(job.end_s - job.start_s for job in wave) for wave in waves(jobs))
    # The waves of several architectures run side by side.
    return wall_s - busy_s + min(longest_s, busy_s)
