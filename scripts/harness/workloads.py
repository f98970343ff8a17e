"""The benchmark's programs. The tests link smaller ones of the same kinds."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Callable, Mapping

from . import primitives, shapes, simulation, toolchain
from .program import Program, Sources
from .toolchain import Recipe


@dataclass(frozen=True)
class Workload:
    recipe: Callable[[], Recipe]
    generate: Callable[[int, Mapping[int, int]], Sources]
    size: int  # How many kernels can be edited; for a library, one for each element type.
    flags: tuple[str, ...] = ("-O3",)


def _cub() -> Recipe:
    # CUB's kernels are hidden by default, and the stock wrapper would then drop them.
    return toolchain.cuda("sm_80").compiling_with("-DCCCL_DETAIL_KERNEL_ATTRIBUTES=__global__",
                                                  "-Wno-pass-failed")


_openmp_sources = partial(simulation.generate, simulation.OPENMP)

WORKLOADS = {
    "openmp-gfx90a": Workload(partial(toolchain.openmp, 19, "gfx90a"), _openmp_sources, 160),
    "openmp-sm_80": Workload(partial(toolchain.openmp, 19, "sm_80"), _openmp_sources, 160),
    "cuda": Workload(partial(toolchain.cuda, "sm_80"),
                     partial(simulation.generate, simulation.CUDA), 800),
    "hip": Workload(partial(toolchain.hip, 22, "gfx90a"),
                    partial(primitives.generate, primitives.ROCPRIM), 8),
    "cub": Workload(_cub, partial(primitives.generate, primitives.CUB), 6),
}

SCALING = Workload(lambda: toolchain.bare_cuda(22, "sm_80").linking_with(*toolchain.cuda_runtime()),
                   partial(simulation.generate, simulation.BARE_CUDA), 200)

SMALL_PROGRAMS = {"small-openmp": replace(WORKLOADS["openmp-gfx90a"], size=40),
                  "small-cuda": replace(SCALING, size=200)}


def _shape(generate: Callable[[shapes.Language, int, Mapping[int, int]], Sources],
           language: shapes.Language, size: int) -> Workload:
    return Workload(language.recipe, partial(generate, language), size)


# Where cutting gains little, and must not cost much either.
HARD_SHAPES = {
    "one-kernel": replace(WORKLOADS["openmp-gfx90a"], size=1),
    "shared-function": _shape(shapes.shared_function, shapes.HIP, 64),
    "call-tree": _shape(shapes.call_tree, shapes.HIP, 63),
    "call-chain": _shape(shapes.call_chain, shapes.CUDA, 200),
    "shared-table": _shape(shapes.shared_table, shapes.HIP, 1000),
    "tiny-files": _shape(shapes.tiny_files, shapes.HIP, 500),
    # Unoptimised by default. With -O0 on the link as well, the stock wrapper crashes.
    "O0-openmp": replace(WORKLOADS["openmp-gfx90a"], size=20, flags=()),
    "O0-cuda": replace(SCALING, size=100, flags=("-O0",)),
}

# Their functions are called through pointers, and can be edited as their kernels can.
POINTER_SHAPES = {
    "dispatcher": _shape(shapes.dispatcher, shapes.HIP, 200),
    "dispatcher-cuda": _shape(shapes.dispatcher, shapes.CUDA, 200),
    "virtual-hip": _shape(shapes.virtual_calls, shapes.HIP, 200),
    "virtual-cuda": _shape(shapes.virtual_calls, shapes.CUDA, 200),
}

# Few kernels over much code that stays out of line. Those functions can be edited too.
DIRECT_SHAPES = {
    "direct-calls": _shape(shapes.direct_calls, shapes.HIP, 100),
    "direct-calls-cuda": _shape(shapes.direct_calls, shapes.CUDA, 100),
    "O0-library": replace(_shape(shapes.library, shapes.HIP, 200), flags=("-O0", "-g")),
}

DEBUG_BUILDS = {name: replace(WORKLOADS[main], flags=("-O3", "-g")) for name, main in [
    ("debug-openmp", "openmp-gfx90a"), ("debug-cuda", "cuda"), ("debug-hip", "hip")]}


class EditableProgram(Program):
    """A workload compiled in `directory`, at its benchmark size unless `size` is given."""

    def __init__(self, directory: Path, workload: Workload, size: int | None = None) -> None:
        self._generate = workload.generate
        self._size = size or workload.size
        self._gains: dict[int, int] = {}
        self._edits = 0
        self._header_comments = 0
        super().__init__(directory, workload.recipe().with_flags(*workload.flags), self._text())

    def edit_one_kernel(self) -> None:
        """Gives the next kernel a constant that none has had, and recompiles its file."""
        self._edit(lambda number: number)

    def edit_one_function(self) -> None:
        """The same for a function, in one of POINTER_SHAPES or DIRECT_SHAPES."""
        self._edit(lambda number: ~number)

    def add_header_comment(self) -> None:
        """Moves every line of the program's header down by one, and recompiles every file."""
        self._header_comments += 1
        self.update(self._text())

    def _edit(self, key: Callable[[int], int]) -> None:
        self._edits += 1
        # A prime stride visits every file and every shape of kernel.
        self._gains[key(self._edits * 37 % self._size)] = 1 + 2 * self._edits
        self.update(self._text())

    def _text(self) -> Sources:
        comments = "// A comment.\n" * self._header_comments
        return {name: comments + text if name.endswith(".h") else text
                for name, text in self._generate(self._size, self._gains).items()}
