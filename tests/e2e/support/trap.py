"""Links that a test can hold in the middle of compiling a unit."""

import os
import shlex
import subprocess

from harness import toolchain

from .processes import kill_group
from .tools import write_script

# The call that finds the trap reports itself and waits to be released. All others are ptxas's.
TRAP = """\
if rm trap 2>/dev/null; then
    echo $$ >caught
    read -r _ <released
fi"""


class TrappedLink:
    def __init__(self, program, toolkit, directory):
        self.program, self.toolkit, self.directory = program, toolkit, directory
        os.mkfifo(directory / "caught")
        os.mkfifo(directory / "released")
        self.install_ptxas(TRAP)
        self._links = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A failed test may leave a link in the trap, and no daemon stops in a link's middle."""
        for clang in self._links:
            kill_group(clang)

    def install_ptxas(self, before, after="", options=""):
        """Puts in place, as a package manager would, a ptxas that also runs those commands."""
        real = shlex.quote(str(toolchain.cuda_tool("ptxas")))
        here = f"cd {shlex.quote(str(self.directory))}"
        write_script(self.directory / "ptxas", f"""\
[ "$1" = --version ] && exec {real} "$@"
{here}
{before}
cd "$OLDPWD"
{real} "$@" {options}
status=$?
{here}
{after}
exit $status""").replace(self.toolkit.root / "bin/ptxas")

    def link(self, ours):
        return ours.link(self.program, toolkit=self.toolkit, SPLIT="max")

    def launch(self, ours, stderr=None, **settings):
        """Returns clang's process, which leads a group, and its output."""
        output = ours.new_output()
        command = [*self.program.link_command(output), f"--cuda-path={self.toolkit.root}"]
        env = ours.daemon.environment(SPLIT="max", **settings)
        env |= {"PATH": f"{self.toolkit.root / 'bin'}:{env['PATH']}", "TMPDIR": str(output.parent)}
        self._links.append(subprocess.Popen(ours.daemon.through_shim(command), env=env,
                                            stderr=stderr, process_group=0))
        return self._links[-1], output

    def start(self, ours, **settings):
        """Launches, and also returns the process ID of the tool that is caught."""
        (self.directory / "trap").touch()
        clang, output = self.launch(ours, **settings)
        catch = subprocess.check_output(["cat", self.directory / "caught"], timeout=120)
        return clang, output, int(catch)

    def release(self):
        """Opening the pipe waits for the tool, for ever if something has killed it."""
        subprocess.run(["tee", self.directory / "released"], input=b"\n", check=True, timeout=120,
                       stdout=subprocess.DEVNULL)
