"""Links a random program after each of a series of edits, and holds every link to its oracle."""

import random
import re
import shlex
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from . import dwarf, random_oracles, toolchain
from .daemon import Daemon
from .random_build import RandomBuild
from .random_program import HEADER, RandomProgram
from .random_targets import LEVELS, TARGETS, Target

# A cold link costs as much as all the rest, so only one program in so many gets one.
COLD_EVERY = 10
NEW_INODE_ODDS = 0.15
# Seeds take these in turn. The CPU device has the strongest oracle, HIP is cheap, and only CUDA
# under LLVM 22 has a library from nvcc.
ROTATION = [*TARGETS, *TARGETS[:4], Target("cuda", "sm_80", 22), *TARGETS[:4], *TARGETS[:2]]


@dataclass(frozen=True)
class Series:
    """One program and its edits. With `features` left out, the seed chooses them."""

    seed: int
    target: Target
    split: str
    level: str
    features: frozenset[str] | None = None

    @staticmethod
    def of_seed(seed: int) -> "Series":
        rng = random.Random(f"series {seed}")
        return Series(seed, ROTATION[seed % len(ROTATION)], rng.choice(["on", "max"]),
                      rng.choice(LEVELS))

    def __str__(self) -> str:
        return f"seed {self.seed}, {self.target}, SPLIT={self.split}, {self.level}"


@dataclass(frozen=True)
class Outcome:
    """Of one program."""

    series: Series
    faults: list[str]
    units: int = 0
    hits: int = 0
    was_linked_cold: bool = False


class LinkFailed(Exception):
    pass


class WrapperCommands:
    """Asks clang once for its call of the linker wrapper, and from then on only changes the inputs.
    Starting clang is a tenth of what a program costs."""

    INPUT = re.compile(r"\.o$|/lib(files|stock)\.a$")

    def __init__(self) -> None:
        self._known: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}

    def of(self, clang_command: list[str], env: dict[str, str]) -> list[str]:
        if "-fgpu-rdc" in clang_command and toolchain.NEW_DRIVER[0] not in clang_command:
            return clang_command  # The old driver runs many tools, and no wrapper.
        inputs = [word for word in clang_command if self.INPUT.search(word)]
        options = tuple(word for word in clang_command if word not in inputs)
        if options not in self._known:
            jobs = _link("Clang's", [*clang_command, "-###"], env)
            words = shlex.split(jobs.splitlines()[-1])
            first = words.index(inputs[0])
            assert words[first:first + len(inputs)] == inputs
            self._known[options] = words[:first], words[first + len(inputs):]
        before, after = self._known[options]
        return [*before, *inputs, *after]


