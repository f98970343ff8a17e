"""A CUDA toolkit whose tools are scripts that note each call and then run the real one."""

from functools import cached_property

from harness import toolchain

# The paths are written into the script because offload-linkd gives a tool no environment.
SCRIPT = """\
#!/usr/bin/python3 -IS
# revision {revision}
import os, re, sys, tempfile

arguments = sys.argv[1:]
if "--version" not in arguments:
    with open({calls!r} + ".words", "w") as words:
        words.write("\\0".join(arguments))
    record, _ = tempfile.mkstemp(dir={calls!r})
    for path in filter(os.path.isfile, arguments):
        with open(path, "rb") as file:
            text = file.read()
        if b"\\n.address_size" in text:
            os.write(record, text)

# LLVM 19 spells fatbinary's option in a way that CUDA 13 no longer accepts.
arguments = [re.sub("^--image=profile=sm_", "--image3=kind=elf,sm=", word) for word in arguments]
os.execv({real!r}, [{real!r}, *arguments])
"""


class RecordingToolkit:
    def __init__(self, directory):
        self._directory = directory

    @cached_property
    def root(self):
        """Made on first use, so that a test of another vendor's target needs no CUDA."""
        (self._directory / "bin").mkdir(parents=True)
        for name in ["include", "lib64", "nvvm"]:
            (self._directory / name).symlink_to(toolchain.CUDA / name)
        for tool in ["ptxas", "nvlink", "fatbinary"]:
            self._calls(tool).mkdir(parents=True)
            self.install(tool, revision=1)
        return self._directory

    def install(self, tool, revision):
        script = self._directory / "bin" / tool
        script.write_text(SCRIPT.format(revision=revision, calls=str(self._calls(tool)),
                                        real=str(toolchain.cuda_tool(tool))))
        script.chmod(0o755)

    def take_calls(self, tool):
        """For each call of `tool` since the last time of asking, the PTX that it was given."""
        records = list(self._calls(tool).iterdir())
        calls = [record.read_text() for record in records]
        for record in records:
            record.unlink()
        return calls

    def last_arguments(self, tool):
        return self._calls(tool).with_suffix(".words").read_text().split("\0")

    def _calls(self, tool):
        return self._directory / "calls" / tool
