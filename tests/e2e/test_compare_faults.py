"""`offload-linkd compare` fails on an image that has everything, but can be shown to be wrong.

Our links are right, so each test damages one. It gives every kernel one kind of damage, and so a
single comparison shows that each is found, and that nothing else is blamed.
"""

import re
import struct

import pytest

from support.comparing import compare, either, report_of
from support.damage import replaced, with_cubin_amounts, with_descriptors, without_lds_indices

COMMON = """\
#include "bare.h"
#define APART __attribute__((noinline)) __device__
#define KERNEL extern "C" __global__ void
extern __shared__ int dynamic_tile[];

template <int count> APART int stacked(int x) { volatile int a[count]; a[x] = 1; return a[x / 2]; }
APART int tiled(int x) {
    __shared__ int tile[96];
    tile[95] = x;
    barrier();
    return tile[x];
}
KERNEL steady(int *x) { *x = 1; }
KERNEL deep(int *x) { *x = stacked<400>(*x); }
KERNEL unsized(int *x) { *x = stacked<400>(*x + 1); }
KERNEL shallow(int *x) { *x = stacked<100>(*x); }
KERNEL shared(int *x) { *x = tiled(*x); }
int main() {}
"""
AMDGPU = COMMON + """\
#define TOUCH(name, code) __asm__ volatile(code ::: name)
#ifndef __HIP_DEVICE_COMPILE__
#define TOUCH(name, code)
#endif
APART void hungry() { TOUCH("v100", "v_mov_b32 v100, 0"); }
APART void pointed_to() { TOUCH("v60", "v_mov_b32 v60, 0"); }
__device__ void (*pointer)() = pointed_to;
APART void spread(int x) { dynamic_tile[x] = x; }
APART long hostcall_buffer() {
    return ((__attribute__((address_space(4))) long *)__builtin_amdgcn_implicitarg_ptr())[10];
}

KERNEL direct() { hungry(); }
KERNEL indirect() { pointer(); }
KERNEL raised(int *x) { *x = stacked<400>(*x + 2); }
KERNEL wide(int *x) { *x = 2; }
KERNEL huge(int *x) { *x = 3; }
KERNEL roomy(int *x) { *x = 4; }
KERNEL misplaced(int *x) { spread(tiled(*x)); }
KERNEL crowded(int *x) { dynamic_tile[*x] = __builtin_amdgcn_workgroup_size_x(); }
KERNEL prints(long *x) { *x = hostcall_buffer(); }
"""
ACCUMULATORS = AMDGPU + """\
APART int accumulates() { TOUCH("a20", "v_accvgpr_write_b32 a20, 0"); return 1; }
APART void counts() { TOUCH("s70", "s_mov_b32 s70, 0"); }
KERNEL matrix(int *x) { *x = accumulates(); }
KERNEL scalar() { counts(); }
"""
NVIDIA = COMMON + """\
typedef float Wide __attribute__((ext_vector_type(32)));
template <int> APART void hungry(volatile Wide *v) { Wide a = v[0], b = v[1]; v[0] = b, v[1] = a; }
__device__ void (*pointer)(volatile Wide *) = hungry<1>;

KERNEL direct(Wide *v) { hungry<0>(v); }
KERNEL indirect(Wide *v) { pointer(v); }
__attribute__((launch_bounds(1024))) KERNEL wide(int *x) { *x = 2; }
KERNEL roomy(int *x) { *x = 4; }
"""
STACK_FAULTS = {
    "deep": r"stack: has 1200 bytes of stack, but .* 16\d\d .*",
    "unsized": r"stack: has .*1024 bytes .* 16\d\d.*"}


def damaged_link(ours, program, damage):
    """An output, and a command whose link under offload-linkd has that damage."""
    output = ours.new_output()
    link = program.link_command(output)
    output.with_name("damaged").write_bytes(damage(ours.link(program).bytes))
    return output, either(link, ["sh", "-c", '"$@" && cp damaged program', "sh", *link])