class Tester(ExitStack):
    """Has two daemons for as long as its `with` block, so one cache sees many series. `shared` is
    a folder that testers may have in common."""

    def __init__(self, shared: Path) -> None:
        super().__init__()
        self._shared = shared
        self._warm = self.enter_context(Daemon()).start()
        # No entry fits in this one's cache, so each of its links is cold.
        self._cold = self.enter_context(Daemon(MAX_SIZE="1B", JOBS="1")).start()
        self._status = {daemon: daemon.status() for daemon in [self._warm, self._cold]}

    def run(self, series: Series, programs: int, directory: Path) -> Iterator[Outcome]:
        """Stops at the first program with a fault, and leaves that in `directory`."""
        model = RandomProgram(series.seed, series.target, series.features)
        rng = random.Random(series.seed)
        build, wrapper = None, WrapperCommands()
        edits: list[str] = []
        for number in range(1, programs + 1):
            try:
                if build:
                    edits.append(model.edit())
                    build.update(new_inodes=rng.random() < NEW_INODE_ODDS)
                else:
                    build = RandomBuild(directory, model, series.level, self._shared)
                also_cold = number % COLD_EVERY == 0 or number == programs
                outcome = self._test(series, build, wrapper, also_cold)
            except (LinkFailed, subprocess.SubprocessError) as error:
                outcome = Outcome(series, [str(error)])
            if outcome.faults and build:
                self._write_script(series, build, edits)
            yield outcome
            if outcome.faults:
                return

    def _test(self, series: Series, build: RandomBuild, wrapper: WrapperCommands,
              also_cold: bool) -> Outcome:
        ours, cold, stock = (build.program.directory / name for name in ["ours", "cold", "stock"])
        env = build.stock_environment()
        _link("Stock's", wrapper.of(build.stock_link_command(stock), env), env)
        command = self._warm.through_shim(build.link_command(ours))
        units = self._link_through(self._warm, wrapper.of(command, toolchain.environment()),
                                   SPLIT=series.split,
                                   LLVM_DIR=str(toolchain.llvm_dir(series.target.llvm)))
        faults = random_oracles.faults(build.model, ours, stock)
        if "-g" in series.level:
            real = ours.with_name("real")
            command = self._warm.through_shim(build.link_command(real))
            self._link_through(self._warm, wrapper.of(command, toolchain.environment()),
                               SPLIT=series.split, EXTRA_COMPILE_OPTIONS=dwarf.REAL_VALUES,
                               LLVM_DIR=str(toolchain.llvm_dir(series.target.llvm)))
            faults += random_oracles.debug_faults(ours, real)
        if also_cold:
            # This one goes through clang, so the same bytes also vouch for WrapperCommands.
            self._link_through(self._cold, self._cold.through_shim(build.link_command(cold)),
                               SPLIT=series.split)
            if self._status[self._cold]["cache"]["entries"]:
                faults.append("The cold link's cache is not empty.")
            if ours.read_bytes() != cold.read_bytes():
                faults.append("The warm link's bytes are not the cold link's.")
        return Outcome(series, faults, units["hit"] + units["compiled"], units["hit"], also_cold)

    def _link_through(self, daemon: Daemon, command: list[str], **settings: str) -> dict[str, int]:
        """Returns how far the link moved the daemon's counters of units."""
        before = self._status[daemon]
        try:
            _link("Our", command, daemon.environment(**settings))
        finally:
            after = self._status[daemon] = daemon.status()
        links = _difference(after["links"], before["links"])
        if links["hit"] + links["miss"] != 1 or links["retried_unsplit"]:
            raise LinkFailed("Our link was delegated, or retried as one module: " + ", ".join(
                f"{name} {count}" for name, count in links.items() if count))
        return _difference(after["units"], before["units"])

    def _write_script(self, series: Series, build: RandomBuild, edits: list[str]) -> None:
        program = build.program
        path = build.stock_environment()["PATH"]
        lines = [
            "#!/bin/sh -e", f"# {series}", f"# Features: {' '.join(sorted(build.model.features))}",
            *(f"# Edit {number}: {edit}" for number, edit in enumerate(edits, start=1)),
            f"cd {shlex.quote(str(program.directory))}",
            "# The objects and archives are as they were linked. They came from:",
            *(f"# {shlex.join(program.compile_command(name))}"
              for name in program.sources if name != HEADER),
            f"PATH={shlex.quote(path)} " + shlex.join(build.stock_link_command(Path("stock"))),
            f"PATH={shlex.quote(self._warm.environment()['PATH'])} "
            f"OFFLOAD_LINKD_SPLIT={series.split} "
            + shlex.join(self._warm.through_shim(build.link_command(Path("ours"))))]
        script = program.directory / "repeat.sh"
        script.write_text("\n".join(lines) + "\n")
        script.chmod(0o755)


def _link(whose: str, command: list[str], env: dict[str, str]) -> str:
    """Returns its messages."""
    done = subprocess.run(command, env=env, capture_output=True, errors="replace",
                          timeout=random_oracles.TIMEOUT_S)
    if done.returncode:
        raise LinkFailed(f"{whose} link failed: {done.stderr}")
    return done.stderr


def _difference(after: Any, before: Any) -> dict[str, int]:
    return {name: after[name] - before[name] for name in after}
