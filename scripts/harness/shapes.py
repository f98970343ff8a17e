"""Generates HIP and CUDA programs whose shape is hard on a planner: much of their code or data is
shared, or reached through pointers, or in pieces too small to be worth a job.

None needs a vendor's header. A generator takes a language, a size and `gains`, which gives some
kernels another constant, by their numbers. Where a program's functions can be edited, the key ~n
does the same for function n.
"""

import base64
import random
from collections import defaultdict
from dataclasses import dataclass
from typing import Callable, Mapping

from . import toolchain
from .toolchain import Recipe

Gains = Mapping[int, int]
HEADER = "shapes.h"
PER_FILE = 20
NOINLINE = "__attribute__((noinline)) "


@dataclass(frozen=True)
class Language:
    name: str
    suffix: str
    thread_index: str
    bounds: str  # The attribute of a kernel that has at most 256 threads.

    def recipe(self, llvm: int = 22) -> Recipe:
        """For a shared library, which needs neither main() nor a runtime to link against."""
        recipe = (toolchain.bare_hip(llvm, "gfx90a") if self.name == "hip"
                  else toolchain.bare_cuda(llvm, "sm_80"))
        return recipe.compiling_with("-fPIC").linking_with("-shared")

    def sources(self, files: Mapping[str, str], declarations: str = "") -> dict[str, str]:
        """`files` are named without a suffix. Each includes a header that has `declarations`."""
        header = f"""\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define THREAD {self.thread_index}
struct dim3 {{ unsigned x, y, z; }};
extern "C" int {self.name}LaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
{declarations}"""
        return {HEADER: header} | {name + self.suffix: f'#include "{HEADER}"\n{text}'
                                   for name, text in files.items()}


HIP = Language("hip", ".hip", "__builtin_amdgcn_workitem_id_x()",
               "amdgpu_flat_work_group_size(1, 256)")
CUDA = Language("cuda", ".cu", "__nvvm_read_ptx_sreg_tid_x()", "launch_bounds(256)")


def _steps(seed: int, count: int) -> str:
    """Each is about ten instructions."""
    rng = random.Random(seed)
    return "".join(f"    if (x > {rng.random():.4f}f)\n"
                   f"        data[{rng.randrange(999)}] = x = x * data[{rng.randrange(999)}] + 1;\n"
                   for _ in range(count))


def _kernel(number: int, gains: Gains, result: str, steps: int = 0) -> str:
    """It stores `result`, an expression in x, data and which."""
    return (f"__global__ void kernel_{number}(float *data, unsigned which) {{\n"
            f"    float x = data[THREAD] * {number + 2}.{gains.get(number, 1)}f;\n"
            f"{_steps(~number, steps)}    data[THREAD] = {result};\n}}\n")


def _table(size: int) -> str:
    """A string compiles far more quickly than a list of numbers."""
    text = base64.b64encode(random.Random(size).randbytes(size)).decode()[:size - 1]
    return f'static __device__ const unsigned char table[] = "{text}";\n'


TABLE_ENTRY = "table[(which + THREAD) % sizeof table]"

# For each shape, the functions that function n calls. Those beyond the last are left out.
CALLEES: dict[str, Callable[[int], list[int]]] = {
    "chain": lambda n: [n + 1],
    "tree": lambda n: [2 * n + 1, 2 * n + 2],
    "wide-tree": lambda n: list(range(8 * n + 1, 8 * n + 9)),
    "diamonds": lambda n: [n + 1, n + 2] if n % 3 == 0 else [n + 3 - n % 3],
    "leaves": lambda n: [],
}


@dataclass(frozen=True)
class CallGraph:
    """Kernels over functions that call each other directly."""

    shape: str  # One of CALLEES.
    functions: int
    kernels: int
    steps: int = 5  # In each function.
    entries: int = 1  # The kernels take turns to call this many functions, from the root on.
    per_file: int = 1  # Functions. The kernels are spread over the same files.
    noinline_every: int = 0  # With 1, no function is inlined. With 0, any may be.
    table_bytes: int = 0  # Of a static table in the first file, which that file's kernels read.
    through_pointers: bool = False  # Whether the kernels take their function from a table.

    def generate(self, language: Language, gains: Gains) -> dict[str, str]:
        files: dict[str, str] = defaultdict(str)
        if self.table_bytes:
            files["part_0"] = _table(self.table_bytes)
        for n in range(self.functions):
            files[f"part_{n // self.per_file}"] += self._function(n, gains)
        declarations = "".join(f"__device__ float function_{n}(float *, float);\n"
                               for n in range(self.functions))
        if self.through_pointers:
            entries = "__device__ float (*entries[])(float *, float)"
            declarations += f"extern {entries};\n"
            names = ", ".join(f"function_{n}" for n in range(self.entries))
            files["part_0"] += f"{entries} = {{{names}}};\n"
        for n in range(self.kernels):
            callee = "entries[which]" if self.through_pointers else f"function_{n % self.entries}"
            part = n % len(files)
            read = f" + {TABLE_ENTRY}" if self.table_bytes and part == 0 else ""
            files[f"part_{part}"] += _kernel(n, gains, f"{callee}(data, x){read}")
        return language.sources(files, declarations)

    def _function(self, n: int, gains: Gains) -> str:
        is_noinline = self.noinline_every and n % self.noinline_every == 0
        calls = "".join(f"    x += function_{callee}(data, x);\n"
                        for callee in CALLEES[self.shape](n) if callee < self.functions)
        return (f"{NOINLINE if is_noinline else ''}__device__ float "
                f"function_{n}(float *data, float x) {{\n{_steps(n, self.steps)}{calls}"
                f"    return x * 2.{gains.get(~n, 1)}f;\n}}\n")


