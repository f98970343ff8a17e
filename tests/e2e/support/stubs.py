"""Small programs that stand in front of a tool."""

import subprocess

from .builder import PROGRAMS

STUB_FLAGS = {"exec": [], "fork": ["-DFORKS"], "static": ["-static"], "loading": ["-DLOADS"],
              "own-version": ["-DTELLS_ITS_OWN_VERSION"]}


def compile_program(name, output, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)
    subprocess.run(["gcc", *flags, "-o", output, PROGRAMS / name / "main.c"], check=True)
    return output


class Stub:
    def __init__(self, path, real, kind="exec"):
        self.path = compile_program("tool-stub", path, *STUB_FLAGS[kind])
        self.lead_to(real)

    def lead_to(self, real):
        self.path.with_name("real").unlink(missing_ok=True)
        self.path.with_name("real").symlink_to(real)

    def did_work(self):
        """Since the last time of asking."""
        calls = self.path.with_name("calls")
        words = set(calls.read_text().split())
        calls.write_text("")
        return bool(words - {"--version", "input"})
