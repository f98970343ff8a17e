"""Stand-ins for the programs that a link runs."""

import os
import shlex
import subprocess

from harness.toolchain import MissingTool


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def in_own_mounts(mount, folder):
    """The start of a command that runs after the shell command `mount`, whose $0 is `folder`."""
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        raise MissingTool("this machine allows no user namespaces")
    return ["unshare", "-rm", "sh", "-c", f'{mount} && exec "$@"', folder]


class RecordingLinker:
    """A host linker that notes its arguments and links nothing."""

    def __init__(self, path):
        self.record = path.with_suffix(".words")
        write_script(path, f"printf '%s\\0' \"$@\" >{shlex.quote(str(self.record))}")
        self.option = f"--linker-path={path}"

    @property
    def words(self):
        return os.fsdecode(self.record.read_bytes()).split("\0")[:-1]
