"""One of the findings of `doctor`."""

import subprocess

from harness.toolchain import system_tool


def doctors_line(daemon, subject, programs=(), **settings):
    """Its PATH has only `programs`, so it goes on to no trial links, which take seconds."""
    for name in programs:
        (daemon.directory / name).symlink_to(system_tool(name))
    done = subprocess.run([daemon.executable, "doctor"], capture_output=True, text=True,
                          env=daemon.environment(**settings) | {"PATH": str(daemon.directory)})
    [line] = [line for line in done.stdout.splitlines() if line[6:].startswith(f"{subject} ")]
    return line
