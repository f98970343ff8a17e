"""Programs of the size that real users link, where moving data matters as much as compiling."""

import random
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Mapping

from . import measure, report, toolchain
from .daemon import BUILD_DIR, Daemon
from .program import Program
from .scenarios import Link, link_of
from .toolchain import Recipe
from .workloads import EditableProgram, Workload

TABLE_BYTES = 100_000_000
KERNELS_IN_A_FILE = 200
PRELUDE = """\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"""


def _recipe() -> Recipe:
    # A shared library needs no HIP runtime to link against.
    return toolchain.bare_hip(22, "gfx90a").compiling_with("-fPIC").linking_with("-shared")


def _small_kernels(count: int, gains: Mapping[int, int]) -> dict[str, str]:
    files: dict[str, str] = defaultdict(lambda: PRELUDE)
    for n in range(count):
        files[f"kernels_{n // KERNELS_IN_A_FILE}.hip"] += (
            f"__global__ void kernel_{n}(float *out, const float *in, int size) {{\n"
            "    int i = __builtin_amdgcn_workitem_id_x();\n"
            f"    if (i < size) out[i] = in[i] * {n}.{gains.get(n, 1)}f + in[size - i];\n}}\n")
    return dict(files)


def _table_readers(count: int, gains: Mapping[int, int]) -> dict[str, str]:
    table = "__device__ int *table[]"
    files: dict[str, str] = defaultdict(lambda: f"{PRELUDE}extern {table};\n")
    for n in range(count):
        files[f"kernels_{n // KERNELS_IN_A_FILE}.hip"] += (
            f"__global__ void kernel_{n}(int *out) {{ "
            f"*out = *table[*out] + {n * 100 + gains.get(n, 1)}; }}\n")
    variables = "".join(f"__device__ int value_{n} = {n};\n" for n in range(count))
    pointers = ", ".join(f"&value_{n}" for n in range(count))
    return dict(files) | {"table.hip": f"{PRELUDE}{variables}{table} = {{{pointers}}};\n"}


MANY_KERNELS = Workload(_recipe, _small_kernels, 12_000)
POINTER_TABLE = Workload(_recipe, _table_readers, 10_000)


def pointer_table(directory: Path, size: int | None, repeats: int) -> None:
    """Every kernel reaches every variable, so the planner must not list who reaches what."""
    program = EditableProgram(directory, POINTER_TABLE, size)
    link = link_of(program)
    with Daemon() as daemon:
        link.stock()
        with measure.Peaks() as peaks:
            link.cold(daemon)
            link.edited(daemon, program.edit_one_kernel, repeats)
    report.print_link(link.results)
    report.print_peaks(peaks)


def large_image(directory: Path, size: int | None, repeats: int) -> None:
    """Kernels that each read a table of random bytes. `size` is the image's, in megabytes."""
    total = (size or 1300) * 1_000_000
    count = max(2, total // TABLE_BYTES)
    directory.mkdir(parents=True, exist_ok=True)
    sources = {}
    for n in range(count):
        data = directory / f"table_{n}_of_{total}.bin"
        if not data.exists():
            data.write_bytes(random.Random(n).randbytes(total // count))
        sources[f"table_{n}.hip"] = (
            f"{PRELUDE}static __device__ const unsigned char table[] = {{\n"
            f'#ifdef __HIP_DEVICE_COMPILE__\n#embed "{data.name}"\n#else\n0\n#endif\n}};\n'
            f"__global__ void read_{n}(int *out) {{ *out = table[*out]; }}\n")
    link = link_of(Program(directory, _recipe().with_flags("-O2", "-w"), sources))
    peaks = measure.Peaks()
    for _ in range(repeats):
        link.stock()
        with Daemon() as daemon, peaks:
            link.cold(daemon)
            link.each(daemon, "restarted", [link.command])
    report.print_link(link.results)
    report.print_peaks(peaks)


def planner(directory: Path, size: int | None, repeats: int) -> None:
    """The planner alone, on shapes of the other workloads at 1, 10 and 100 times their size."""
    shapes = {"many-kernels": MANY_KERNELS.size, "pointer-table": POINTER_TABLE.size,
              "virtual": 200, "call-tree": 63, "call-chain": 200}
    for shape, usual in shapes.items():
        figures = []
        for count in ((size or usual) * factor for factor in [1, 10, 100]):
            command = [str(BUILD_DIR / "scripts/planner-time"), shape, str(count)]
            times_ms = [float(subprocess.check_output(command).split()[0]) for _ in range(repeats)]
            figures.append(f"{count:,} in {statistics.median(times_ms):.1f} ms")
        print(f"  {shape}: " + "; ".join(figures))


def _member(number: int, declarations: int) -> str:
    """Its kernel calls one function. Another, which nothing calls, refers to all the rest."""
    names = [f"library_function_{n}" for n in range(declarations)]
    return (PRELUDE + "".join(f"__device__ int {name}(int);\n" for name in names)
            + f"__device__ int unused_{number}(int x) {{\n"
            + "".join(f"    x = {name}(x);\n" for name in names) + "    return x;\n}\n"
            + f"__global__ void kernel_{number}(int *x) {{ *x = {names[0]}(*x + {number}); }}\n")


def many_declarations(directory: Path, size: int | None, repeats: int) -> None:
    """An archive of `size` members, each of which declares twice as many functions."""
    members = size or 1000
    library = "".join(f"__device__ int library_function_{n}(int x) {{ return x + {n}; }}\n"
                      for n in range(2 * members))
    sources = {f"member_{n}.hip": _member(n, 2 * members) for n in range(members)}
    program = Program(directory, _recipe().with_flags("-O1"),
                      {"library.hip": PRELUDE + library} | sources)
    archive = directory / f"lib{members}.a"
    subprocess.run([toolchain.llvm_tool(22, "llvm-ar"), "rcs", archive, *program.objects[1:]],
                   check=True)
    link = Link(program.link_command(directory / "program", [program.objects[0], archive]))
    peaks = measure.Peaks()
    for _ in range(repeats):
        link.stock()
        with Daemon() as daemon, peaks:
            link.cold(daemon)
    report.print_link(link.results)
    report.print_peaks(peaks)