def assert_faults(ours, program, damage, expected):
    """`expected` has a pattern for each symbol's one fault, as "kind: the rest of its message"."""
    [image] = report_of(ours, *damaged_link(ours, program, damage), passes=False)["images"]
    found = [(fault["symbol"], f"{fault['kind']}: {fault['message'].partition(' ')[2]}")
             for fault in image["faults"]]
    assert sorted(symbol for symbol, _ in found) == sorted(expected), found
    for symbol, text in found:
        assert re.fullmatch(expected[symbol], text), symbol


# Each has an encoding of its own, and the last three have waves of 32 threads.
@pytest.mark.parametrize("target", ["hip-gfx90a-22", "hip-gfx1030-22", "hip-gfx1100-22",
                                    "hip-gfx1200-22"])
def test_amdgpu_kernel_that_lacks_what_it_uses(build, ours, target):
    is_gfx9 = "gfx9" in target
    descriptors = {
        "direct": {"vgpr_blocks": 4}, "indirect": {"vgpr_blocks": 4}, "deep": {"stack": 1200},
        "unsized": {"stack": 0, "dynamic_stack": 1}, "shared": {"lds": 128},
        "wide": {"vgpr_blocks": 31}, "huge": {"lds": 65540}, "misplaced": {"lds": 400},
        "crowded": {"lds": 32768},
        # These three differ from stock's too, but do no harm.
        "shallow": {"stack": 0, "dynamic_stack": 1}, "raised": {"stack": 2000, "dynamic_stack": 1},
        "roomy": {"vgpr_blocks": 7, "lds": 4096}}
    expected = STACK_FAULTS | {
        "direct": r"registers: has 40 registers, but at least 101 are used by hungry\(\).*",
        "indirect": r"registers: has 40 registers, but at least 61 are used by pointed_to\(\).*",
        "shared": r"shared_memory: has 128 bytes .* at least 384 are used by tiled\(int\).*",
        "wide": r"launch: cannot start with 1024 threads .* 256 registers allow only (512|640)",
        "huge": r"launch: cannot start: it has 65540 bytes of shared memory, and the GPU has 65536",
        "misplaced": r"dynamic_shared_memory: .* byte 400, but .* at byte 384 by spread.*",
        "crowded": r"launch: cannot start with 65536 bytes of dynamic .* room for only 32768",
        "prints": r"hidden_argument: is not passed hidden_hostcall_buffer .* hostcall_buffer\(\).*"}
    if is_gfx9:
        descriptors |= {"matrix": {"vgpr_blocks": 1}, "scalar": {"sgpr_blocks": 7}}
        expected |= {"matrix": r"registers: has \d+ accumulator registers, but at least 21 .*",
                     "scalar": r"registers: has 64 scalar registers, but at least 71 .* counts.*"}

    def damage(data):
        return replaced(with_descriptors(data, descriptors),
                        b"hidden_hostcall_buffer", b"hidden_unheard_of_kind")

    program = build.for_target(target, {"main.cu": ACCUMULATORS if is_gfx9 else AMDGPU})
    assert_faults(ours, program, damage, expected)


def test_kernel_that_does_not_tell_its_callee_where_dynamic_lds_is(build, ours):
    program = build.for_target("hip-gfx90a-22", {"main.cu": ACCUMULATORS})
    assert_faults(ours, program, without_lds_indices,
                  {"misplaced": r"dynamic_shared_memory: does not pass the index .* spread.*"})


def test_nvidia_kernel_that_lacks_what_it_uses(build, ours):
    unknown = 0xffffffff
    amounts = {"direct": {"registers": 24}, "indirect": {"registers": 24}, "deep": {"stack": 1200},
               "unsized": {"stack": unknown}, "shared": {"shared": 128}, "wide": {"registers": 72},
               # These two differ from stock's too, but do no harm.
               "shallow": {"stack": unknown}, "roomy": {"registers": 200}}
    expected = STACK_FAULTS | {
        "direct": r"registers: has 24 registers, but at least \d+ are used by .*hungry<0>.*",
        "indirect": r"registers: has 24 registers, but at least \d+ are used by .*hungry<1>.*",
        "shared": r"shared_memory: has 128 bytes .* the same instructions use 384 under stock",
        "wide": r"launch: cannot start with 1024 threads .* its 72 registers allow only 896"}
    assert_faults(ours, build.for_target("cuda-sm_80-22", {"main.cu": NVIDIA}),
                  lambda data: with_cubin_amounts(data, amounts), expected)


