"""What follows from the whole program holds in each unit: link order, module flags, addresses."""

import pytest

from harness import toolchain
from support import images
from support.libraries import archive

CONSTRUCTED_MAIN = """\
#include <stdio.h>
#pragma omp begin declare target
int trace;
int f3(void);
__attribute__((constructor)) static void start(void) { trace = trace * 10 + 9; }
#pragma omp end declare target
int main(void) {
    int result;
#pragma omp target map(from : result)
    result = trace + f3();
    printf("%d", result + f3());
}
"""
CONSTRUCTED_MEMBER = """\
#pragma omp begin declare target
extern int trace;
int f{before}(void);
__attribute__((constructor)) static void start(void) {{ trace = trace * 10 + {n}; }}
int f{n}(void) {{ return {call}; }}
#pragma omp end declare target
"""
CONSTRUCTED = {"main.c": CONSTRUCTED_MAIN} | {
    f"m{n}.c": CONSTRUCTED_MEMBER.format(n=n, before=n - 1, call=f"f{n - 1}()" if n > 1 else 0)
    for n in [1, 2, 3]}

TWO_REGIONS = {"main.c": """\
void fill(int *p, int n) {
#pragma omp target map(p[0 : n])
    for (int i = 0; i < n; i++)
        p[i] = i;
#pragma omp target map(p[0 : n])
    p[0] = 1;
}
int main(void) {}
"""}

PRINTS_ADDRESS = {"main.c": """\
#include <stdio.h>
#pragma omp begin declare target
static void show(int which) {
    static const int digits[2] = {1, 2};
    printf("%p %d ", (const void *)digits, digits[which]);
}
#pragma omp end declare target
int main(int count, char **words) {
#pragma omp target
    show(count - 1);
#pragma omp target
    show(count);
}
"""}

# Only after LTO's last run of OpenMPOpt does it turn out that bump always gets the same global.
LATE_CONSTANT = {"main.c": """\
#include <stdio.h>
#pragma omp begin declare target
static int counts[2];
int steps(unsigned);
__attribute__((noinline)) static void bump(int *at) { ++*at; }
#pragma omp end declare target
int main(void) {
    int result;
#pragma omp target map(from : result)
    {
        bump(counts + steps(6) - 8);
        result = counts[0];
    }
    printf("%d", result);
}
""", "steps.c": """\
#pragma omp begin declare target
int steps(unsigned n) {
    int count = 0;
    for (; n != 1; count++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    return count;
}
#pragma omp end declare target
"""}
# OpenMPOpt's fault, which stock has, deletes the call.
STAYS_WHOLE = {"main.c": """\
#include <stdio.h>
#pragma omp begin declare target
__attribute__((used, section("rows"))) int row;
void bump(int *at);
static int count_once(void) {
    static int count;
    bump(&count);
    return count;
}
#pragma omp end declare target
int main(void) {
    int result;
#pragma omp target map(from : result)
    result = count_once();
    printf("%d", result);
}
""", "bump.c": """\
#pragma omp begin declare target
__attribute__((noinline)) void bump(int *at) { ++*at; }
#pragma omp end declare target
"""}


@pytest.mark.parametrize("place", ["after", "before"])
def test_members_constructors_run_in_stocks_order(build, ours, stock, tmp_path, llvm, place):
    program = build.for_target(f"openmp-cpu-{llvm}", CONSTRUCTED)
    inputs = [program.objects[0], archive(tmp_path / "lib.a", program.objects[1:])]
    inputs = inputs if place == "after" else inputs[::-1]
    assert ours.link(program, inputs=inputs).run() == stock.link(program, inputs=inputs).run() == \
        {19: "9321", 22: "9123"}[llvm]


