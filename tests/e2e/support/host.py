"""A build host with real separate users. It is a mount namespace, so it changes nothing."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import toolchain
from harness.daemon import BUILD_DIR
from harness.toolchain import DEPS, MissingTool

from .linkers import TIMEOUT_S
from .processes import kill_group

SERVICE = "offload-linkd"
USERS = {"root": 0, SERVICE: 61000, "alice": 61001, "bob": 61002}
SYSTEM_SOCKET = "/run/offload-linkd/socket"

# Changes to /etc, /usr and /var go to memory.
SET_UP = """\
set -e
mount -t tmpfs -o mode=755 run /run
for folder in etc usr var; do
    mkdir -p /run/changes/$folder /run/work/$folder
    mount -t overlay -o lowerdir=/$folder,upperdir=/run/changes/$folder,workdir=/run/work/$folder \\
        changes /$folder
done
rm -f /etc/offload-linkd.conf
sed -i '/^offload-linkd:/d' /etc/passwd
cat "$1/passwd" >>/etc/passwd
mount --bind "$2" "$1/deps"
install -d -o offload-linkd /run/offload-linkd
echo ready
read -r _
"""


class Host:
    def __init__(self):
        if os.geteuid() != 0:
            raise MissingTool("only root can act as other users")
        self._exits = ExitStack()
        self.root = Path(self._exits.enter_context(tempfile.TemporaryDirectory(prefix="linkd-")))
        self.root.chmod(0o755)
        self.prefix = self.root / "prefix"
        self._namespace = None
        self._commands = []

    def __enter__(self):
        (self.root / "deps").mkdir()
        (self.root / "passwd").write_text("".join(
            f"{name}:x:{uid}:{uid}::{self.home(name)}:/bin/sh\n"
            for name, uid in USERS.items() if uid))
        for name, uid in USERS.items():
            self.home(name).mkdir(mode=0o700)
            os.chown(self.home(name), uid, uid)
        self._namespace = self._exits.enter_context(subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", SET_UP, "sh", self.root, DEPS], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        if self._namespace.stdout.readline() != "ready\n":
            self._exits.close()
            raise MissingTool("this machine allows no mount namespace with overlays")
        return self

    def __exit__(self, *_):
        with self._exits:
            # A failed test may leave links running, and a daemon would wait for them.
            for command in self._commands:
                kill_group(command)
            for user in USERS:
                self.run(user, "sh", "-c",
                         "! command -v offload-linkd || offload-linkd --user stop")

    def install(self):
        for folder in ["bin", "libexec"]:
            shutil.copytree(BUILD_DIR / folder, self.prefix / folder, symlinks=True)

    def home(self, user):
        return self.root / user

    def reachable(self, text):
        """The tests' dependencies are where every user can read them."""
        return str(text).replace(str(DEPS), str(self.root / "deps"))

    def give(self, user, source):
        """Copies a file to the user's home."""
        copy = Path(shutil.copy(source, self.home(user)))
        os.chown(copy, USERS[user], USERS[user])
        return copy

    def popen(self, user, *command, path="", variables=None, **settings):
        uid, home = USERS[user], self.home(user)
        folders = [path, self.prefix / "bin", self.reachable(toolchain.CUDA / "bin"), "/usr/bin"]
        env = {"HOME": home, "XDG_RUNTIME_DIR": home,
               "PATH": ":".join(map(str, filter(None, folders))),
               **{f"OFFLOAD_LINKD_{key}": value for key, value in settings.items()},
               **(variables or {})}
        process = subprocess.Popen(
            ["nsenter", f"--target={self._namespace.pid}", "--mount", "setpriv", f"--reuid={uid}",
             f"--regid={uid}", "--clear-groups", "env", "-i", "-C", home,
             *(f"{name}={value}" for name, value in env.items()), *map(self.reachable, command)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            errors="surrogateescape", process_group=0)
        self._commands.append(process)
        return process

    def run(self, user, *command, **options):
        with self.popen(user, *command, **options) as process:
            try:
                output = process.communicate(timeout=TIMEOUT_S)
            finally:
                kill_group(process)
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def output(self, user, *command, **options):
        done = self.run(user, *command, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def status(self, user, *options, **settings):
        return json.loads(self.output(user, "offload-linkd", *options,
                                      "status", "--json", **settings))

    def background(self, user, *command, **options):
        """A process that ends with the host."""
        process = self._exits.enter_context(self.popen(user, *command, **options))
        self._commands.remove(process)
        self._exits.callback(process.terminate)
        return process

    def serve(self, user=SERVICE, **settings):
        server = self.background(user, "offload-linkd", "serve", **{"SHARED": "on"} | settings)
        server.warnings = []
        while "listening" not in (line := server.stderr.readline()):
            assert line, server.warnings
            server.warnings.append(line)
        return server

    def link_command(self, user, program, *flags, output="program"):
        """Gives the user copies of the objects, and returns the command that links them."""
        command = program.link_command(self.home(user) / output)
        return ["offload-linkd", "run", "--",
                *(self.give(user, word) if word.endswith(".o") else word for word in command),
                *flags]

    def link(self, user, program, *flags, **options):
        self.output(user, *self.link_command(user, program, *flags), **options)
        return self.home(user) / "program"
