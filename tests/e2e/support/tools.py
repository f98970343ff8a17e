"""Stand-ins for the programs that a link runs."""

import os
import shlex


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class RecordingLinker:
    """A host linker that notes its arguments and links nothing."""

    def __init__(self, path):
        self.record = path.with_suffix(".words")
        write_script(path, f"printf '%s\\0' \"$@\" >{shlex.quote(str(self.record))}")
        self.option = f"--linker-path={path}"

    @property
    def words(self):
        return os.fsdecode(self.record.read_bytes()).split("\0")[:-1]