@pytest.mark.parametrize("llvm, version", [(19, 4), (22, 4), (22, 5)])
def test_code_object_version_from_compiling_reaches_every_unit(build, ours, stock, llvm, version):
    recipe = toolchain.openmp(llvm, "gfx90a").with_flags("-O2", "-nogpulib")
    # Debian has the device runtime only for LLVM 19.
    runtime = toolchain.openmp_libraries(19) / "libomptarget-amdgpu-gfx90a.bc"
    recipe = recipe.linking_with(
        *(["-lomptarget.devicertl"] if llvm == 19 else ["-Xoffload-linker", str(runtime)]))
    program = build(recipe.compiling_with(f"-mcode-object-version={version}"), TWO_REGIONS)
    link = ours.link(program, SPLIT="max")
    assert link.units["compiled"] == 2

    # ELF's ABI version counts from code object version 2.
    abi_versions = [images.only_image(one.output).read_bytes()[8]
                    for one in [link, stock.link(program)]]
    assert abi_versions == [version - 2] * 2


def test_declaration_has_its_definitions_address_space(build, ours, llvm):
    """Clang puts the constant in the constant bank, but declares it in global memory."""
    reads = "__global__ void {}(unsigned *p) {{ *p = table[*p]; }}\n"
    start = '#include "bare.h"\nextern __device__ const unsigned table[4];\n'
    program = build.for_target(f"cuda-sm_80-{llvm}", {
        "table.cu": f"{start}__device__ const unsigned table[4] = {{1, 2, 3, 4}};\nint main() {{}}",
        "readers.cu": start + reads.format("one") + reads.format("two")})
    assert ours.link(program, SPLIT="max").units["compiled"] == 2


def test_conflict_of_module_flags_names_the_file(build, ours):
    recipe = build.recipe("cuda-sm_80-22")
    kernel = '#include "bare.h"\n__global__ void {}(float *p) {{ *p /= p[1]; }}\n'
    flushing = build(recipe.compiling_with("-fgpu-flush-denormals-to-zero"),
                     {"flushing.cu": kernel.format("one") + "int main() {}\n"})
    [exact] = build(recipe, {"exact.cu": kernel.format("two")}).objects
    link = ours.link(flushing, exact, check=False)
    assert link.returncode == 1
    assert f"'nvvm-reflect-ftz': IDs have conflicting override values in '{exact}'" in link.stderr


def test_hit_never_names_another_links_file(ours, pack):
    """The two copies have the same bytes, and so the same keys."""
    def carrier(name, value):
        return pack(name, f'target triple = "amdgcn-amd-amdhsa"\n'
                    f"@v{value} = addrspace(1) global i32 0\n!llvm.module.flags = !{{!0}}\n"
                    f'!0 = !{{i32 2, !"vendor", i32 {value}}}\n', flags=["-xir", "-w"])

    first, second = carrier("first", 1), carrier("second", 2)
    assert "second.o" in ours.call(pack.llvm, first, second, SPLIT="off").stderr
    link = ours.call(pack.llvm, first, second.rename(second.with_name("copy.o")), SPLIT="off")
    assert link.was_hit
    assert "copy.o" in link.stderr and "second.o" not in link.stderr


def test_constant_has_one_address_for_printf(build, ours, llvm):
    link = ours.link(build.for_target(f"openmp-cpu-{llvm}", PRINTS_ADDRESS), SPLIT="max")
    first, one, second, two = link.run().split()
    assert (first, one, two) == (second, "1", "2")


def test_clang_backend_does_not_run_openmp_opt_again(build, ours, llvm):
    """In a unit, a run of it without the guard deletes this program's calls."""
    program = build.for_target(f"openmp-cpu-{llvm}", LATE_CONSTANT)
    assert ours.link(program, "-Wl,--clang-backend", SPLIT="max").run() == "1"


def test_program_that_stays_whole_is_guarded_too(build, ours, stock, llvm):
    program = build.for_target(f"openmp-cpu-{llvm}", STAYS_WHOLE)
    link = ours.link(program)
    assert (link.run(), link.units["compiled"]) == ("1", 1)
    assert ours.link(program, SPLIT="off").run() == stock.link(program).run() == "0"
