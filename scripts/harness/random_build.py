"""Compiles a random program, and keeps its objects and archive up to date as it is edited."""

import fcntl
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from string import Template

from . import random_text, toolchain
from .program import Program
from .random_program import HEADER, LIBCALL, RandomProgram
from .random_targets import Target

CPU_LAUNCH = Path(__file__).with_name("random_cpu_launch.c")


def _archive(path: Path, members: list[Path]) -> None:
    path.unlink(missing_ok=True)
    # GNU's ar takes four times as long, because it loads every plugin for LTO that is installed.
    subprocess.run([toolchain.llvm_tool(19, "llvm-ar"), "rcs", path, *members], check=True)


def native_library(shared: Path, target: Target) -> Path:
    """A static library of machine code: nvcc's for CUDA, and a plain one for the CPU device. It is
    built once under `shared`, which several processes may use."""
    directory = shared / f"library-{target.arch}"
    directory.mkdir(parents=True, exist_ok=True)
    library = directory / "libnative.a"
    if target.is_nvptx:
        suffix, linkage = "cu", 'extern "C" __device__'
        compiler = [str(toolchain.cuda_tool("nvcc")), f"-arch={target.arch}", "-rdc=true"]
    else:
        suffix, linkage = "c", ""
        compiler = [str(toolchain.llvm_tool(target.llvm, "clang")), "-O2", "-fPIC"]
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            for name, text in random_text.LIBRARY.items():
                (directory / f"{name}.{suffix}").write_text(Template(text).substitute(
                    linkage=linkage, marker=hex(random_text.LIBRARY_MARKER)))
                subprocess.run([*compiler, "-c", f"{name}.{suffix}"], cwd=directory, check=True)
            _archive(library, [directory / f"{name}.o" for name in random_text.LIBRARY])
    return library


class CpuBuild:
    """The program in `directory` as plain C++, with no offloading, OpenMP or optimisation. Clang
    compiles it, so that operands are evaluated in the same order as on the device."""

    def __init__(self, directory: Path, model: RandomProgram) -> None:
        self._directory, self._model = directory, model
        self.executable = directory / "cpu/program"
        self.executable.parent.mkdir(parents=True)
        self._objects: dict[str, Path] = {}  # By their source's text. The header never changes.

    def output(self) -> str:
        """What the program prints, as its sources now are."""
        # The device link takes the objects and then the archive's members in their order, which
        # decides between weak definitions, and when each constructor runs.
        names = [name for part in self._model.objects_and_members() for name in part]
        sources = [*(self._directory / name for name in names), CPU_LAUNCH]
        # gold starts far more quickly than lld, and links more quickly than GNU's ld.
        subprocess.run(["gcc", "-fuse-ld=gold", "-fno-use-linker-plugin",
                        *map(self._object, sources), "-o", self.executable], check=True)
        return subprocess.check_output([self.executable], text=True)

    def _object(self, source: Path) -> Path:
        text = source.read_text()
        if text not in self._objects:
            output = self.executable.with_name(f"{len(self._objects)}-{source.stem}.o")
            subprocess.run([toolchain.llvm_tool(19, "clang"), "-DON_CPU", "-w", "-fno-rtti",
                            "-fno-exceptions", "-c", source, "-o", output], check=True)
            self._objects[text] = output
        return self._objects[text]


class RandomBuild:
    """`level` is one of random_targets.LEVELS. `shared` is a folder for what builds have in
    common."""

    def __init__(self, directory: Path, model: RandomProgram, level: str, shared: Path) -> None:
        self.model = model
        self.level = level
        recipe = model.target.recipe(level, model.features)
        if model.features & {"library_callback", "library_override"}:
            directory.mkdir(parents=True, exist_ok=True)
            library = str(shutil.copy(native_library(shared, model.target), directory))
            for_device = ["-Xoffload-linker"] if model.target.is_nvptx else []
            recipe = recipe.linking_with(*for_device, library)
        self.program = Program(directory, recipe, {})
        self.inputs: list[Path] = []
        # Each source's earlier objects, by its text.
        self._objects: dict[str, dict[str, bytes]] = {}
        self.update()

    def update(self, new_inodes: bool = False) -> None:
        """Follows the model's edits. With `new_inodes`, a changed file is replaced, as by many
        editors, and not written in place. That renames its OpenMP kernels."""
        program, sources = self.program, self.model.sources()
        changed = {name: text for name, text in sources.items()
                   if program.sources.get(name) != text}
        for name, text in changed.items():
            if new_inodes:
                program.move_to_new_inode(name)
                # Another file may be given the inode that those objects are named after.
                self._objects[name].clear()
            if text in self._objects.setdefault(name, {}):
                program.restore(name, text, self._objects[name][text])
        program.update(changed)
        for name in changed.keys() - {HEADER}:
            self._objects[name][sources[name]] = program.object(name).read_bytes()
        self.inputs = self._inputs("libfiles.a")

    def link_command(self, output: Path) -> list[str]:
        return self.program.link_command(output, self.inputs)

    def stock_link_command(self, output: Path) -> list[str]:
        """The link to compare ours with. It is run in `stock_environment`."""
        target, inputs, flags = self.model.target, self.inputs, []
        if LIBCALL in self.model.archived:
            # Stock 19 takes no member for a function that only code generation calls.
            inputs = [self.program.object(LIBCALL), *self._inputs("libstock.a", without=LIBCALL)]
        if target.arch == "cpu":
            # From -O1 on, stock's OpenMPOpt deletes calls that have effects.
            flags.append("-O0")
        if (target.language, target.llvm, self.level) == ("hip", 19, "-O0"):
            # At -O0, stock 19 crashes on a function that nothing calls.
            flags.append("-O1")
        if (target.language, target.is_amdgpu, self.level) == ("openmp", True, "-O1"):
            # So it does at -O1, on the copies of routines that OpenMPOpt leaves.
            flags += ["-O2"] if "routines" in self.model.features else []
        if target.is_nvptx and target.llvm == 19:
            flags.append(f"--cuda-path={self._toolkit}")
        return [*self.program.link_command(output, inputs), *flags]

    def stock_environment(self) -> dict[str, str]:
        env = toolchain.environment()
        if self.model.target.is_nvptx and self.model.target.llvm == 19:
            env["PATH"] = f"{self._toolkit / 'bin'}:{env['PATH']}"
        return env

    @cached_property
    def _toolkit(self) -> Path:
        return toolchain.toolkit_for_old_wrappers(self.program.directory / "toolkit")

    def _inputs(self, archive_name: str, without: str = "") -> list[Path]:
        objects, members = ([self.program.object(name) for name in names if name != without]
                            for names in self.model.objects_and_members())
        if not members:
            return objects
        _archive(self.program.directory / archive_name, members)
        return [*objects, self.program.directory / archive_name]
