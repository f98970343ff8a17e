"""Links programs through the stock wrapper and through offload-linkd."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from harness import toolchain

from .toolkit import RecordingToolkit

# Only so that a hang ends as a failure.
TIMEOUT_S = 600


@dataclass
class Link:
    output: Path
    returncode: int
    stderr: str
    # How far this link moved the daemon's counters.
    links: dict = field(default_factory=dict)
    units: dict = field(default_factory=dict)

    @property
    def bytes(self):
        return self.output.read_bytes()

    @property
    def was_hit(self):
        assert self.links["hit"] + self.links["miss"] == 1
        assert (self.units["compiled"] == 0) == (self.links["hit"] == 1)
        return self.links["hit"] == 1

    def run(self):
        """Runs the program, which may not fall back to the host, and returns what it prints."""
        env = toolchain.environment() | {"OMP_TARGET_OFFLOAD": "mandatory"}
        return subprocess.check_output([self.output], env=env, text=True, timeout=TIMEOUT_S)


def run_link(command, output, env, check=True):
    done = subprocess.run(command, env=env, cwd=output.parent, capture_output=True, text=True,
                          timeout=TIMEOUT_S)
    if check:
        assert done.returncode == 0, done.stderr
    return Link(output, done.returncode, done.stderr)


class Linker:
    def __init__(self, directory):
        self.directory = directory

    def new_output(self):
        return Path(tempfile.mkdtemp(prefix="link-", dir=self.directory)) / "program"

    def _link(self, program, flags, inputs, toolkit, env, check):
        output = self.new_output()
        command = [*program.link_command(output, inputs), *map(str, flags)]
        if toolkit:
            command.append(f"--cuda-path={toolkit.root}")
            env["PATH"] = f"{toolkit.root / 'bin'}:{env['PATH']}"
        return run_link(command, output, env, check)


class Stock(Linker):
    def link(self, program, *flags, inputs=(), toolkit=None):
        for_nvidia = any(flag.startswith("--cuda-path=") for flag in program.recipe.flags)
        if for_nvidia and program.recipe.llvm == 19 and not toolkit:
            # For its fatbinary, without which stock 19 cannot link CUDA.
            toolkit = RecordingToolkit(self.new_output().with_name("toolkit"))
        return self._link(program, flags, inputs, toolkit, toolchain.environment(), check=True)


class Ours(Linker):
    def __init__(self, daemon, directory):
        super().__init__(directory)
        self.daemon = daemon

    def link(self, program, *flags, inputs=(), toolkit=None, check=True, **settings):
        """Links, and insists that offload-linkd did so itself and at the first attempt."""
        toolchain.require(self.daemon.executable.parents[1]
                          / f"libexec/offload-linkd/worker-{program.recipe.llvm}")
        before = self.daemon.status()
        link = self._link(program, [*flags, f"-B{self.daemon.shim_dir}"], inputs, toolkit,
                          self.daemon.environment(**settings), check)
        after = self.daemon.status()
        link.links, link.units = ({name: after[group][name] - before[group][name]
                                   for name in after[group]} for group in ("links", "units"))
        assert link.links["delegated"] == 0, link.stderr
        if check:
            assert link.links["retried_unsplit"] == 0, link.stderr
        return link
