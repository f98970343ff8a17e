"""Stand-ins for the programs that a link runs."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness.daemon import BUILD_DIR
from harness.toolchain import MissingTool


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def replace_bytes(executable, old, new):
    """In a new file, since the old one may be running."""
    other = Path(shutil.copy(executable, executable.with_name("other")))
    assert old in other.read_bytes()
    other.write_bytes(other.read_bytes().replace(old, new))
    return other.replace(executable)


def release_of(executable):
    return re.search(rb"[\d.]+\+\w+", subprocess.check_output([executable, "--version"]))[0]


def make_other_job_source(executable):
    """As if the code of jobs had been edited. Not every program has its digest."""
    digest = re.search(rb'job_source_version\[\] = "(\w+)"', (BUILD_DIR / "release.c").read_bytes())
    if digest[1] in executable.read_bytes():
        replace_bytes(executable, digest[1], digest[1][:-1] + b"x")


def make_another_release(executable):
    """It keeps its version number, and differs only in the digest of its source."""
    return replace_bytes(executable, release_of(executable), release_of(executable)[:-1] + b"x")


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
