"""Files may disagree about a symbol. A unit that only declares it must believe its definition."""

import re
import subprocess

import pytest

from harness.toolchain import cuda_tool
from support import images

pytestmark = pytest.mark.alternating


def on_device(text):
    return f"#pragma omp begin declare target\n{text}\n#pragma omp end declare target\n"


def printing(*regions):
    """A `main` with a kernel for each region, which prints what each leaves in `got`."""
    return "int main() {\n    int got;\n" + "".join(
        f'#pragma omp target map(from : got)\n    {{ {region} }}\n'
        '    __builtin_printf("%d ", got);\n' for region in regions) + "}\n"


def test_constant_that_another_file_initialises_at_run_time(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {
        "a.cpp": on_device("""\
extern const int limit;
void watch(const int *);
struct Watcher { Watcher() { watch(&limit); } } watcher;""") + printing("got = limit;"),
        "b.cpp": on_device("""\
volatile int base = 21;
extern const int limit = 2 * base;
const int *watched;
void watch(const int *at) { watched = at; }""")})
    assert ours.link(program).run() == "42 "


def test_variable_that_is_constant_for_all_but_its_own_file(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {
        "a.c": on_device("extern const int level;\nvoid set_level(int);")
        + printing("got = level; set_level(7);", "got = level;"),
        "b.c": on_device("int level = 1;\nvoid set_level(int n) { level = n; }")})
    assert ours.link(program, SPLIT="max").run() == "1 7 "


def test_store_to_a_variable_that_a_kernel_declares_constant_is_kept(build, ours, llvm):
    program = build.for_target(f"hip-gfx90a-{llvm}", {"a.cu": """\
#include "bare.h"
extern __device__ const int level;
__device__ void set_level(int);
__global__ void set(int *x) { *x = level; set_level(0x777); }
__global__ void get(int *x) { *x = level; }
int main() {}""", "b.cu": """\
#include "bare.h"
__device__ int level = 1;
__device__ void set_level(int n) { level = n; }"""})
    assert images.amdgpu_mentions(images.only_image(ours.link(program).output), 0x777)


def test_array_is_as_large_as_its_definition(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {
        "a.c": on_device("extern int cells[1];\nvoid fill(int);\nint last(void);")
        + printing("cells[0] = 1; fill(5); got = last() + cells[0];", "got = last();"),
        "b.c": on_device("""\
int cells[8];
void fill(int n) { for (int i = 0; i < 8; i++) cells[i] = n + i; }
int last(void) { return cells[7]; }""")})
    assert ours.link(program, SPLIT="max").run() == "17 12 "


def test_function_is_not_pure_because_a_file_says_so(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {
        "a.c": on_device("""\
__attribute__((const)) int next(void);
int (*volatile kept)(void);
int twice(int (*)(void));
int (*choose(void))(void);""") + printing("kept = next; got = twice(choose());", "got = kept();"),
        "b.c": on_device("""\
static int count;
int next(void) { return ++count; }
int (*choose(void))(void) { return next; }
int twice(int (*step)(void)) { int first = step(); return 10 * first + step(); }""")})
    assert ours.link(program, SPLIT="max").run() == "12 3 "


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_dynamic_shared_memory_has_the_strictest_alignment_of_any_file(build, ours, llvm, order):
    program = build.for_target(f"hip-gfx90a-{llvm}", {f"{order[0]}.cu": """\
#include "bare.h"
extern __shared__ char pool[];
__device__ double widely(int);
__global__ void k(double *x) {
    __shared__ volatile char flag;
    flag = pool[thread_index()] = 1;
    *x = widely(*x);
}
int main() {}""", f"{order[1]}.cu": """\
#include "bare.h"
extern __shared__ __attribute__((aligned(64))) char pool[];
__device__ double widely(int i) { return ((double *)pool)[i]; }"""})
    [kernel] = images.kernels(images.only_image(ours.link(program).output)).values()
    assert kernel["group_segment_fixed_size"] == 64


def test_shared_array_of_unknown_size_is_the_one_that_a_file_defines(build, ours, stock, llvm):
    program = build.for_target(f"cuda-sm_80-{llvm}", {"a.cu": """\
#include "bare.h"
extern __shared__ int tile[];
__global__ void k(int *x) { tile[*x] = 1; barrier(); *x = tile[x[1]]; }
int main() {}""", "b.cu": """\
#include "bare.h"
__shared__ int tile[100];
__global__ void l(int *x) { tile[*x] = 2; barrier(); *x = tile[x[1]]; }"""})
    got, right = (images.kernels(images.only_image(link.output))
                  for link in (ours.link(program, SPLIT="max"), stock.link(program)))
    assert [got[name]["SHARED"] for name in right] == [each["SHARED"] for each in right.values()]


SHAPE = """\
#include "bare.h"
struct Ray;
struct Shape { __device__ virtual ~Shape(); __device__ virtual float hit(Ray) const; };
"""
RAY = SHAPE + "struct Ray { float *at; int i; };\n"


def test_nvidia_kernel_provides_for_a_function_whose_vtable_lacks_its_prototype(build, ours, llvm):
    program = build.for_target(f"cuda-sm_80-{llvm}", {"a.cu": SHAPE + """\
__device__ void operator delete(void *, unsigned long) noexcept {}
__device__ Shape::~Shape() {}""", "b.cu": RAY + """\
typedef float wide __attribute__((ext_vector_type(64)));
__device__ float Shape::hit(Ray ray) const {
    __shared__ float tile[256];
    volatile wide *at = (volatile wide *)ray.at;
    wide a = at[0], b = at[1];
    at[0] = b;
    at[1] = a;
    tile[thread_index()] = a[0];
    barrier();
    return tile[ray.i];
}""", "c.cu": RAY + """\
__global__ void k(Shape *shape, float *at, int i) { *at = shape->hit(Ray{at, i}); }
int main() {}"""})
    image = images.only_image(ours.link(program).output)
    usage = subprocess.check_output([cuda_tool("cuobjdump"), "--dump-resource-usage", image],
                                    text=True)
    [kernel] = images.kernels(image).values()
    assert kernel["REG"] >= max(map(int, re.findall(r"REG:(\d+)", usage))) >= 128
    assert kernel["SHARED"] == 1024
