"""Functions that are called through pointers are compiled apart from the kernels that call them,
and those kernels still get all that the functions need."""

import re

import pytest

from harness import shapes
from harness.program import Program
from support import images
from support.linkers import run_link

LANGUAGES = {"hip": shapes.HIP, "cuda": shapes.CUDA}
BUILDS = ["hip-19", "hip-22", "cuda-22"]

# `board` is used by a function, by a function's callee, and by kernels. `own` is one kernel's.
SHARED_MEMORY = """\
#include "bare.h"
__shared__ int board[100];
__shared__ double deep[8];
__attribute__((noinline)) __device__ int deeper(int x) { return deep[x & 7] += x; }
__device__ int first(int x) { return board[99] += x; }
__device__ int second(int x) { asm volatile("" : "+r"(x)); return deeper(x) + board[x]; }
__device__ int (*table[])(int) = {first, second};
__global__ void both(int *x) {
    __shared__ int own[16];
    own[15] = board[99] = x[1];
    own[x[2]] = x[3];
    barrier();
    *x = table[*x](own[x[4]]);
}
__global__ void through(int *x) { *x = table[*x](1); }
__global__ void plain(int *x) { board[*x] = 1; barrier(); *x = board[x[1]]; }
int main() {}
"""


def shape(tmp_path, name, generate, size):
    language, llvm = name.split("-")
    recipe = LANGUAGES[language].recipe(int(llvm)).with_flags("-O3")

    def sources(gains):
        return generate(LANGUAGES[language], size, gains)

    return Program(tmp_path / "sources", recipe, sources({})), sources


def resources(link):
    return images.kernels(images.only_image(link.output))


def assert_needs_no_more(link, expected):
    got, right = resources(link), resources(expected)
    assert got.keys() == right.keys()
    assert not {name: (got[name], right[name]) for name in got
                if any(got[name][resource] > right[name][resource] for resource in got[name])}


@pytest.mark.parametrize("generate", [shapes.dispatcher, shapes.virtual_calls])
@pytest.mark.parametrize("name", BUILDS)
def test_editing_a_function_or_a_kernel_compiles_one_unit(ours, stock, tmp_path, name, generate):
    program, sources = shape(tmp_path, name, generate, 4)
    link = ours.link(program, SPLIT="max")
    assert link.units["compiled"] >= 5
    assert_needs_no_more(link, stock.link(program))
    for gains in [{~2: 3}, {~2: 3, 1: 5}]:
        program.update(sources(gains))
        assert ours.link(program, SPLIT="max").units["compiled"] == 1


@pytest.mark.parametrize("arch, version, total", [("gfx90a", 4, 60 + 10), ("gfx942", 5, 60 + 10),
                                                  ("gfx908", 5, 60)])
def test_kernel_gets_more_registers_for_a_function_without_being_compiled_again(
        build, ours, llvm, arch, version, total):
    recipe = build.recipe(f"hip-{arch}-{llvm}").with_flags(f"-mcode-object-version={version}")

    def registers(clobbers):
        program = build(recipe, {"main.cu": f"""\
#include "bare.h"
__device__ void hungry() {{ asm volatile("" : : : {clobbers}); }}
__device__ void (*pointer)() = hungry;
__global__ void through() {{ pointer(); }}
__global__ void plain(int *x) {{ *x = 1; }}
int main() {{}}"""})
        link = ours.link(program)
        kernels = resources(link)
        assert kernels["_Z5plainPi"]["vgpr_count"] < 8
        return link.units["compiled"], [kernels["_Z7throughv"][f"{kind}gpr_count"] for kind in "vs"]

    assert registers('"v50"')[1][0] == 51
    assert registers('"v50", "v49"')[0] == 1
    units, (vector, scalar) = registers('"v59", "a9", "s90"')
    assert units == 1 and vector == total and scalar > 90


def test_lds_has_one_address_in_every_unit(build, ours, llvm):
    program = build.for_target(f"hip-gfx90a-{llvm}", {"main.cu": SHARED_MEMORY.replace("+r", "+v")})
    link = ours.link(program, SPLIT="max")
    assert link.units["compiled"] == 6
    sizes = {name: each["group_segment_fixed_size"] for name, each in resources(link).items()}
    assert sizes == {"_Z4bothPi": 400 + 64 + 64, "_Z7throughPi": 400 + 64, "_Z5plainPi": 400}

    def offsets(function):
        # An instruction that accesses two words counts its offsets in words.
        return {int(offset) * (4 if number else 1)
                for line in images.amdgpu_code(link.output)[function] if line.startswith("ds_")
                for number, offset in re.findall(r"offset(\d?):(\d+)", line)}

    # `board` is at 0, `deep` at 400, and `own` after them.
    assert offsets("_Z5firsti") == {99 * 4}
    assert offsets("_Z6deeperi") == {400}
    assert offsets("_Z4bothPi") == {99 * 4, 464, 464 + 15 * 4}


