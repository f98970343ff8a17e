"""Generates a grid simulation, in OpenMP, CUDA or HIP, with any number of distinct kernels.

Each kernel has a constant `gain` of its own, so that an edit can change it and nothing else.
"""

import random
import textwrap
from dataclasses import dataclass, replace
from typing import Callable, Mapping

KERNELS_PER_FILE = 20
SIGNATURE = "(double *out, const double *u, const double *v, int nx, int ny)"

# cell() puts a line of the header in every file's debug information, as real headers do.
HEADER = """\
#define AT(field, di, dj) field[cell(i, j + (dj), nx) + (di)]
#define HALO 3
{begin}
extern {constant}const double weights[16];
extern {device}double time_step;
{device}double limiter(double left, double right);
{device}double pressure(double density, double energy);
{device}double root(double x);
__attribute__((always_inline)) static inline {device}int cell(int i, int j, int nx) {{
    return j * nx + i;
}}
{end}
"""

PHYSICS = """\
#include "grid.h"
{begin}
{constant}const double weights[16] = {{{weights}}};
{device}double time_step = 0.01;

{device}double limiter(double left, double right) {{
    if (left * right <= 0)
        return 0;
    return 2 * left * right / (left + right);
}}

{device}double pressure(double density, double energy) {{
    double compression = density > 1 ? density - 1 : 0;
    return 0.4 * density * energy + compression * (2.1 + 0.3 * compression);
}}

{device}double root(double x) {{
    double guess = 0.5 * (x + 1);
    for (int step = 0; step < 3; step++)
        guess = 0.5 * (guess + x / guess);
    return guess;
}}
{end}
"""


def _offset(rng: random.Random) -> str:
    return f"{rng.randint(-3, 3)}, {rng.randint(-3, 3)}"


def _stencil(rng: random.Random) -> str:
    terms = (f"value += weights[{rng.randrange(16)}] * AT({rng.choice('uv')}, {_offset(rng)});"
             for _ in range(rng.randint(9, 25)))
    return "\n".join(["double value = 0;", *terms])


def _advection(rng: random.Random) -> str:
    lines = ["double value = AT(u, 0, 0);"]
    for di, dj in rng.sample([(1, 0), (0, 1), (1, 1), (1, -1)], rng.randint(2, 4)):
        lines.append(f"""\
if (AT(v, {di}, {dj}) > {rng.random():.3f})
    value -= time_step * limiter(AT(u, {di}, {dj}) - AT(u, 0, 0),
                                 AT(u, 0, 0) - AT(u, {-di}, {-dj}));
else
    value += time_step * limiter(AT(u, {2 * di}, {2 * dj}) - AT(u, {di}, {dj}), AT(v, 0, 0));""")
    return "\n".join(lines)


def _equation_of_state(rng: random.Random) -> str:
    return f"""\
double density = AT(u, 0, 0), value = AT(v, 0, 0);
for (int step = 0; step < {rng.randint(2, 5)}; step++) {{
    double p = pressure(density, value) + pressure(AT(u, {_offset(rng)}), AT(v, {_offset(rng)}));
    value -= time_step * p / root(density * density + {1 + rng.random():.3f});
}}"""


def _convolution(rng: random.Random) -> str:
    return f"""\
double value = 0;
for (int dj = -1; dj <= {rng.randint(1, 3)}; dj++)
    for (int di = -2; di <= {rng.randint(1, 3)}; di++)
        value += weights[(di + {rng.choice([3, 5, 7])} * dj + nx) & 15] * AT(u, di, dj);"""


def _residual(rng: random.Random) -> str:
    return _stencil(rng) + "\nvalue = root(value * value + 1) - AT(v, 0, 0);"


# Each shape computes `value` at one grid point; a true flag sums it over the grid. One kernel in
# ten does that, since the stock OpenMP link slows down far more than in proportion to them.
SHAPES: list[tuple[str, Callable[[random.Random], str], bool]] = [
    ("stencil", _stencil, False),
    ("residual", _residual, True),
    *2 * [("advect", _advection, False), ("state", _equation_of_state, False),
          ("smooth", _convolution, False), ("stencil", _stencil, False)],
]


def _openmp_kernel(name: str, point: str, reduces: bool) -> str:
    return f"""\
void {name}{SIGNATURE} {{
    {"double sum = 0;" if reduces else ""}
#pragma omp target teams distribute parallel for collapse(2) map(to : u[:nx * ny], v[:nx * ny]) \\
    {"reduction(+ : sum)" if reduces else "map(tofrom : out[:nx * ny])"}
    for (int j = HALO; j < ny - HALO; j++)
        for (int i = HALO; i < nx - HALO; i++) {{
{textwrap.indent(point, " " * 12)}
            {"sum +=" if reduces else "AT(out, 0, 0) ="} gain * value;
        }}
    {"out[0] = sum;" if reduces else ""}
}}
"""


