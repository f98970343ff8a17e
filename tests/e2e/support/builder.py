"""Compiles the tests' programs into a directory that every test process shares."""

import hashlib
from pathlib import Path

from harness import toolchain
from harness.program import Program, read_sources
from harness.toolchain import Recipe
from harness.workloads import WORKLOADS, EditableProgram

PROGRAMS = Path(__file__).parents[1] / "programs"

# Every pairing of language, device and LLVM that Debian's packages can link.
CPU_TARGETS = ["openmp-cpu-19", "openmp-cpu-22"]
AMD_TARGETS = ["openmp-gfx90a-19", "hip-gfx90a-19", "hip-gfx90a-22"]
NVIDIA_TARGETS = ["openmp-sm_80-19", "cuda-sm_80-19", "cuda-sm_80-22"]
GPU_TARGETS = AMD_TARGETS + NVIDIA_TARGETS
TARGETS = CPU_TARGETS + GPU_TARGETS

OPENMP_OUTPUT = "23250 36 23, host bias 10\n"


class Builder:
    def __init__(self, root):
        self.root = root

    def __call__(self, recipe, sources):
        """`sources` maps names to text, or is a folder under programs/."""
        if not isinstance(sources, dict):
            sources = read_sources(PROGRAMS / sources)
        if any(name.endswith(".cu") for name in sources):
            sources = {"bare.h": (PROGRAMS / "bare.h").read_text(), **sources}
        identity = (recipe.llvm, recipe.flags, recipe.compile_flags, sources)
        return Program(self._directory(identity), recipe, sources)

    def for_target(self, target, sources=None, **options):
        """Builds for language-arch[+arch]-llvm, by default that language's standard program."""
        standard = "openmp" if target.startswith("openmp") else "kernels"
        return self(self.recipe(target, **options), sources or standard)

    def recipe(self, target, **options):
        """CUDA and HIP are built from .cu files, and linked with the recording runtime."""
        language, archs, llvm = target.split("-")
        archs = [] if archs == "cpu" else archs.split("+")
        if language == "openmp":
            return toolchain.openmp(int(llvm), *archs, **options).with_flags("-O2")
        if language == "cuda":
            recipe = toolchain.bare_cuda(int(llvm), *archs, **options)
        else:
            recipe = toolchain.bare_hip(int(llvm), *archs, **options).compiling_with("-xhip")
        runtime = self(Recipe(int(llvm), ()), "recording-runtime")
        return recipe.with_flags("-O2").linking_with(*map(str, runtime.objects))

    def many_kernels(self, target, count, **options):
        kernels = "".join(f"__global__ void k{n}(int *x) {{ *x = {n}; }}\n" for n in range(count))
        return self.for_target(target, {"main.cu": f'#include "bare.h"\n{kernels}int main() {{}}'},
                               **options)

    def loader(self, llvm, *flags):
        """A program that loads each CPU image registered with it, and prints its answer()."""
        return self(Recipe(llvm, flags, link_flags=("--offload-link",)), "image-loader")

    def workload(self, name, size=None):
        """One of the benchmark's programs, which the caller must not edit."""
        return EditableProgram(self._directory((name, size)), WORKLOADS[name], size)

    def _directory(self, identity):
        return self.root / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