def test_pinned_lds_is_aligned_for_wide_accesses(build, ours):
    program = build.for_target("hip-gfx90a-22", {"main.cu": """\
#include "bare.h"
__shared__ int quad[4];
__device__ int sum() { return quad[0] + quad[1] + quad[2] + quad[3]; }
__device__ int (*pointer)() = sum;
__global__ void k(int *x) { quad[*x] = 1; *x = pointer(); }
int main() {}"""})
    code = images.amdgpu_code(ours.link(program).output)["_Z3sumv"]
    assert [line.split()[0] for line in code if line.startswith("ds_")] == ["ds_read_b128"]


def test_nvidia_kernel_has_the_shared_memory_of_other_units(build, ours, stock):
    program = build.for_target("cuda-sm_80-22", {"main.cu": SHARED_MEMORY})
    link = ours.link(program, SPLIT="max")
    assert link.units["compiled"] >= 5
    assert ({name: each["SHARED"] for name, each in resources(link).items()}
            == {name: each["SHARED"] for name, each in resources(stock.link(program)).items()})


def test_function_has_one_address_and_is_still_called_directly(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {"main.c": """\
#include <stdio.h>
#pragma omp begin declare target
void *kept;
__attribute__((noinline)) static int is_kept(void *address) {
    int was = kept == address;
    kept = address;
    return was;
}
__attribute__((noinline)) static int itself(int x) { return x > 1 ? is_kept(itself) : x; }
#pragma omp end declare target
int main(void) {
    int first = 2, second = 2, third = 2;
#pragma omp target map(first)
    first = itself(first) + is_kept(itself);
#pragma omp target map(second)
    second = is_kept(itself) + itself(second);
#pragma omp target map(third)
    third = ((int (*)(int))kept)(third);
    printf("%d %d %d\\n", first, second, third);
}"""})
    link = ours.link(program, SPLIT="max")
    assert link.units["compiled"] == 5
    assert link.run() == "1 2 1\n"


def test_call_that_the_optimiser_resolves_is_inlined_as_under_stock(build, ours, llvm):
    header = '#include "bare.h"\nstruct A { __device__ A(); __device__ virtual int f(int); };\n'
    program = build.for_target(f"hip-gfx90a-{llvm}", {
        "a.cu": header + """\
__device__ A::A() {}
__device__ int A::f(int x) { return x + 0x1234; }
__shared__ int tile[64];
__device__ int other(int x) { return tile[x]++; }
__device__ int (*pointer)(int) = other;""",
        "main.cu": header + """\
__device__ int use(A &, int);
__global__ void k(int *x) { A a; *x = use(a, *x); }
int main() {}""",
        "use.cu": header + "__device__ int use(A &a, int x) { return a.f(x); }"})
    link = ours.link(program)
    assert link.links["replanned"] == 1
    kernel = "\n".join(images.amdgpu_code(link.output)["_Z1kPi"])
    assert "0x1234" in kernel and "s_swappc" not in kernel
    assert resources(link)["_Z1kPi"]["group_segment_fixed_size"] == 0


def test_call_that_code_generation_adds_reaches_an_addressed_function_as_it_is(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {"main.c": """\
#include <stdio.h>
#pragma omp begin declare target
__attribute__((noinline)) __int128 __divti3(__int128 a, __int128 b) { return (long)a / (long)b; }
__int128 (*volatile pointer)(__int128, __int128) = __divti3;
#pragma omp end declare target
int main(int count, char **words) {
    long results[2];
    __int128 x = 1000 * count, y = 10 * count;
#pragma omp target map(from : results) map(to : x, y)
    { results[0] = __divti3(x, 2); results[1] = x / y; }
    printf("%ld %ld\\n", results[0], results[1]);
}"""})
    assert ours.link(program, SPLIT="max").run() == "500 100\n"