def test_openmp_kernel_that_is_half_converted_to_spmd(build, ours):
    source = """\
#pragma omp declare target
void (*volatile hook)();
#pragma omp end declare target
int main() {
#pragma omp target thread_limit(77)
    {
        hook();
#pragma omp parallel
        hook();
    }
}
"""
    program = build.for_target("openmp-gfx90a-19", {"main.cpp": source})

    def damage(data):
        # The flags for the generic state machine and for nesting, the mode, and the threads.
        [environment] = re.findall(rb"[\x00\x01]{2}\x01\x00" + struct.pack("<II", 1, 77), data)
        return replaced(data, environment, b"\x01\x00\x03" + environment[3:])

    done = compare(ours, *damaged_link(ours, program, damage))
    assert done.returncode == 1
    assert re.search(r"\n  Faults in our image\n    target region in main.* is marked to run on "
                     r"all threads, .*\n", done.stdout)
    assert "\nFailed: 1 fault found.\n" in done.stdout


TABLES = """\
#include "bare.h"
#define STEP(name, value) __attribute__((noinline)) __device__ int name(int x) {{ return value; }}
__device__ int alike(int x) {{ return x + 1; }}
STEP(near, x + {near})
STEP(far, {far})
__device__ int (*table[])(int) = {{alike, near, far}};
extern "C" __global__ void dispatches(int *x) {{ *x = table[*x](*x); }}
extern "C" __global__ void calls_near(int *x) {{ *x = near(*x); }}
extern "C" __global__ void steady(int *x) {{ *x = 1; }}

__device__ int left = 1, right = 2, number = {number}, *chosen = &{chosen};
int main() {{}}
"""
UNDER_STOCK = {"near": 1001, "far": "x + 7", "number": 0, "chosen": "left"}


def link_otherwise(build, ours, target, **changes):
    output = ours.new_output()
    # Otherwise a symbol is named after the file's path.
    recipe = build.recipe(target).compiling_with("-cuid=tables")
    programs = [build(recipe, {"main.cu": TABLES.format(**UNDER_STOCK | values)})
                for values in [{}, changes]]
    return output, either(*(program.link_command(output) for program in programs))


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-22"])
def test_other_initial_values_fail(build, ours, target):
    [image] = report_of(ours, *link_otherwise(build, ours, target, number=0x500, chosen="right"),
                        passes=False)["images"]
    assert sorted((fault["kind"], fault["message"]) for fault in image["faults"]) == [
        ("initial_value", "chosen starts with another pointer at byte 0, where stock's has one "
                          "into left"),
        ("initial_value", "number starts with another value: byte 1 is 0x05, and under stock 0x00")]


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-22"])
def test_functions_in_tables_are_compared_and_the_worst_come_first(build, ours, target):
    output, command = link_otherwise(build, ours, target, near=1003, far="x / (x + 9) % (x - 5)")
    [image] = report_of(ours, output, command)["images"]
    counts = {part["name"]: part["differing_instructions"]
              for part in image["kernels"] + image["functions"]}
    far = counts["far(int)"]
    assert far > 20 and abs(counts.pop("dispatches") - far) <= 1
    assert counts == {"alike(int)": 0, "near(int)": 1, "far(int)": far, "calls_near": 1,
                      "steady": 0}

    text = compare(ours, output, command).stdout
    assert "the same instructions in 1 of 3 kernels, and in 1 of 3 functions in tables\n" in text
    assert re.search(r"\n  Different instructions\n    dispatches, in .*: \d+ instructions\n"
                     r"    calls_near, in its callee near\(int\): 1 instruction\n"
                     r"  Different instructions in functions that tables hold\n"
                     rf"    far\(int\): {far} instructions\n    near\(int\): 1 instruction\n", text)
