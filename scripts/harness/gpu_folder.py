"""Fills the folder that scripts/gpu-check makes:

    run, bin/find-gpu
    lib/                      every library that the programs need, but glibc's and the driver's
    ARCH/cases                for each case, its name and its units under SPLIT=on and SPLIT=max
    ARCH/CASE/{stock,on,max}
"""

import re
import shutil
import struct
import subprocess
from pathlib import Path

from . import toolchain
from .daemon import Daemon
from .gpu_cases import Case

RUNTIME = Path(__file__).with_name("gpu_runtime")
OPENMP_LLVM = 19
GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread)|ld-linux.*)\.so")
# An executable ELF file for EM_CUDA, with the OS ABI that CUDA 13 gives it.
CUDA_13_HEADER = re.compile(rb"\x7fELF\x02\x01\x01\x41.\0{7}\x02\0\xbe\0", re.S)


class BuildError(Exception):
    pass


def _rpath(relative: str) -> str:
    # Unlike DT_RUNPATH, DT_RPATH also serves a library's own needs, and precedes LD_LIBRARY_PATH.
    return f"-Wl,--disable-new-dtags,-rpath,$ORIGIN{relative}"


def _clang(*arguments: str | Path, driver: str = "clang") -> None:
    subprocess.run([toolchain.llvm_tool(OPENMP_LLVM, driver), "-fuse-ld=lld", "-O2", "-s",
                    *arguments], check=True)


def _give_images_the_old_header(program: Path) -> None:
    """For LLVM 19's OpenMP runtime. driver_adapter.c says why, and undoes it."""
    old_abi, has_64_bit_addresses = 0x33, 0x400
    data = bytearray(program.read_bytes())
    for start in [header.start() for header in CUDA_13_HEADER.finditer(data)]:
        abi, version, flags = struct.unpack_from("<BB39xI", data, start + 7)
        struct.pack_into("<BBB2xI", data, start + 7, old_abi, version, abi, flags)
        struct.pack_into("<I", data, start + 48, flags >> 8 & 0xff | has_64_bit_addresses)
    program.write_bytes(data)


class Folder:
    def __init__(self, root: Path, scratch: Path, daemon: Daemon) -> None:
        self.root, self.scratch, self.daemon = root, scratch, daemon
        self.libraries = root / "lib"
        self.libraries.mkdir()
        (root / "bin").mkdir()
        shutil.copy(RUNTIME / "run", root)
        _clang(RUNTIME / "find_gpu.c", "-o", root / "bin/find-gpu")
        self._has_openmp = False

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.root.rglob("*"))

    def add(self, case: Case, arch: str) -> None:
        if case.language == "openmp" and not self._has_openmp:
            self._add_llvm_for_openmp()
            self._add_driver_adapter()
            self._has_openmp = True
        compiled = case.compile(self.scratch / arch / case.name, arch)
        directory = self.root / arch / case.name
        directory.mkdir(parents=True)

        self._link(compiled.stock_link_command(directory / "stock"), compiled.stock_environment,
                   directory / "stock")
        units = [self._link_split(compiled.link_command(directory / split), directory / split)
                 for split in ["on", "max"]]
        if case.language == "openmp":
            for program in directory.iterdir():
                _give_images_the_old_header(program)
        with open(self.root / arch / "cases", "a") as cases:
            print(case.name, *units, file=cases)

    def _link(self, command: list[str], environment: dict[str, str], output: Path) -> None:
        rpaths = [word for word in command if word.startswith("-Wl,-rpath,")]
        done = subprocess.run([*(word for word in command if word not in rpaths),
                               _rpath("/../../lib")],
                              env=environment, cwd=self.scratch, capture_output=True, text=True)
        if done.returncode:
            raise BuildError(f"cannot link {output.relative_to(self.root)}:\n{done.stderr}")
        self._add_libraries(output, [word.split(",", 2)[2] for word in rpaths])

    def _link_split(self, command: list[str], output: Path) -> int:
        """Returns how many units the program has."""
        before = self.daemon.status()
        self._link(self.daemon.through_shim(command), self.daemon.environment(SPLIT=output.name),
                   output)
        after = self.daemon.status()
        name = output.relative_to(self.root)
        if after["links"]["delegated"] > before["links"]["delegated"]:
            raise BuildError(f"the link of {name} was handed to the stock wrapper")
        if after["links"]["retried_unsplit"] > before["links"]["retried_unsplit"]:
            print(f"note: the split link of {name} failed, so it is one module", flush=True)
            return 1
        return sum(after["units"][kind] - before["units"][kind] for kind in ["compiled", "hit"])

    def _add_libraries(self, program: Path, directories: list[str]) -> None:
        listing = subprocess.check_output(
            ["ldd", program], text=True,
            env=toolchain.environment() | {
                "LD_LIBRARY_PATH": ":".join([str(self.libraries), *directories])})
        for name, path in re.findall(r"^\t(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.M):
            if path == "not found":
                raise BuildError(f"cannot find {name}, which {program} needs")
            if not GLIBC.match(name) and not (self.libraries / name).exists():
                shutil.copy(path, self.libraries / name)

    def _add_llvm_for_openmp(self) -> None:
        """libomptarget needs libLLVM, which with its own libraries is 190 MB, and 56 compressed.
        So the part that it uses is linked anew, from LLVM's static libraries."""
        runtime = toolchain.openmp_libraries(OPENMP_LLVM) / "libomptarget.so"
        imports = subprocess.check_output(
            [toolchain.llvm_tool(OPENMP_LLVM, "llvm-nm"), "--dynamic", "-uj", runtime], text=True)
        versions = dict(re.findall(r"^(\S+)@LLVM_(\S+)$", imports, re.M))
        [version] = set(versions.values())
        script = self.scratch / "llvm.map"
        script.write_text(f"LLVM_{version} {{ global: {'; '.join(versions)}; local: *; }};\n")
        archives = subprocess.check_output(
            [toolchain.llvm_tool(OPENMP_LLVM, "llvm-config"), "--link-static", "--libfiles",
             "nvptx", "amdgpu", "x86", "passes", "irreader", "frontendopenmp"], text=True).split()
        name = f"libLLVM.so.{version}"
        _clang("-shared", f"-Wl,--gc-sections,--as-needed,-z,defs,-soname,{name}", _rpath(""),
               "-Xlinker", f"--version-script={script}", *(f"-Wl,-u,{name}" for name in versions),
               *archives, "-lz", "-lzstd", "-o", self.libraries / name, driver="clang++")

    def _add_driver_adapter(self) -> None:
        # This machine may have no driver to link against.
        empty_driver = self.scratch / "libcuda.so.1"
        _clang("-shared", "-Wl,-soname,libcuda.so.1", "-xc", "/dev/null", "-o", empty_driver)
        _clang("-shared", "-fPIC", RUNTIME / "driver_adapter.c", "-Wl,--no-as-needed", empty_driver,
               "-o", self.libraries / "libcuda.so")
