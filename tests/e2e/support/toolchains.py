"""Toolchains that are not built in: adding them, and making odd ones from conda-forge's."""

import copy
import fcntl
import shlex
import subprocess

from harness.daemon import Daemon
from harness.toolchain import CPU, llvm_tool

from .builder import PROGRAMS
from .tools import write_script

# Each way in which a link reaches a device linker: its language and device, and its options.
DOORS = {"old-driver": ("hip-gfx90a", {"new_driver": False}), "new-driver": ("hip-gfx90a", {}),
         "cuda": ("cuda-sm_80", {})}


def add_once(folder, clang):
    """Test processes share the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(folder.glob("*/record")):
            with Daemon(TOOLCHAIN_DIR=str(folder)) as daemon:
                daemon.command("toolchain", "add", str(clang))
    return str(folder)


def static_toolchain(prefix, llvm):
    """Returns a clang that loads no libLLVM, and whose llvm-config leads to static libraries."""
    (prefix / "bin").mkdir(parents=True)
    subprocess.run(["gcc", f'-DREAL_CLANG="{llvm_tool(llvm, "clang")}"', "-o", prefix / "bin/clang",
                    PROGRAMS / "static-driver/main.c"], check=True)
    for name in ["lld", "ld.lld", "clang-linker-wrapper", "clang-nvlink-wrapper", "llvm-mc",
                 "clang-offload-bundler", "clang-offload-packager", "llvm-config"]:
        (prefix / "bin" / name).symlink_to(llvm_tool(llvm, name))
    return prefix / "bin/clang"


def old_driver_program(build, clang):
    """For a static toolchain to link. Its host's triple is Debian's, and not conda-forge's."""
    recipe = build.recipe("hip-gfx90a-21", new_driver=False).with_flags(f"--target={CPU}")
    return linked_by(build(recipe, "kernels"), clang, "--driver-mode=g++")


def wrap_tool(tool, *words):
    """Replaces a link to a tool with a script that gives it more words."""
    real = tool.readlink()
    tool.unlink()
    write_script(tool, f'exec {shlex.quote(str(real))} "$@" {shlex.join(words)}')


def linked_by(program, *clang):
    """The same objects, for another command to link."""
    other = copy.copy(program)
    other.link_command = lambda *arguments: [*map(str, clang),
                                             *program.link_command(*arguments)[1:]]
    return other
