"""One of the findings of `doctor`."""

import subprocess


def doctors_line(daemon, subject, **settings):
    """With no compiler on its PATH, `doctor` goes on to no trial links, which take seconds."""
    done = subprocess.run([daemon.executable, "doctor"], capture_output=True, text=True,
                          env=daemon.environment(**settings) | {"PATH": ""})
    [line] = [line for line in done.stdout.splitlines() if line[6:].startswith(f"{subject} ")]
    return line
