"""Links programs through the stock wrapper and through offload-linkd."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harness import toolchain
from harness.daemon import BUILD_DIR

from . import images
from .toolkit import RecordingToolkit

# Only so that a hang ends as a failure.
TIMEOUT_S = 600

# What a link of a program with variables shares beside its counted units: the unit of data, and the
# shortcut.
OTHER_ENTRIES = 2

WRAPPER = "clang-linker-wrapper"
# How HIP's old driver starts lld's command.
LLD_WORDS = ["-flavor", "gnu", "-m", "elf64_amdgpu", "--no-undefined", "-shared",
             "-plugin-opt=-amdgpu-internalize-symbols", "-plugin-opt=mcpu=gfx90a", "-o", "program"]


@dataclass
class Link:
    output: Path
    returncode: int
    stderr: str
    stdout: str = ""
    # How far this link moved the daemon's counters.
    links: dict = field(default_factory=dict)
    units: dict = field(default_factory=dict)
    delegations: dict = field(default_factory=dict)

    @property
    def bytes(self):
        return self.output.read_bytes()

    @property
    def files(self):
        """The names of everything in the directory that the link ran in."""
        return {path.name for path in self.output.parent.iterdir()}

    @property
    def was_hit(self):
        assert self.links["hit"] + self.links["miss"] == 1
        assert self.units["compiled"] == 0 or self.links["miss"] == 1
        return self.links["hit"] == 1

    def run(self, *emulator):
        """Runs the program, which may not fall back to the host, and returns what it prints."""
        env = toolchain.environment() | {"OMP_TARGET_OFFLOAD": "mandatory"}
        return subprocess.check_output([*emulator, self.output], env=env, text=True,
                                       timeout=TIMEOUT_S)

    def registration_calls(self, *emulator):
        """The recording runtime's output, with host addresses replaced by symbol names."""
        names = images.symbols(self.output)
        return re.sub(r"@(0x\w+)", lambda at: "=".join(names[int(at[1], 16)]),
                      self.run(*emulator)).splitlines()


def run_link(command, output, env, check=True):
    done = subprocess.run(command, env=env, cwd=output.parent, capture_output=True,
                          errors="surrogateescape", timeout=TIMEOUT_S)
    if check:
        assert done.returncode == 0, done.stderr
    return Link(output, done.returncode, done.stderr, done.stdout)


def lld_path(llvm):
    return f"--linker-path={toolchain.llvm_tool(llvm, 'ld.lld')}"


class Linker:
    def __init__(self, directory):
        self.directory = directory
        # `directory` is a test's own. Under xdist, it is in a folder of the test's process.
        self.shared = directory.parents[1 if "PYTEST_XDIST_WORKER" in os.environ else 0]

    def new_output(self):
        return Path(tempfile.mkdtemp(prefix="link-", dir=self.directory)) / "program"

    def call(self, llvm, *words, **options):
        """Calls the wrapper without clang, to make a shared library with lld."""
        return self.call_exactly(llvm, f"--host-triple={toolchain.CPU}", lld_path(llvm), "-shared",
                                 "-o", "program", *words, **options)

    def call_lld(self, llvm, *words, **options):
        """Calls lld without clang, to make an AMDGPU image."""
        return self.call_exactly(llvm, *LLD_WORDS, *words, tool="lld", **options)

    def _link(self, program, flags, inputs, toolkit, env, check):
        output = self.new_output()
        command = [*program.link_command(output, inputs), *map(str, flags)]
        if toolkit:
            command.append(f"--cuda-path={toolkit.root}")
            env["PATH"] = f"{toolkit.root / 'bin'}:{env['PATH']}"
        return run_link(command, output, env, check)


