"""A program's sources and objects in one directory, compiled only when they change."""

import fcntl
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Mapping, Sequence

from .toolchain import Recipe, llvm_tool

Sources = Mapping[str, str]


def read_sources(directory: Path) -> dict[str, str]:
    return {path.name: path.read_text() for path in sorted(directory.iterdir())}


class Program:
    def __init__(self, directory: Path, recipe: Recipe, sources: Sources) -> None:
        self.directory = directory
        self.recipe = recipe
        self.sources: dict[str, str] = {}
        directory.mkdir(parents=True, exist_ok=True)
        self.update(sources)

    @property
    def objects(self) -> list[Path]:
        return [self.object(name) for name in self._translation_units()]

    def object(self, source: str) -> Path:
        return (self.directory / source).with_suffix(".o")

    def update(self, sources: Sources) -> None:
        """Adds or rewrites `sources`, and brings every object up to date."""
        self.sources.update(sources)
        # Test processes share directories.
        with open(self.directory / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._write("compiler.txt", shlex.join(self._compiler()))
            for name, text in sources.items():
                self._write(name, text)
            stale = [name for name in self._translation_units() if not self.object(name).exists()]
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
                list(pool.map(self._compile, stale))

    def restore(self, name: str, text: str, compiled: bytes) -> None:
        """Puts back an earlier version of a source, with the object that it compiled to."""
        self.sources[name] = text
        self._write(name, text)
        self.object(name).write_bytes(compiled)

    def move_to_new_inode(self, name: str) -> None:
        """Replaces a source with a copy of itself, as many editors do. Its object stays."""
        copy = self.directory / f"{name}.new"
        copy.write_text(self.sources[name])
        copy.replace(self.directory / name)

    def save_to_new_inode(self, name: str) -> None:
        self.move_to_new_inode(name)
        self._compile(name)

    def compile_command(self, name: str) -> list[str]:
        """To be run in the program's directory."""
        return [*self._compiler(), "-c", str(self.directory / name)]

    def link_command(self, output: Path, inputs: Sequence[Path | str] = ()) -> list[str]:
        """The clang command that links `inputs`, by default every object."""
        is_c = all(name.endswith(".c") for name in self._translation_units())
        clang = llvm_tool(self.recipe.llvm, "clang" if is_c else "clang++")
        return [str(clang), "-fuse-ld=lld", "-Wno-unused-command-line-argument",
                *self.recipe.flags, *map(str, inputs or self.objects),
                *self.recipe.link_flags, "-o", str(output)]

    def _translation_units(self) -> list[str]:
        return [name for name in self.sources if not name.endswith(".h")]

    def _compiler(self) -> list[str]:
        return [str(llvm_tool(self.recipe.llvm, "clang")), *self.recipe.flags,
                *self.recipe.compile_flags]

    def _write(self, name: str, text: str) -> None:
        path = self.directory / name
        if path.exists() and path.read_text() == text:
            return
        for stale in [self.object(name)] if name in self._translation_units() else self.objects:
            stale.unlink(missing_ok=True)
        # In place, because an OpenMP kernel's name holds its file's inode.
        path.write_text(text)

    def _compile(self, name: str) -> None:
        subprocess.run(self.compile_command(name), cwd=self.directory, check=True)