def test_address_of_a_library_function_with_an_inline_body_is_the_librarys(build, ours, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", {"main.cpp": """\
#include <stdlib.h>
#pragma omp begin declare target
int (*volatile pointer)(const char *);
#pragma omp end declare target
int main() {
    int number;
#pragma omp target map(from : number)
    { pointer = atoi; number = pointer("42"); }
    return number - 42;
}"""})
    assert ours.link(program, SPLIT="max").run() == ""


def test_parameter_may_point_to_pinned_lds(build, ours, llvm):
    program = build.for_target(f"hip-gfx90a-{llvm}", {"main.cu": """\
#include "bare.h"
#define LENT __attribute__((noescape))
static __shared__ int cell;
__device__ int read_back(LENT int *other) { cell = 1; *other = 2; return cell; }
__device__ int (*pointer)(LENT int *) = read_back;
__global__ void k(int *out) { *out = pointer(&cell); }
int main() {}"""})
    code = images.amdgpu_code(ours.link(program).output)
    [function] = (lines for name, lines in code.items() if "read_back" in name)
    assert any(line.startswith("ds_read") for line in function)


@pytest.mark.parametrize("name", ["hip-22", "cuda-22"])
def test_explain_names_the_function_that_was_edited(ours, tmp_path, name):
    program, sources = shape(tmp_path, name, shapes.virtual_calls, 3)
    output = ours.new_output()
    for gains in [{}, {~1: 3}]:
        program.update(sources(gains))
        run_link(ours.daemon.through_shim(program.link_command(output)), output,
                 ours.daemon.environment())
    [image] = ours.daemon.explanation()["images"]
    causes = {function["name"]: function["cause"]
              for unit in image["units"] for function in unit["functions"]}
    assert causes.pop("Model_1::apply(float*, float) const") == "code"
    assert set(causes.values()) == {"neighbour"}
    assert ("its code changed\n    Model_1::apply(float*, float) const [models_0.o]\n"
            in ours.daemon.command("explain"))


def test_explain_says_when_a_function_makes_its_callers_compile(ours, tmp_path):
    def sources(size):
        return shapes.HIP.sources({
            "function": f"__device__ void tiled() {{"
                        f" __attribute__((shared)) volatile int t[{size}]; t[1] = 1; }}\n"
                        "__device__ void (*pointer)() = tiled;\n",
            "kernel": "__global__ void through(void (*callee)()) { callee(); }\n"})

    program = Program(tmp_path / "sources", shapes.HIP.recipe().with_flags("-O2", "-g"),
                      sources(50))
    output = ours.new_output()
    for size in [50, 90]:
        program.update(sources(size))
        run_link(ours.daemon.through_shim(program.link_command(output)), output,
                 ours.daemon.environment())
    [image] = ours.daemon.explanation()["images"]
    assert {(each["name"], each["cause"], each["line"]) for unit in image["units"]
            for each in unit["kernels"] + unit["functions"]} == {
                ("tiled()", "callee", 2), ("through(void (*)())", "callee_resources", 2)}
    assert image["tie_causes"] == {}


def test_kernel_with_a_dynamic_stack_of_its_own_needs_nothing_of_other_units(build, ours):
    # One has the other's address, which puts them in one unit.
    program = build.for_target("hip-gfx90a-22", {"main.cu": """\
#include "bare.h"
__shared__ int board[100];
__device__ int first(int x) { return board[x]++; }
__device__ int (*pointer)(int) = first;
__device__ int walk(volatile int *at) { return *at ? walk(at + 1) * walk(at + *at) + 1 : 0; }
__global__ void recursive(int *x) { *x = walk(x); }
__global__ void through(int *x) { *x = pointer(*x); *(void **)&x[2] = (void *)recursive; }
int main() {}"""})
    link = ours.link(program)
    assert link.units["compiled"] == 2
    assert resources(link)["_Z7throughPi"]["group_segment_fixed_size"] == 400
    assert resources(link)["_Z9recursivePi"]["group_segment_fixed_size"] == 0


def test_explain_names_what_keeps_pointer_code_together(build, ours):
    program = build.for_target("hip-gfx90a-22", {"main.cu": """\
#include "bare.h"
extern __shared__ int tile[];
struct Shape { __device__ virtual int area(int x) { return tile[x]; } };
__global__ void make(Shape *at) { Shape shape; __builtin_memcpy((void *)at, (void *)&shape, 8); }
__global__ void use(Shape *at, int *x) { *x = at->area(*x); }
__global__ void plain(int *x) { *x = 1; }
int main() {}"""})
    assert ours.link(program, SPLIT="max").units["compiled"] == 2
    text = " ".join(ours.daemon.command("explain", "--all").split())
    for part in ["'use(Shape*, int*)' in", "'Shape::area(int)' in", "'vtable for Shape' in",
                 "dynamic shared memory 'tile'"]:
        assert part in text
