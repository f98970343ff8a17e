"""Links a random program after each of a series of edits, and holds every link to its oracle."""

import random
import re
import shlex
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Iterator

from . import dwarf, emulator, random_oracles, toolchain
from .daemon import Daemon
from .random_build import CpuBuild, RandomBuild
from .random_oracles import Mistake
from .random_program import HEADER, RandomProgram
from .random_targets import LEVELS, TARGETS, Target

# A cold link costs as much as all the rest, so only one program in so many gets one.
COLD_EVERY = 10
NEW_INODE_ODDS = 0.15
SPLIT_FILES_ODDS = 0.2
# Seeds take these in turn. The CPU device is cheap, gfx90a is the most used of the emulator's
# processors, and only CUDA under LLVM 22 has a library from nvcc.
ROTATION = [*TARGETS, *TARGETS[:2] * 3, *(target for target in TARGETS if target.arch == "gfx90a"),
            *TARGETS[2:4], Target("openmp", "gfx90a", 19), Target("cuda", "sm_80", 22)]
# A program with one of these is always one module, so running it shows nothing about splitting.
NEVER_SPLIT = {"profile", "sections"}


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
        split, level = rng.choice(["on", "max"]), rng.choice(LEVELS)
        if rng.random() < SPLIT_FILES_ODDS:
            split = "files"
        return Series(seed, ROTATION[seed % len(ROTATION)], split, level)

    def __str__(self) -> str:
        return f"seed {self.seed}, {self.target}, SPLIT={self.split}, {self.level}"


