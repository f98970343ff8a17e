"""What the planner does not understand keeps a program whole, and `explain` says why."""

import re
import subprocess

import pytest

from harness import toolchain
from support import images
from support.packer import GFX90A
from support.tools import write_script

pytestmark = pytest.mark.alternating

REPORTS = """\
#include <stdio.h>
#pragma omp begin declare target
{code}
#pragma omp end declare target
int main(void) {{
    int result;
#pragma omp target map(from : result)
    result = digits();
    printf("host %d device %d", digits(), result);
}}
"""
TABLE = {"main.c": REPORTS.format(code="""\
#define ROW(name, value) __attribute__((used, section("rows"))) int name = value;
ROW(zeta, 1) ROW(alpha, 2) ROW(mid, 3) ROW(beta, 4)
extern int __start_rows[], __stop_rows[];
int digits(void) {
    int all = 0;
    for (int *row = __start_rows; row < __stop_rows; row++)
        all = all * 10 + *row;
    return all;
}"""), "more.c": """\
#pragma omp begin declare target
__attribute__((used, section("rows"))) int aaa = 5;
#pragma omp end declare target
"""}
INIT_ARRAY = {"main.c": REPORTS.format(code="""\
int trace;
#define AT_START(name, digit) \\
    static void name##_function(void) { trace = trace * 10 + digit; } \\
    __attribute__((used, section(".init_array"))) static void (*name)(void) = name##_function;
AT_START(z, 1) AT_START(y, 2) AT_START(x, 3)
int digits(void) { return trace; }""")}
# Each copy of the function would add a row.
MARKS = {"main.c": """\
#include <stdio.h>
#pragma omp begin declare target
__attribute__((noinline)) static int next(int x) {
    __asm__ volatile(".pushsection marks,\\"aw\\"\\n.long 1\\n.popsection");
    return x + 1;
}
extern int __start_marks[], __stop_marks[];
#pragma omp end declare target
int main(void) {
    int result = 0;
#pragma omp target map(result)
    result = next(result);
#pragma omp target map(result)
    result = next(result) + 100 * (int)(__stop_marks - __start_marks);
    printf("%d", result);
}
"""}

INLINE = "inline int parity(int x) { return x & 1 ? 1 : 2; }\n"
PROFILED = {"main.cpp": f"""\
#pragma omp begin declare target
extern "C" int __llvm_profile_write_file();
extern "C" void __llvm_profile_set_filename(const char *);
{INLINE}int twice(int x);
static int sum(int x) {{
    int all = 0;
    for (int i = 0; i < x; i++)
        all += parity(i);
    return all;
}}
#pragma omp end declare target
int main() {{
    int x = 5;
#pragma omp target map(x)
    x = sum(x) + twice(x);
#pragma omp target map(x)
    x = sum(x) + parity(x);
#pragma omp target
    {{
        __llvm_profile_set_filename("device.profraw");
        __llvm_profile_write_file();
    }}
}}
""", "other.cpp": f"""\
#pragma omp begin declare target
{INLINE}int twice(int x) {{ return parity(x) + parity(x + 1); }}
#pragma omp end declare target
"""}

KERNELS = """\
target triple = "amdgcn-amd-amdhsa"
@state = protected addrspace(1) global i32 0
define protected amdgpu_kernel void @one() {{
  store i32 1, ptr addrspace(1) @state
  ret void
}}
define protected amdgpu_kernel void @two() {{
  store i32 2, ptr addrspace(1) @state
  ret void
}}
{more}
"""
USED = ('@llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @member to '
        'ptr)], section "llvm.metadata"')
NEVER_SEEN = {
    "the unknown metadata 'vendor.layout'": "!vendor.layout = !{!0}\n!0 = !{i32 1}",
    "the unknown global 'llvm.vendor.table'":
        "@llvm.vendor.table = internal addrspace(1) global i32 0",
    "the named section '.vendor'": 'define hidden void @f() section ".vendor" { ret void }',
    "the named section 'pragma'":
        '@v = protected addrspace(1) global i32 1 "data-section"="pragma"',
    "'member', which is kept or dropped with a comdat":
        "$key = comdat any\n@key = linkonce_odr addrspace(1) global i32 0, comdat\n"
        f"@member = internal addrspace(1) global i32 0, comdat($key)\n{USED}",
    "'key' in a comdat of an unusual kind":
        "$key = comdat nodeduplicate\n@key = weak addrspace(1) global i32 0, comdat",
    "'start', which runs or is dropped with a comdat":
        "$start = comdat any\ndefine linkonce_odr hidden void @start() comdat { ret void }\n"
        "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] "
        "[{ i32, ptr, ptr } { i32 1, ptr @start, ptr @start }]",
    "metadata that ties 'v' to another symbol":
        "@v = protected addrspace(1) global i32 0, !vendor !0\n!0 = !{ptr addrspace(1) @state}",
    "a module flag that refers to symbols":
        '!llvm.module.flags = !{!0}\n!0 = !{i32 5, !"vendor", !1}\n!1 = !{ptr @one}',
    "instrumentation": "define hidden void @f() sanitize_thread { ret void }",
}


