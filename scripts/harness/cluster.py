"""A simulation: recorded unit times, replayed through the daemon's own batching policy."""

import heapq
import subprocess
from operator import itemgetter
from pathlib import Path
from typing import Iterable, Iterator

from .daemon import BUILD_DIR, Daemon
from .scenarios import link_of
from .toolchain import environment
from .workloads import WORKLOADS, EditableProgram

LOCAL_WORKERS = 2
START_UP_MS = 10_000
COPIES = 300
CORES = [16, 64, 256]


def _batches(estimates_ms: list[int]) -> list[range]:
    """Each lists its units in the order that its task takes them."""
    lines = subprocess.check_output(
        [BUILD_DIR / "scripts/slurm-batches", str(LOCAL_WORKERS)], text=True,
        input="".join(f"{estimate}\n" for estimate in estimates_ms),
        env=environment() | {"OFFLOAD_LINKD_CONFIG": "/dev/null"}).splitlines()
    return [range(*map(int, line.split()))[::-1] for line in lines]


def finish_ms(work_ms: list[int], batches: list[range], cores: int) -> int:
    """When each unit has first been finished, by a local worker or by a task on one core."""
    finished: dict[int, int] = {}
    now = 0

    def is_wanted(unit: int) -> bool:
        return finished.get(unit, now + 1) > now

    def tasks(waiting: Iterable[range]) -> Iterator[int]:
        """A task goes through its batch until it is cancelled."""
        return (unit for batch in waiting for unit in batch if any(map(is_wanted, batch)))

    queue, pending = filter(is_wanted, range(len(work_ms))), iter(batches)
    workers = [queue if number < LOCAL_WORKERS else tasks(pending)
               for number in range(LOCAL_WORKERS + cores)]
    free = [(0 if number < LOCAL_WORKERS else START_UP_MS, number)
            for number in range(len(workers))]
    while free:
        now, number = heapq.heappop(free)
        if (unit := next(workers[number], None)) is not None:
            end = now + work_ms[unit]
            finished[unit] = min(finished.get(unit, end), end)
            heapq.heappush(free, (end, number))
    return max(finished.values())


def simulate(directory: Path, size: int | None, _repeats: int) -> None:
    program = EditableProgram(directory, WORKLOADS["openmp-gfx90a"], size)
    with Daemon() as daemon:
        link_of(program).cold(daemon)
        [image] = daemon.explanation()["images"]
    units = sorted(image["units"] * COPIES, key=itemgetter("estimate_ms"), reverse=True)
    work_ms = [unit["work_ms"] for unit in units]
    # As the daemon has learnt it, after one link.
    pace = sum(work_ms) / sum(unit["estimate_ms"] for unit in units)
    batches = _batches([round(unit["estimate_ms"] * pace) for unit in units])
    alone_ms = finish_ms(work_ms, [], 0)
    print(f"  Simulated: {COPIES} copies of the OpenMP workload's units, in {len(batches)} tasks\n"
          f"  {LOCAL_WORKERS} local workers alone: {alone_ms / 1e3:.0f} s")
    for cores in CORES:
        helped_ms = finish_ms(work_ms, batches, cores)
        print(f"  with {cores:3} cores: {helped_ms / 1e3:4.0f} s, "
              f"{alone_ms / helped_ms:.1f}x as fast")
