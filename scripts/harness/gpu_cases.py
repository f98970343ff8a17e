"""The programs that scripts/gpu-check builds. A new one is a row of CASES."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from . import toolchain
from .program import Program, read_sources
from .random_build import RandomBuild
from .random_program import RandomProgram
from .random_targets import LEVELS, Target

PROGRAMS = Path(__file__).with_name("gpu_programs")
# Outputs are compared byte for byte. Addresses differ from run to run, and an optimised link may
# run constructors itself, and so ahead of .init_array. Only the CPU device has these two.
UNCOMPARABLE_FEATURES = {"printed_addresses", "init_array"}
# It mostly makes a link fall back to one module, and the check is of split code.
SELDOM_SPLIT_FEATURES = {"resolved_calls"}
# Below -O2, clang 19 leaves calls of a parallel region that ptxas refuses, under stock too.
FEATURES_THAT_NEED_O2 = {"parallel_loops", "sequential_helpers"}


@dataclass(frozen=True)
class Compiled:
    """Given the output's path, each function returns the command that links it."""

    link_command: Callable[[Path], list[str]]
    stock_link_command: Callable[[Path], list[str]]
    stock_environment: dict[str, str]


@dataclass(frozen=True)
class Case:
    """A program that checks itself. Its sources are in gpu_programs, and are linked in order."""

    name: str
    language: str
    llvm: int
    sources: tuple[str, ...] = ()
    # The source of a device library, which nvcc compiles.
    nvcc_library: str = ""

    def compile(self, directory: Path, arch: str) -> Compiled:
        if self.language == "cuda":
            recipe = toolchain.bare_cuda(self.llvm, arch).linking_with(*toolchain.cuda_runtime())
            recipe = recipe.compiling_with("-xcuda")
        elif arch == "cpu":
            recipe = toolchain.openmp(self.llvm).compiling_with("-DTIMED_ROUNDS=10")
        else:
            recipe = toolchain.openmp(self.llvm, arch)
        if self.nvcc_library:
            recipe = recipe.linking_with("-Xoffload-linker", str(directory / "libnvcc.a"))
        texts = read_sources(PROGRAMS)
        headers = [name for name in texts if name.endswith(".h")]
        program = Program(directory, recipe.with_flags("-O2"),
                          {name: texts[name] for name in [*headers, *self.sources]})
        if self.nvcc_library:
            subprocess.run([toolchain.cuda_tool("nvcc"), f"-arch={arch}", "-rdc=true", "-c",
                            PROGRAMS / self.nvcc_library, "-o", "nvcc.o"],
                           cwd=directory, check=True)
            subprocess.run(["ar", "rcs", "libnvcc.a", "nvcc.o"], cwd=directory, check=True)

        environment, flags = toolchain.environment(), []
        if arch != "cpu" and self.llvm == 19:
            toolkit = toolchain.toolkit_for_old_wrappers(directory / "toolkit")
            environment["PATH"] = f"{toolkit / 'bin'}:{environment['PATH']}"
            flags.append(f"--cuda-path={toolkit}")
        return Compiled(program.link_command,
                        lambda output: [*program.link_command(output), *flags], environment)


@dataclass(frozen=True)
class RandomCase(Case):
    """It has no values of its own to check, and is only compared with stock's link of it."""

    seed: int = 0

    def compile(self, directory: Path, arch: str) -> Compiled:
        target = Target(self.language, arch, self.llvm)
        level = LEVELS[self.seed % len(LEVELS)]
        features = (RandomProgram(self.seed, target).features - UNCOMPARABLE_FEATURES
                    - SELDOM_SPLIT_FEATURES)
        if level in ("-O0", "-O1"):
            features -= FEATURES_THAT_NEED_O2
        model = RandomProgram(self.seed, target, features)
        build = RandomBuild(directory, model, level, directory.parent)
        return Compiled(build.link_command, build.stock_link_command, build.stock_environment())


CUDA_STATE = ("cuda_state.cu", "cuda_state_main.cu")
CUDA_POINTERS = ("cuda_pointers.cu", "cuda_pointers_main.cu")
CUDA_TILES = ("cuda_tiles.cu", "cuda_tiles_main.cu")
CUDA_POOL = ("cuda_pool.cu", "cuda_pool_main.cu")
CUDA_BOUNDS = ("cuda_bounds.cu", "cuda_bounds_main.cu")
CUDA_CALLEES = ("cuda_callees.cu", "cuda_callees_main.cu")
CHAIN = ("chain.cpp", "chain_main.cpp")
DISPATCH = ("dispatch.cpp", "dispatch_main.cpp")
CONSTANTS = ("constants_main.cpp", "constants.cpp")
PROTOTYPE = ("prototype_vtable.cpp", "prototype.cpp", "prototype_main.cpp")
FRAMES = ("frames.cpp", "frames_main.cpp")

# Debian has OpenMP's runtime for GPUs only in LLVM 19, whose wrapper cannot link nvcc's libraries.
CASES = [
    *(Case(f"cuda-{name}-{llvm}", "cuda", llvm, sources)
      for name, sources in [("state", CUDA_STATE), ("pointers", CUDA_POINTERS),
                            ("dispatch", DISPATCH), ("tiles", CUDA_TILES), ("pool", CUDA_POOL),
                            ("bounds", CUDA_BOUNDS), ("constants", CONSTANTS),
                            ("prototype", PROTOTYPE), ("frames", FRAMES), ("chain", CHAIN),
                            ("callees", CUDA_CALLEES)]
      for llvm in toolchain.BUILT_IN),
    Case("nvcc-library-22", "cuda", 22, ("nvcc_library_main.cu",), nvcc_library="nvcc_library.cu"),
    Case("openmp-state-19", "openmp", 19, ("openmp_state.cpp", "openmp_state_main.cpp")),
    Case("openmp-pointers-19", "openmp", 19, ("openmp_pointers.cpp", "openmp_pointers_main.cpp")),
    Case("openmp-dispatch-19", "openmp", 19, DISPATCH),
    Case("openmp-chain-19", "openmp", 19, CHAIN),
    Case("openmp-constants-19", "openmp", 19, CONSTANTS),
    Case("openmp-prototype-19", "openmp", 19, PROTOTYPE),
    Case("openmp-race-19", "openmp", 19, ("openmp_race.cpp",)),
    Case("openmp-guard-19", "openmp", 19, ("openmp_guard_main.cpp", "openmp_guard.cpp")),
]


def random_cases(seeds: range) -> list[Case]:
    return [RandomCase(f"random-{language}-{llvm}-{seed}", language, llvm, seed=seed)
            for language, llvm in [("cuda", 19), ("cuda", 22), ("openmp", 19)] for seed in seeds]