CUDA_BLOCK_SUM = """\
    __shared__ double partial[128];
    partial[threadIdx.x] = sum;
    for (unsigned half = 64; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        atomicAdd(out, partial[0]);"""


def _cuda_kernel(name: str, point: str, reduces: bool) -> str:
    return f"""\
__global__ void {name}_kernel{SIGNATURE} {{
    {"double sum = 0;" if reduces else ""}
    for (int j = HALO + blockIdx.x; j < ny - HALO; j += gridDim.x)
        for (int i = HALO + threadIdx.x; i < nx - HALO; i += blockDim.x) {{
{textwrap.indent(point, " " * 12)}
            {"sum +=" if reduces else "AT(out, 0, 0) ="} gain * value;
        }}
{CUDA_BLOCK_SUM if reduces else ""}
}}

void {name}{SIGNATURE} {{
    {name}_kernel<<<32, 128>>>(out, u, v, nx, ny);
}}
"""


@dataclass(frozen=True)
class Language:
    suffix: str
    kernel: Callable[[str, str, bool], str]
    allocate: str
    qualifiers: Mapping[str, str]
    prelude: str = ""


OPENMP = Language(".c", _openmp_kernel, "static double grid[3 * 64 * 64];", {
    "begin": "#pragma omp begin declare target", "end": "#pragma omp end declare target",
    "constant": "", "device": ""})
CUDA = Language(".cu", _cuda_kernel,
                "double *grid;\n    cudaMalloc(&grid, 3 * 64 * 64 * sizeof *grid);",
                {"begin": "", "end": "", "constant": "__constant__ ", "device": "__device__ "})
HIP = replace(CUDA, suffix=".hip", prelude="#include <hip/hip_runtime.h>\n",
              allocate=CUDA.allocate.replace("cudaMalloc", "(void)hipMalloc"))

# For -nogpuinc: the toolkit's headers take longer to compile than a file's kernels do.
BARE_CUDA = replace(CUDA, prelude="""\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#include <__clang_cuda_builtin_vars.h>
struct dim3 {
    unsigned x, y = 1, z = 1;
    dim3(unsigned x) : x(x) {}
};
extern "C" int __cudaPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = nullptr);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaMalloc(double **, unsigned long);
#define atomicAdd __nvvm_atom_add_gen_d
""")


def openmp_test(number: int) -> str:
    """A program with a kernel of its own, which also calls the first of those generated."""
    point = f"const double gain = 2;\n{_advection(random.Random(-1 - number))}"
    arguments = "(grid, grid + 64 * 64, grid + 2 * 64 * 64, 64, 64)"
    first = f"{SHAPES[0][0]}_0"
    return (f'#include "grid.h"\n{_openmp_kernel(f"check_{number}", point, False)}'
            f"void {first}{SIGNATURE};\nint main(void) {{\n    {OPENMP.allocate}\n"
            f"    {first}{arguments};\n    check_{number}{arguments};\n}}\n")


def generate(language: Language, kernels: int, gains: Mapping[int, int]) -> dict[str, str]:
    """The sources, by file name. `gains` overrides the gain of the kernels that it numbers."""
    weights = ", ".join(f"{1 / (2 + i):.5f}" for i in range(16))
    sources = {"grid.h": language.prelude + HEADER.format(**language.qualifiers),
               "physics" + language.suffix: PHYSICS.format(weights=weights, **language.qualifiers)}
    declarations = calls = ""
    for index in range(kernels):
        shape, body, reduces = SHAPES[index % len(SHAPES)]
        name = f"{shape}_{index}"
        point = f"const double gain = 1.{gains.get(index, 1):06};\n{body(random.Random(index))}"
        file = f"kernels_{index // KERNELS_PER_FILE}{language.suffix}"
        sources.setdefault(file, '#include "grid.h"\n')
        sources[file] += "\n" + language.kernel(name, point, reduces)
        declarations += f"void {name}{SIGNATURE};\n"
        calls += f"    {name}(grid, grid + 64 * 64, grid + 2 * 64 * 64, 64, 64);\n"
    main = (f"{language.prelude}{declarations}\n"
            f"int main(void) {{\n    {language.allocate}\n{calls}}}\n")
    return sources | {"main" + language.suffix: main}
