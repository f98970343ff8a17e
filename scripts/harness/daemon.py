"""A private offload-linkd: its own socket and cache, served by a child of this process."""

import json
import os
import resource
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from .toolchain import REPO, environment

BUILD_DIR = Path(os.environ.get("OFFLOAD_LINKD_BUILD_DIR", REPO / "build")).resolve()
FRAME_STATUS = 5  # As in proto/frame.h.


class Daemon:
    """`settings` are configuration keys. Leaving the `with` block stops and deletes it."""

    def __init__(self, executable: Path = BUILD_DIR / "bin/offload-linkd", **settings: str) -> None:
        self.executable = executable
        # Directly under the temporary directory, as a socket's path is at most 108 bytes.
        self.directory = Path(tempfile.mkdtemp(prefix="linkd-"))
        self.config = self.directory / "offload-linkd.conf"
        self.config.touch()
        self.settings = {"SOCKET": str(self.directory / "socket"), "CONFIG": str(self.config),
                         "CACHE_DIR": str(self.directory / "cache"),
                         "TOOLCHAIN_DIR": str(self.directory / "toolchains"), **settings}
        self.variables: dict[str, str] = {}
        self.log: list[str] = []
        self._server: subprocess.Popen[str] | None = None

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._server:
                self.stop()
            elif self.status()["pid"] is not None:
                self.command("stop")
        finally:
            # A private daemon outlives its link for a moment, and may still be writing here.
            shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def pid(self) -> int:
        assert self._server
        return self._server.pid

    @cached_property
    def shim_dir(self) -> Path:
        return Path(self.command("shim-dir").rstrip("\n"))

    @cached_property
    def is_sanitized(self) -> bool:
        return b"__asan_init" in self.executable.read_bytes()

    def environment(self, **settings: str) -> dict[str, str]:
        named = {f"OFFLOAD_LINKD_{key}": value for key, value in (self.settings | settings).items()}
        return environment() | self.variables | named

    def command(self, *arguments: str) -> str:
        return subprocess.check_output([self.executable, *arguments], env=self.environment(),
                                       text=True)

    def run(self, *arguments: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
        """A command that may fail."""
        return subprocess.run([self.executable, *arguments], env=self.environment(**settings),
                              capture_output=True, text=True, errors="surrogateescape")

    def status(self) -> Any:
        return json.loads(self.command("status", "--json"))

    def counters(self) -> Any:
        """The status, straight from our own server if it runs. Starting a sanitized program to ask
        takes a tenth as long as a small link. Every release answers this frame."""
        path = self.settings.get("SOCKET")
        if not (self._server and path and Path(path).exists()):
            return self.status()
        header = struct.Struct("<4sHHQ")
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answer:
            connection.connect(path)
            connection.sendall(header.pack(b"OLKD", 1, FRAME_STATUS, 0))
            return json.loads(answer.read(header.unpack(answer.read(header.size))[3]))

    def explanation(self, *arguments: str) -> Any:
        return json.loads(self.command("explain", "--json", *arguments))

    def new_key(self, name: str = "key") -> str:
        self.command("keygen", str(self.directory / name))
        return str(self.directory / name)

    def through_shim(self, clang_command: list[str]) -> list[str]:
        return with_wrapper(self.shim_dir, clang_command)

    def start(self) -> "Daemon":
        """Runs `serve`, and returns once it accepts connections."""
        server = subprocess.Popen([self.executable, "serve"], env=self.environment(), text=True,
                                  stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert server.stderr
        for line in server.stderr:
            if "listening" in line:
                self._server = server
                threading.Thread(target=_forward, args=[server.stderr, self.log],
                                 daemon=True).start()
                return self
            sys.stderr.write(line)
        raise RuntimeError(f"offload-linkd serve exited with status {server.wait()}")

    def stop(self) -> resource.struct_rusage:
        """Stops the server, and returns what it and its workers used over their lives."""
        server, self._server = self._server, None
        assert server
        try:
            self.command("stop")
        except BaseException:
            server.kill()
            server.wait()
            raise
        return reap(server)


def with_wrapper(directory: Path, clang_command: list[str]) -> list[str]:
    """Makes clang take its clang-linker-wrapper from `directory`."""
    return [clang_command[0], f"-B{directory}", *clang_command[1:]]


def reap(process: subprocess.Popen[Any]) -> resource.struct_rusage:
    """Waits for `process` to succeed, and returns what it and its descendants used."""
    usage: resource.struct_rusage
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage


def _forward(log: IO[str], lines: list[str]) -> None:
    with log:
        for line in log:
            lines.append(line)
            sys.stderr.write(line)