@dataclass
class Outcome:
    """Of one program."""

    series: Series
    number: int  # From 1, in its series.
    faults: list[str] = field(default_factory=list)
    # Says what both did, if neither link succeeded, or if our program went wrong in the emulator
    # and stock's did so no later.
    shared_mistake: str = ""
    # Says why, if the split link failed and the program was compiled again as one module.
    fallback: str = ""
    units: int = 0
    hits: int = 0
    was_executed: bool = False
    was_linked_cold: bool = False

    @property
    def is_wrong(self) -> bool:
        return bool(self.faults or self.shared_mistake)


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
    """Has its daemons for as long as its `with` block, so one cache sees many series. `shared` is
    a folder that testers may have in common.

    With `only_emulates`, a program is linked once and run in the emulator. That leaves out the
    cold link, the checks that read the image, and stock's link unless ours is wrong."""

    def __init__(self, shared: Path, only_emulates: bool = False) -> None:
        super().__init__()
        self._shared = shared
        self._only_emulates = only_emulates
        self._status: dict[Daemon, Any] = {}
        self._warm = self._start(Daemon())

    @cached_property
    def _cold(self) -> Daemon:
        # No entry fits in this one's cache, so each of its links is cold.
        return self._start(Daemon(MAX_SIZE="1B", JOBS="1"))

    def _start(self, daemon: Daemon) -> Daemon:
        self._status[daemon] = self.enter_context(daemon).start().status()
        return daemon

    def run(self, series: Series, programs: int, directory: Path) -> Iterator[Outcome]:
        """Stops at the first program that is wrong, and leaves that in `directory`."""
        model = RandomProgram(series.seed, series.target, series.features)
        if self._only_emulates:
            model = RandomProgram(series.seed, series.target, model.features - NEVER_SPLIT)
        rng = random.Random(series.seed)
        build, on_cpu, wrapper = None, CpuBuild(directory, model), WrapperCommands()
        edits: list[str] = []
        for number in range(1, programs + 1):
            outcome = Outcome(series, number)
            try:
                if build:
                    edits.append(model.edit())
                    build.update(new_inodes=rng.random() < NEW_INODE_ODDS)
                else:
                    build = RandomBuild(directory, model, series.level, self._shared)
                self._test(outcome, build, on_cpu, wrapper)
                wants_cold = number % COLD_EVERY == 0 or number == programs
                if wants_cold and not self._only_emulates and not outcome.shared_mistake:
                    self._test_cold(outcome, build)
            except (LinkFailed, emulator.CannotEmulate, subprocess.SubprocessError) as error:
                outcome.faults.append(str(error))
            if outcome.is_wrong and build:
                self._write_script(outcome, build, on_cpu, edits)
            yield outcome
            if outcome.is_wrong:
                return

    def _test(self, outcome: Outcome, build: RandomBuild, on_cpu: CpuBuild,
              wrapper: WrapperCommands) -> None:
        series, target = outcome.series, outcome.series.target
        ours, real, stock = (build.program.directory / name for name in ["ours", "real", "stock"])

        def link_ours(output: Path, **settings: str) -> dict[str, int]:
            command = self._warm.through_shim(build.link_command(output))
            return self._link_through(
                outcome, self._warm, wrapper.of(command, toolchain.environment()),
                LLVM_DIR=str(toolchain.llvm_dir(target.llvm)), **settings)

        def link_stock() -> None:
            env = build.stock_environment()
            _link("Stock's", wrapper.of(build.stock_link_command(stock), env), env)

        try:
            units = link_ours(ours)
        except LinkFailed as our_failure:
            try:
                link_stock()
            except LinkFailed as stocks_failure:
                outcome.shared_mistake = f"{our_failure}\n{stocks_failure}"
                return
            raise
        outcome.units, outcome.hits = units["hit"] + units["compiled"], units["hit"]
        mistake = None
        if target.is_amdgpu:
            expected = on_cpu.output()
            mistake = random_oracles.emulated_mistake(ours, expected, outcome.number)
            outcome.was_executed = True
        if self._only_emulates and not mistake:
            return

        try:
            link_stock()
        except LinkFailed as stocks_failure:
            if not mistake:
                raise
            outcome.shared_mistake = (f"In the emulator, our program {mistake.description}. "
                                      f"{str(stocks_failure).splitlines()[0]}")
            return
        if mistake:
            _blame(outcome, mistake,
                   random_oracles.emulated_mistake(stock, expected, outcome.number))
        if self._only_emulates:
            return

        outcome.faults += random_oracles.faults(build.model, ours, stock)
        outcome.was_executed |= target.arch == "cpu"
        if "-g" in series.level:
            link_ours(real, EXTRA_COMPILE_OPTIONS=dwarf.REAL_VALUES)
            outcome.faults += random_oracles.debug_faults(ours, real)

    def _test_cold(self, outcome: Outcome, build: RandomBuild) -> None:
        ours, cold = (build.program.directory / name for name in ["ours", "cold"])
        # This one goes through clang, so the same bytes also vouch for WrapperCommands.
        self._link_through(outcome, self._cold, self._cold.through_shim(build.link_command(cold)))
        outcome.was_linked_cold = True
        if self._status[self._cold]["cache"]["entries"]:
            outcome.faults.append("The cold link's cache is not empty.")
        if ours.read_bytes() != cold.read_bytes():
            outcome.faults.append("The warm link's bytes are not the cold link's.")

    def _link_through(self, outcome: Outcome, daemon: Daemon, command: list[str],
                      **settings: str) -> dict[str, int]:
        """Returns how far the link moved the daemon's counters of units."""
        before = self._status[daemon]
        try:
            _link("Our", command, daemon.environment(SPLIT=outcome.series.split, **settings))
        finally:
            after = self._status[daemon] = daemon.counters()
        links = _difference(after["links"], before["links"])
        if links["hit"] + links["miss"] != 1:
            raise LinkFailed("Our link was delegated: " + ", ".join(
                f"{name} {count}" for name, count in links.items() if count))
        # The cold daemon keeps no record of a link to explain.
        if links["retried_unsplit"] and daemon is self._warm:
            outcome.fallback = daemon.explanation()["images"][0]["one_module_because"]
        return _difference(after["units"], before["units"])

    def _write_script(self, outcome: Outcome, build: RandomBuild, on_cpu: CpuBuild,
                      edits: list[str]) -> None:
        series, program = outcome.series, build.program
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
        if series.target.is_amdgpu:
            emulate = shlex.quote(str(toolchain.REPO / "scripts/emulate"))
            lines += [f"{shlex.quote(str(on_cpu.executable))} >expected",
                      f"export EMULATE_SEED={outcome.number}",
                      f"{emulate} ./stock | diff expected - || echo Stock is wrong.",
                      f"{emulate} ./ours | diff expected -"]
        script = program.directory / "repeat.sh"
        script.write_text("\n".join(lines) + "\n")
        script.chmod(0o755)


def _blame(outcome: Outcome, ours: Mistake, stock: Mistake | None) -> None:
    """The fault is ours if stock's program gets right the line that ours does not."""
    story = (f"In the emulator, our program {ours.description}. "
             f"Stock's {stock.description if stock else 'is right'}.")
    if stock and stock.right_lines <= ours.right_lines:
        outcome.shared_mistake = story
    else:
        outcome.faults.append(story)


def _link(whose: str, command: list[str], env: dict[str, str]) -> str:
    """Returns its messages."""
    done = subprocess.run(command, env=env, capture_output=True, errors="replace",
                          timeout=random_oracles.TIMEOUT_S)
    if done.returncode:
        raise LinkFailed(f"{whose} link failed: {done.stderr}")
    return done.stderr


def _difference(after: Any, before: Any) -> dict[str, int]:
    return {name: after[name] - before[name] for name in after}