def one_module_because(ours):
    [image] = ours.daemon.explanation()["images"]
    return image["one_module_because"]


@pytest.mark.parametrize("sources, expected, reason", [
    (TABLE, "host 12345 device 12345", "the named section 'rows'"),
    (INIT_ARRAY, "host 123 device 123", "the named section '.init_array'"),
    (MARKS, "102", "assembly with the directive .pushsection"),
], ids=["table", "init_array", "assembly"])
def test_section_has_stocks_members_in_order(build, ours, stock, llvm, sources, expected, reason):
    program = build.for_target(f"openmp-cpu-{llvm}", sources)
    assert ours.link(program, SPLIT="max").run() == stock.link(program).run() == expected
    assert one_module_because(ours).endswith(f"main.o has {reason}")


def test_table_keeps_the_hidden_rows_that_nothing_names(build, ours, stock):
    sources = {name: text.replace("used, ", 'visibility("hidden"), ')
               for name, text in TABLE.items()}
    program = build.for_target("openmp-cpu-22", sources)
    assert ours.link(program).run() == stock.link(program).run() == "host 12345 device 12345"


def test_profile_counts_an_inline_function_once(build, ours, stock):
    recipe = build.recipe("openmp-cpu-22")
    program = build(recipe.compiling_with("-fprofile-instr-generate", "-fcoverage-mapping"),
                    PROFILED)
    runtime = toolchain.require(
        toolchain.llvm_dir(22) / "lib/clang/22/lib/linux/libclang_rt.profile-x86_64.a")

    def calls(link):
        subprocess.run([link.output], cwd=link.output.parent, check=True)
        counts = subprocess.check_output(
            [toolchain.llvm_tool(22, "llvm-profdata"), "show", "--function=parity",
             link.output.with_name("device.profraw")], text=True)
        return re.findall(r"Function count: (\d+)", counts)

    words = [runtime, "-Xoffload-linker", runtime]
    assert calls(ours.link(program, *words, SPLIT="max")) == calls(stock.link(program, *words)) \
        == ["19"]
    assert "main.o has instrumentation" in one_module_because(ours)


def test_profile_symbols_are_in_stocks_order(ours, stock, pack):
    """The offload runtime pairs counters with their records by the order of the symbols."""
    source = "int late(int);\n" + "".join(
        f"KERNEL void {name}(int *out) {{ if (*out) *out = late(*out); }}\n"
        for name in ["zeta", "alpha", "mid"]) + "int late(int x) { return x > 3 ? 1 : x; }\n"
    carrier = pack("profiled", source + "int __llvm_profile_runtime;\n",
                   flags=["-Xclang", "-fprofile-instrument=clang"])

    def order(link):
        listing = images.readelf(images.only_image(link.output), "--symbols")
        names = re.findall(r"__prof[cd]_\w+", listing.partition("'.symtab'")[2])
        assert len(names) == 8
        return names

    assert order(ours.call(pack.llvm, carrier, SPLIT="max")) == \
        order(stock.call(pack.llvm, carrier))
    assert "has instrumentation" in one_module_because(ours)


def carrier_of_ir(pack, more):
    return pack("ir", KERNELS.format(more=more), GFX90A, "hip", flags=["-xir", "-w", "-O0"])


@pytest.mark.parametrize("reason", NEVER_SEEN)
def test_what_is_not_understood_is_not_cut(ours, pack, reason):
    link = ours.call(pack.llvm, carrier_of_ir(pack, NEVER_SEEN[reason]), SPLIT="max")
    assert link.units["compiled"] == 1
    assert f"ir.o has {reason}" in one_module_because(ours)


def test_unknown_pass_is_given_the_whole_program(ours, pack):
    carrier = carrier_of_ir(pack, "")
    assert ours.call(pack.llvm, carrier, "--offload-opt=-passes=lto<O1>",
                     SPLIT="max").units["compiled"] == 2
    ours.call(pack.llvm, carrier, "--offload-opt=-passes=lto<O1>,mergefunc", SPLIT="max")
    assert one_module_because(ours) == "the pass 'mergefunc' may need the whole program"


@pytest.mark.parametrize("failure, retries", [("exit 1", 1), ("kill -KILL $$", 0)],
                         ids=["refused", "killed"])
def test_cpu_units_are_retried_only_if_the_linker_refuses_them(build, ours, tmp_path, failure,
                                                               retries):
    linker = write_script(tmp_path / "ld.once", f"""\
mkdir "$0.ran" 2>/dev/null && {failure}
exec {toolchain.llvm_tool(22, "ld.lld")} "$@\"""")
    link = ours.link(build.for_target("openmp-cpu-22"), f"--ld-path={linker}", check=False)
    assert (link.returncode, link.links["retried_unsplit"]) == (1 - retries, retries)
    if retries:
        assert one_module_because(ours) == "its units did not link"
    else:
        assert "was killed" in link.stderr
