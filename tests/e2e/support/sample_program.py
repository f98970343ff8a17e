"""One program, in OpenMP or in CUDA and HIP, whose kernels and functions are edited one by one.

It has the things whose names or order vary while the code does not: static kernels and variables
of the same names in every file, templates, inline functions, strings, and for OpenMP several
kernels in one function.
"""

import copy
from dataclasses import dataclass

HEADER = """\
{begin}
extern {device}int total;
extern {device}int weights[8];
{device}int mix(int x);
{device}int rare(int x);
{device}int heavy(int x);
template <int N> __attribute__((noinline)) {device}int fold(int x) {{
    static int calls;
    return x % N + calls++ + "abcdefgh"[x & 7];
}}
{end}
"""

COMMON = """\
#include "sample.h"
{begin}
{device}int total;
{device}int weights[8] = {{1, 2, 3, 4, 5, 6, 7, 8}};
{device}int mix(int x) {{ return x * 31 + weights[x & 7]; }}
{device}int rare(int x) {{ return x * {rare} + total; }}
__attribute__((noinline)) {device}int heavy(int x) {{
{heavy}
    return x;
}}
{end}
"""

PART = """\
#include "sample.h"
{begin}
static {device}int counter;
__attribute__((noinline)) static {device}int count(int x) {{ return counter += x + {number}; }}
{end}
{kernels}
int run_{part}(int *data) {{
{launches}
    return {host};
}}
"""

REGION = """\
#pragma omp target teams distribute parallel for map(data[:256])
    for (int i = 0; i < 256; i++) {{
{body}
    }}
"""


@dataclass
class Kernel:
    callee: str
    gain: int
    steps: int

    def body(self):
        steps = (f"        x = x * data[(i + {step + 1}) & 255] + (x >> {step % 7 + 1});\n"
                 for step in range(self.steps))
        return (f"        int x = data[i] * {self.gain};\n{''.join(steps)}"
                f"        data[i] = {self.callee}(x);")


class SampleProgram:
    """In each part, kernels named `local` are static, and for OpenMP share a function."""

    def __init__(self, is_openmp, parts=("a", "b", "c"), is_small=False):
        self.is_openmp = is_openmp
        self.suffix = ".cpp" if is_openmp else ".cu"
        self.comment_lines = 0
        self.header_comment_lines = 0
        self.host_constant = 0
        self.rare_constant = 3
        self.launched_from_main = []
        self.parts = {}
        self.heavy_steps = 5 if is_small else 150
        steps = 2 if is_small else 60
        for part in parts:
            gain = 1000 * ord(part)
            callees = {"local": "heavy", "local_1": "count", "local_2": "count",
                       f"{part}_mix": "mix", f"{part}_fold": "fold<3>", f"{part}_fold_5": "fold<5>"}
            self.parts[part] = {name: Kernel(callee, gain + 2 * i + 1, steps)
                                for i, (name, callee) in enumerate(callees.items())}

    def copy(self):
        return copy.deepcopy(self)

    def file(self, part):
        return part + self.suffix

    def sources(self):
        words = ({"begin": "#pragma omp begin declare target", "device": "",
                  "end": "#pragma omp end declare target"} if self.is_openmp
                 else {"begin": '#include "bare.h"', "device": "__device__ ", "end": ""})
        heavy = "\n".join(f"    x = x * weights[(x + {i}) & 7] + (x >> 3);"
                          for i in range(self.heavy_steps))
        files = {"common": COMMON.format(**words, rare=self.rare_constant, heavy=heavy),
                 "main": self._main()}
        for part, kernels in self.parts.items():
            definitions, launches = (self._openmp if self.is_openmp else self._cuda)(kernels)
            files[part] = PART.format(**words, part=part, number=ord(part), kernels=definitions,
                                      launches=launches, host=self.host_constant)
        return {"sample.h": "// A comment.\n" * self.header_comment_lines
                + HEADER.format(**words)} | {
            self.file(name): "// A comment.\n" * self.comment_lines + text
            for name, text in files.items()}

    def _main(self):
        lines = ['#include "sample.h"', *(f"int run_{part}(int *);" for part in self.parts),
                 *(f"__global__ void {name}(int *);" for name in self.launched_from_main),
                 "int main() {", "    static int data[256];",
                 *(f"    run_{part}(data);" for part in self.parts),
                 *(f"    {name}<<<1, 256>>>(data);" for name in self.launched_from_main), "}\n"]
        return "\n".join(lines)

    def _openmp(self, kernels):
        functions = {}
        for name, kernel in kernels.items():
            function = "local" if name.startswith("local") else name
            functions[function] = functions.get(function, "") + REGION.format(body=kernel.body())
        return ("".join(f"{'static ' * (name == 'local')}void {name}(int *data) {{\n{regions}}}\n"
                        for name, regions in functions.items()),
                "\n".join(f"    {name}(data);" for name in functions))

    def _cuda(self, kernels):
        return ("".join(f"{'static ' * name.startswith('local')}__global__ void {name}(int *data) "
                        f"{{\n        int i = thread_index();\n{kernel.body()}\n}}\n"
                        for name, kernel in kernels.items()),
                "\n".join(f"    {name}<<<1, 256>>>(data);" for name in kernels))
