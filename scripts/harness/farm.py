"""Benchmarks of the remote cache. A new daemon with an empty cache stands for another machine."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from . import measure, report
from .daemon import Daemon
from .remotes import KINDS, Remote
from .scenarios import Link, link_of
from .workloads import SCALING, WORKLOADS, EditableProgram

LATENCY_S = 0.05


@contextmanager
def _filled(kind: str, program: EditableProgram, **settings: str) -> Iterator[Remote]:
    """A remote that holds the program's units. Its settings are a reader's."""
    with tempfile.TemporaryDirectory(prefix="linkd-") as scratch, \
            KINDS[kind](Path(scratch)) as remote, Daemon() as writer:
        key = writer.new_key()
        writer.settings |= remote.settings | settings | {"SIGNING_KEY": key}
        link_of(program).cold(writer)
        remote.settings |= {"TRUSTED_KEYS": f"{key}.pub", **settings}
        yield remote


def _first_link(link: Link, scenario: str, settings: dict[str, str]) -> None:
    with Daemon() as reader:
        reader.settings |= settings
        link.each(reader, scenario, [link.command])


def second_machine(directory: Path, size: int | None, repeats: int) -> None:
    """Another checkout of the OpenMP workload, through each kind of remote."""
    first, second = (EditableProgram(directory / name, WORKLOADS["openmp-gfx90a"], size)
                     for name in ["first", "second"])
    link = link_of(second)
    with _filled("file", first) as file, _filled("http", first) as http, \
            _filled("redis", first) as redis:
        for _ in range(repeats):
            link.stock()
            for kind, remote in {"file": file, "http": http, "redis": redis}.items():
                _first_link(link, kind, remote.settings)
    report.print_link(link.results)


def slow_remote(directory: Path, size: int | None, repeats: int) -> None:
    """A link with a unit for each kernel, from a distant remote and from one that is silent."""
    for kind in ["http", "redis"]:
        program = EditableProgram(directory, SCALING, size)
        link = link_of(program)
        with _filled(kind, program, SPLIT="max") as remote, remote.proxy() as near, \
                remote.proxy(LATENCY_S) as far, remote.proxy(limit=0, stalls=True) as silent:
            # Otherwise the whole link would be one look-up.
            program.edit_one_kernel()
            for _ in range(repeats):
                _first_link(link, "near", remote.settings_through(near))
                _first_link(link, "far", remote.settings_through(far))
                _first_link(link, "none", {})
                _first_link(link, "silent", remote.settings_through(silent) | {"SPLIT": "on"})
        wall_s = {name: measure.median(samples).wall_s
                  for name, samples in link.results.samples.items()}
        print(f"  {kind}: {LATENCY_S * 1e3:.0f} ms of latency adds "
              f"{wall_s['far'] - wall_s['near']:+.2f} s to {wall_s['near']:.2f} s, with "
              f"{max(link.results.units['far'])} unit compiled; a silent server adds "
              f"{wall_s['silent'] - wall_s['none']:+.2f} s to a cold {wall_s['none']:.2f} s")