class Stock(Linker):
    def link(self, program, *flags, inputs=(), toolkit=None):
        """Many tests hold us to the same link. One that has no file of the test's own is done once,
        and each test gets a copy of its folder."""
        command = [*program.link_command("program"), *map(str, flags)]
        if inputs or toolkit or any(str(self.directory) in word for word in command):
            return self._link_now(program, flags, inputs, toolkit)
        contents = [hashlib.sha256(path.read_bytes()).digest() for path in program.objects]
        env = sorted(each for each in toolchain.environment().items() if "PYTEST" not in each[0])
        key = hashlib.sha256(repr((command, contents, env)).encode()).hexdigest()
        kept = self.shared / f"stock-{key}"
        with open(kept.with_suffix(".json"), "a+") as record:
            fcntl.flock(record, fcntl.LOCK_EX)
            record.seek(0)
            if printed := record.read():
                output = self.new_output()
                shutil.copytree(kept, output.parent, symlinks=True, dirs_exist_ok=True)
                return Link(output, 0, *json.loads(printed))
            link = self._link_now(program, flags)
            shutil.copytree(link.output.parent, kept, symlinks=True)
            json.dump([link.stderr, link.stdout], record)
            return link

    def _link_now(self, program, flags, inputs=(), toolkit=None):
        for_nvidia = any(flag.startswith("--cuda-path=") for flag in program.recipe.flags)
        if for_nvidia and program.recipe.llvm < 22 and not toolkit:
            # For its fatbinary, without which those wrappers cannot link CUDA.
            toolkit = RecordingToolkit(self.new_output().with_name("toolkit"))
        return self._link(program, flags, inputs, toolkit, toolchain.environment(), check=True)

    def call_exactly(self, llvm, *words, tool=WRAPPER, check=True):
        return run_link([toolchain.llvm_tool(llvm, tool), *words], self.new_output(),
                        toolchain.environment(), check)


class Ours(Linker):
    """Every AMDGPU image that it links must pass the checker. A test whose image fails under stock
    too says why, in `unsound_under_stock`."""

    def __init__(self, daemon, directory):
        super().__init__(directory)
        self.daemon = daemon
        self.makes_stock_images = False  # As it does for a toolchain with no worker.
        self.sound_images = self.shared / "sound-amdgpu-images"

    def link(self, program, *flags, inputs=(), toolkit=None, check=True, delegated=0,
             unsound_under_stock=None, **settings):
        """Links, and insists that offload-linkd did so itself and at the first attempt."""
        return self._count(
            program.recipe.llvm, check, delegated, unsound_under_stock,
            lambda: self._link(program, [*flags, f"-B{self.daemon.shim_dir}"], inputs, toolkit,
                               self.daemon.environment(**settings), check))

    def link_uncounted(self, program, *flags, **settings):
        """Links without asking the daemon for its counters."""
        link = self._link(program, [*flags, f"-B{self.daemon.shim_dir}"], (), None,
                          self.daemon.environment(**settings), check=True)
        self._check_images(link, is_stocks="this link to the stock" in link.stderr)
        return link

    def call_exactly(self, llvm, *words, tool=WRAPPER, check=True, delegated=0,
                     unsound_under_stock=None, **settings):
        env = self.daemon.environment(**{"LLVM_DIR": str(toolchain.llvm_dir(llvm)), **settings})
        return self._count(llvm, check, delegated, unsound_under_stock, lambda: run_link(
            [self.daemon.shim_dir / tool, *words], self.new_output(), env, check))

    def _count(self, llvm, check, delegated, unsound_under_stock, run):
        if llvm in toolchain.BUILT_IN:
            toolchain.require(BUILD_DIR / f"libexec/offload-linkd/worker-{llvm}")
        before = self.daemon.counters()
        link = run()
        after = self.daemon.counters()
        link.links, link.units, link.delegations = (
            {name: after[group][name] - before[group][name] for name in after[group]}
            for group in ("links", "units", "delegations"))
        assert link.links["delegated"] == delegated, link.stderr
        if check:
            assert link.links["retried_unsplit"] == 0, link.stderr
        if not unsound_under_stock:
            self._check_images(link, is_stocks=bool(delegated) or self.makes_stock_images)
        return link

    def _check_images(self, link, is_stocks):
        if link.returncode == 0 and link.output.is_file():
            faults = images.amdgpu_faults(link.output, self.sound_images, several_notes=is_stocks)
            assert not faults, "\n".join(faults)