def call_tree(language: Language, functions: int, gains: Gains) -> dict[str, str]:
    """A binary tree of plain functions, one to a file. As many kernels each call its root."""
    return CallGraph("tree", functions, kernels=functions).generate(language, gains)


def call_chain(language: Language, functions: int, gains: Gains) -> dict[str, str]:
    """One kernel over a chain of exported functions that are never inlined, ten to a file."""
    return CallGraph("chain", functions, kernels=1, steps=0, per_file=10,
                     noinline_every=1).generate(language, gains)


def shared_function(language: Language, kernels: int, gains: Gains) -> dict[str, str]:
    """Small kernels over one large function that is never inlined."""
    return CallGraph("leaves", 1, kernels, steps=1500, noinline_every=1).generate(language, gains)


def shared_table(language: Language, kernels: int, gains: Gains,
                 table_bytes: int | None = None) -> dict[str, str]:
    """Small kernels that read one static constant table, by default of 10 kB for each kernel.
    CUDA has room for only 64 KiB."""
    return language.sources({"kernels": _table(table_bytes or 10_000 * kernels) + "".join(
        _kernel(n, gains, f"x + {TABLE_ENTRY}") for n in range(kernels))})


def tiny_files(language: Language, files: int, gains: Gains) -> dict[str, str]:
    """One tiny kernel to a file."""
    return language.sources({f"kernel_{n}": _kernel(n, gains, "x") for n in range(files)})


def _for_first_kernel(gains: Gains) -> Gains:
    """For a program with far fewer kernels than functions. Any kernel's number names the first."""
    latest = max((gain for key, gain in gains.items() if key >= 0), default=1)
    return {key: gain for key, gain in gains.items() if key < 0} | {0: latest}


def dispatcher(language: Language, functions: int, gains: Gains) -> dict[str, str]:
    """One kernel that calls through a table, as RCCL's can."""
    return CallGraph("leaves", functions, kernels=1, steps=30, entries=functions, per_file=PER_FILE,
                     through_pointers=True).generate(language, _for_first_kernel(gains))


def library(language: Language, functions: int, gains: Gains) -> dict[str, str]:
    """One kernel over a tree of plain functions, ten to a file."""
    return CallGraph("wide-tree", functions, kernels=1, steps=40,
                     per_file=10).generate(language, _for_first_kernel(gains))


DIRECT_DECLARATIONS = """\
struct Work {
    float *data;
    float cells[256];
};
extern __attribute__((shared)) Work work;
"""


def direct_calls(language: Language, functions: int, gains: Gains) -> dict[str, str]:
    """RCCL's default shape. Two kernels choose among small wrappers, four to a file, and each of
    those calls its own large function. None is inlined, and all use one struct in shared memory."""
    gains = _for_first_kernel(gains)
    files: dict[str, str] = defaultdict(str)
    for n in range(functions):
        files[f"part_{n // 4}"] += (
            f"{NOINLINE}static __device__ void function_{n}(float *data, unsigned lane) {{\n"
            f"    float x = work.cells[lane];\n{_steps(n, 80)}"
            f"    work.cells[lane] = x * 2.{gains.get(~n, 1)}f;\n}}\n"
            f"{NOINLINE}__device__ void wrapper_{n}() {{ function_{n}(work.data, THREAD); }}\n")
    cases = "".join(f"    case {n}: wrapper_{n}(); break;\n" for n in range(functions))
    files["kernels"] = "__attribute__((shared)) Work work;\n" + "".join(
        f"__global__ __attribute__(({language.bounds})) "
        f"void kernel_{n}(float *data, unsigned which) {{\n    work.data = data;\n"
        f"    work.cells[THREAD] = data[THREAD] * {n + 2}.{gains.get(n, 1)}f;\n"
        f"    switch (which) {{\n{cases}    }}\n    data[THREAD] = work.cells[THREAD];\n}}\n"
        for n in range(2))
    return language.sources(files, DIRECT_DECLARATIONS + "".join(
        f"__device__ void wrapper_{n}();\n" for n in range(functions)))


VIRTUAL_DECLARATIONS = """\
struct Model {
    __device__ virtual float apply(float *data, float x) const = 0;
};
extern __device__ const Model *models[];
"""


def virtual_calls(language: Language, kernels: int, gains: Gains) -> dict[str, str]:
    """Every kernel makes virtual calls, on objects that a kernel in another file has made. There
    are as many classes as kernels."""
    files: dict[str, str] = defaultdict(str)
    makers: dict[int, str] = defaultdict(str)
    for n in range(kernels):
        files[f"kernels_{n // PER_FILE}"] += _kernel(
            n, gains, f"models[which]->apply(data, models[{n}]->apply(data, x))", steps=15)
        files[f"models_{n // PER_FILE}"] += (
            f"struct Model_{n} : Model {{\n"
            "    __device__ float apply(float *data, float x) const override;\n};\n"
            f"__device__ float Model_{n}::apply(float *data, float x) const {{\n"
            f"{_steps(n, 15)}    return x * 2.{gains.get(~n, 1)}f;\n}}\n")
        makers[n // PER_FILE] += f"    models[{n}] = new (&storage[{n}]) Model_{n};\n"
    placement_new = "__device__ inline void *operator new(unsigned long, void *at) { return at; }\n"
    for number, body in makers.items():
        files[f"models_{number}"] += (
            f"__global__ void make_models_{number}(void **storage) {{\n{body}}}\n")
    files["models_0"] += f"__device__ const Model *models[{kernels}];\n"
    return language.sources(files, placement_new + VIRTUAL_DECLARATIONS)
