"""`offload-linkd compare`: what it finds, where it looks, and what it refuses to call evidence."""

import os
import shlex

import pytest

from harness import toolchain
from harness.toolchain import Recipe, llvm_tool
from support import images
from support.comparing import compare, either, report_of
from support.tools import write_script

GPU_TARGETS = ["hip-gfx90a-22", "cuda-sm_80-22", "openmp-gfx90a-19", "openmp-sm_80-19"]
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

CUDA_WORDS = """\
#include "bare.h"
#define DEVICE(...) __device__ __VA_ARGS__
#define KERNEL(name, value) extern "C" __global__ void name(int *x) { *x = value; }
"""
OPENMP_WORDS = """\
#define DEVICE(...) _Pragma("omp begin declare target") __VA_ARGS__ \\
    _Pragma("omp end declare target")
#define KERNEL(name, value) extern "C" void name(int *x) { _Pragma("omp target map(x[:1])") \\
    *x = value; }
"""
CALLEES = """\
DEVICE(extern int left;) DEVICE(extern int right;)
DEVICE(int table[{length}];)
DEVICE(__attribute__((noinline)) int scale(int x) {{ return x * {factor}; }})
DEVICE(__attribute__((noinline)) int pick(int x) {{ return {variable} += x; }})
DEVICE(__attribute__((noinline)) int spill(int x) {{
    volatile int stack[{depth}];
    stack[x] = x;
    return stack[x / 2];
}})
"""
# A faulty link is played by linking other parts under offload-linkd than under stock.
PARTS = {
    "main": """\
DEVICE(int left;) DEVICE(int right;)
DEVICE(int scale(int);) DEVICE(int pick(int);) DEVICE(int spill(int);)
DEVICE(__attribute__((noinline)) int outer(int x) { return scale(x) + 1; })
KERNEL(steady, *x + left++ + right++)
KERNEL(scales, outer(*x))
KERNEL(picks, pick(*x))
KERNEL(spills, spill(*x))
int main() {}
""",
    "callees": CALLEES.format(length=4, factor=1001, variable="left", depth=16),
    "other_callees": CALLEES.format(length=8, factor=1003, variable="right", depth=200),
    "lost_kernel": "KERNEL(lost, 1)\n",
    "lost_variable": "DEVICE(int lost_variable = 1;)\n",
    "gained": "DEVICE(int gained_variable = 1;)\nKERNEL(gained, 2)\n",
}
SOUND = ["main", "callees"]


def sources_for(target, texts):
    words, suffix = (OPENMP_WORDS, ".cpp") if target.startswith("openmp") else (CUDA_WORDS, ".cu")
    return {name + suffix: words + text for name, text in texts.items()}


def parts(build, target):
    return build.for_target(target, sources_for(target, PARTS))


def link_of(program, output, names):
    return program.link_command(output, [program.object(name) for name in names])


def by_function(kernels):
    """An OpenMP kernel goes by the name of the function that it is in."""
    return {kernel["name"].removeprefix("target region in ").split(",")[0]: kernel
            for kernel in kernels}


def assert_refused(done, message):
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize("target", [*GPU_TARGETS, "openmp-cpu-22"])
def test_each_kind_of_difference_is_found(build, ours, stock, target):
    program, output = parts(build, target), ours.new_output()
    stock_parts = [*SOUND, "lost_kernel", "lost_variable"]
    command = either(link_of(program, output, stock_parts),
                     link_of(program, output, ["main", "other_callees", "gained"]))
    [image] = report_of(ours, output, command, passes=False)["images"]

    kernels = by_function(image["kernels"])
    assert {name: kernel["in"] for name, kernel in kernels.items()} == {
        "steady": "both", "scales": "both", "picks": "both", "spills": "both", "lost": "stock",
        "gained": "ours"}
    # The other symbols are those that clang makes for each file and kernel.
    assert {symbol["symbol"]: (symbol["change"], symbol["stock_bytes"], symbol["our_bytes"])
            for symbol in image["symbols"] if symbol["symbol"][0] not in "_."} == {
        "lost_variable": ("missing", 4, 0), "gained_variable": ("added", 0, 4),
        "table": ("resized", 16, 32)}
    if target not in GPU_TARGETS:
        assert {kernel["instructions"] for kernel in kernels.values()} == {"not_compared"}
        return

    assert kernels["steady"]["instructions"] == "same"
    for name, callee in [("scales", "_Z5scalei"), ("picks", "_Z4picki")]:
        assert kernels[name]["instructions"] == "different"
        assert kernels[name]["callee"].startswith(callee)
    spills = kernels["spills"]
    assert spills["ours"]["scratch_bytes"] >= 800 > spills["stock"]["scratch_bytes"]
    expected = stock.link(program, inputs=[program.object(name) for name in stock_parts]).output
    for side, path in [("stock", expected), ("ours", output)]:
        needs = images.kernels(images.only_image(path))[spills["symbol"]]
        assert (spills[side]["registers"], spills[side]["scratch_bytes"]) == (
            needs.get("vgpr_count", needs.get("REG")),
            needs.get("private_segment_fixed_size", needs.get("STACK")))


def test_imports_that_differ_are_listed_and_pass(build, ours):
    callers = {name: f'DEVICE(extern "C" int {name}(int);)\n'
                     f"DEVICE(int call(int x) {{ return {name}(x); }})\n"
               for name in ["close", "dup"]}
    main = "DEVICE(int call(int);)\nKERNEL(calls, call(*x))\nint main() {}\n"
    program = build.for_target("openmp-cpu-22", sources_for("openmp", {"main": main, **callers}))
    output = ours.new_output()
    command = either(*(link_of(program, output, ["main", name]) for name in callers))
    [image] = report_of(ours, output, command)["images"]
    assert {symbol["symbol"]: symbol["change"] for symbol in image["symbols"]} == {
        "close": "import_dropped", "dup": "import_added"}


@pytest.mark.parametrize("under_stock, under_ours, lines, verdict", [
    ([*SOUND, "lost_kernel"], SOUND,
     ["CUDA sm_80: the same instructions in 4 of 5 kernels",
      "  Kernels missing from our image", "    lost"], "Failed: 1 kernel missing."),
    ([*SOUND, "lost_variable"], SOUND,
     ["  Symbols missing from our image", "    lost_variable"], "Failed: 1 symbol missing."),
    (SOUND, ["main", "other_callees"],
     ["    scales, in its callee scale(int): 1 instruction",
      "  Different resources (stock -> ours)", "    spills: 64 -> 800 bytes of scratch",
      "  Variables of a different size (stock -> ours)", "    table: 16 -> 32 bytes"],
     "Failed: 1 variable of a different size."),
    (SOUND, [*SOUND, "gained"],
     ["  Kernels only in our image", "    gained", "  Symbols only in our image",
      "    gained_variable"], "Passed: "),
], ids=["kernel", "symbol", "size", "gained"])
def test_only_a_loss_fails_and_the_text_names_it(build, ours, under_stock, under_ours, lines,
                                                 verdict):
    program, output = parts(build, "cuda-sm_80-22"), ours.new_output()
    done = compare(ours, output, either(link_of(program, output, under_stock),
                                        link_of(program, output, under_ours)))
    assert "\n".join(lines) + "\n" in done.stdout
    assert verdict in done.stdout
    assert done.returncode == verdict.startswith("Failed")


def test_kernels_of_one_launcher_are_told_apart(build, ours):
    traits = [f"ATraitThatEveryKernelHasNumber{number}" for number in range(36)]
    header = CUDA_WORDS + "".join(f"struct {trait};\n" for trait in traits) + (
        "template <class...> __global__ void launch() {}\nstruct Kept; struct Lost;\n")
    program = build.for_target("hip-gfx90a-22", {
        f"{name}.cu": f"{header}template __global__ void launch<{', '.join(traits)}, {name}>();\n"
        for name in ["Kept", "Lost"]} | {"main.cu": "int main() {}"})
    output = ours.new_output()
    command = either(link_of(program, output, ["main", "Kept", "Lost"]),
                     link_of(program, output, ["main", "Kept"]))
    line = compare(ours, output, command).stdout.split("missing from our image\n")[1].split("\n")[0]
    assert "launch<" in line and "Lost>" in line and len(line) < 110
    [image] = report_of(ours, output, command, passes=False)["images"]
    assert all(len(kernel["symbol"]) > 1024 and kernel["name"].startswith("void launch<")
               for kernel in image["kernels"])


def test_missing_image_fails(build, ours):
    output = ours.new_output()
    both, one = (build.for_target(target) for target in ["cuda-sm_80+sm_90-22", "cuda-sm_80-22"])
    done = compare(ours, output, either(both.link_command(output), one.link_command(output)))
    assert done.returncode == 1
    assert "CUDA sm_90: missing from our output\n" in done.stdout
    assert "Failed: 1 image missing" in done.stdout


def test_verdicts_on_split_code_agree_with_the_disassembler(build, ours, stock):
    recipe = build.recipe("hip-gfx90a-22").with_flags("-O1")
    program = build(recipe.compiling_with("-fno-rtti", "-mprintf-kind=buffered"), "features-cuda")
    output = ours.new_output()
    [image] = report_of(ours, output, program.link_command(output), SPLIT="max")["images"]

    assert output.read_bytes() == ours.link(program, SPLIT="max").bytes
    expected, actual = images.amdgpu_code(stock.link(program).output), images.amdgpu_code(output)
    verdicts = {kernel["symbol"]: kernel["instructions"] for kernel in image["kernels"]}
    assert verdicts == {name: "same" if actual[name] == expected[name] else "different"
                        for name in images.kernels(images.only_image(output))}
    assert verdicts["_Z13call_directlyPi"] == "same"
    assert image["symbols"] == []


# Each of these AMD processors has its own way to form an address.
@pytest.mark.parametrize("target", ["hip-gfx1030+gfx1200+gfx1250-22", "cuda-sm_80+sm_100-22"])
def test_placement_and_private_copies_are_no_difference(build, ours, target):
    # Being `used`, the function is copied and not cut.
    counter = ("static __device__ int calls;\n"
               "__attribute__((noinline, used)) static __device__ int count(int x) "
               "{ return calls += x; }\n")
    kernels = "".join(f"KERNEL(k{n}, count(*x) + {n})\n" for n in range(3))
    source = CUDA_WORDS + counter + kernels + "int main() {}\n"
    program = build.for_target(target, {"main.cu": source})
    output = ours.new_output()
    found = report_of(ours, output, program.link_command(output), SPLIT="max")["images"]
    assert b"$olkd" in output.read_bytes()
    assert sorted(image["arch"] for image in found) == sorted(target.split("-")[1].split("+"))
    for image in found:
        assert [kernel["instructions"] for kernel in image["kernels"]] == ["same"] * 3
        assert (image["identical"], image["symbols"]) == (False, [])


@pytest.mark.parametrize("target, flags", [
    ("hip-gfx90a-19", ["-Wl,--compress", "-shared"]),
    ("hip-gfx90a-22", ["--offload-compress"]),
    ("hip-gfx90a-22", ["-Wl,--emit-fatbin-only"]),
    ("cuda-sm_80-22", ["-Wl,--emit-fatbin-only"]),
    ("openmp-cpu-19", ["-shared"]),
    ("openmp-cpu-22", ["-r"]),
], ids=lambda value: value if isinstance(value, str) else value[0].lstrip("-"))
def test_images_are_found_in_each_kind_of_output(build, ours, target, flags):
    program = build(build.recipe(target).compiling_with("-fPIC"),
                    sources_for(target, {"main": "KERNEL(one, 1)\nint main() {}\n"}))
    output = ours.new_output()
    [image] = report_of(ours, output, [*program.link_command(output), *flags])["images"]
    assert {name: kernel["in"] for name, kernel in by_function(image["kernels"]).items()} == \
        {"one": "both"}


def test_constants_that_stocks_thin_lto_leaves_behind_are_no_loss(build, ours, stock):
    program = build(build.recipe("openmp-sm_80-19").with_flags("-foffload-lto=thin"),
                    sources_for("openmp", {"main": "KERNEL(one, 1)\nint main() {}\n"}))
    output = ours.new_output()
    report_of(ours, output, program.link_command(output))
    assert ["__omp_rtl_debug_kind" in images.readelf(images.only_image(path), "--symbols")
            for path in [stock.link(program).output, output]] == [True, False]


def test_kernel_without_code_is_not_taken_for_its_neighbour(build, ours):
    text = "KERNEL(empty, (__builtin_unreachable(), 0))\nKERNEL(next, 1)\nint main() {}\n"
    program = build.for_target("hip-gfx90a-22", sources_for("hip", {"main": text}))
    output = ours.new_output()
    [image] = report_of(ours, output, program.link_command(output), SPLIT="max")["images"]
    assert [kernel["instructions"] for kernel in image["kernels"]] == ["not_compared", "same"]


def test_compressed_cubin_is_read(build, ours, toolkit):
    fatbinary = shlex.quote(str(toolchain.cuda_tool("fatbinary")))
    write_script(toolkit.root / "bin/fatbinary", f'exec {fatbinary} --compress-all "$@"')
    program, output = parts(build, "cuda-sm_80-22"), ours.new_output()
    path = f"PATH={toolkit.root / 'bin'}:{os.environ['PATH']}"
    [image] = report_of(ours, output, ["env", path, *link_of(program, output, SOUND),
                                       f"--cuda-path={toolkit.root}"])["images"]
    assert ZSTD_MAGIC in output.read_bytes()
    assert len(image["kernels"]) == 4


@pytest.mark.parametrize("words, name", [([], "a.out"), (["-oa b"], "a b"),
                                         (["--output=\udcff"], "\udcff"), (["@words"], "listed")])
def test_output_is_found_however_the_command_names_it(program, ours, words, name):
    output = ours.new_output().with_name(name)
    output.with_name("words").write_text("--output listed")
    command = ours.daemon.through_shim([*program.link_command(output)[:-2], *words])
    done = compare(ours, output, command, DISABLE="on")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(f"{output}, linked by")
    assert ours.daemon.status()["links"]["miss"] == 1


@pytest.mark.parametrize("names, flags", [(["a"], ["-c"]), (["a", "b"], ["-shared"])])
def test_hip_without_rdc_has_an_image_for_each_source(ours, program, names, flags):
    output = ours.new_output()
    for name in names:
        output.with_name(f"{name}.hip").write_text(f"{CUDA_WORDS}KERNEL({name}, 1)\n")
    report = report_of(ours, output, [
        llvm_tool(22, "clang++"), "--offload-new-driver", "--offload-arch=gfx90a", "-nogpuinc",
        "-nogpulib", "-no-hip-rt", "-fPIC", f"-I{program.directory}", *flags,
        *(f"{name}.hip" for name in names), "-o", output.name])
    assert [[kernel["symbol"] for kernel in image["kernels"]] for image in report["images"]] == \
        [[name] for name in names]


def test_image_that_cannot_be_read_does_not_pass(build, ours):
    program, output = parts(build, "openmp-gfx90a-19"), ours.new_output()
    done = compare(ours, output, either(*([*link_of(program, output, names), "-fopenmp-target-jit"]
                                          for names in [[*SOUND, "lost_kernel"], SOUND])))
    assert done.returncode == 1
    assert "OpenMP gfx90a: not compared: it is LLVM bitcode" in done.stdout
    assert "Failed: 1 image not compared." in done.stdout


def test_stock_is_never_compared_with_itself(program, ours):
    output = ours.new_output()
    link = program.link_command(output)
    for command, message in [
        ([link[0], f"-B{toolchain.llvm_dir(22)}/bin", *link[1:]], "did not run offload-linkd"),
        ([*link, "-Xoffload-linker", "--unique"], "handed this link to the stock tools"),
        (["env", "OFFLOAD_LINKD_DISABLE=on", *link], "the command sets OFFLOAD_LINKD_DISABLE"),
        (["env", "OFFLOAD_LINKD_DISABLE=off", *link], "the stock tools cannot be run"),
        (either(link, [*link, "--ld-path=/bin/true"]), f"our link did not write {output}"),
    ]:
        assert_refused(compare(ours, output, command), message)


def test_images_of_an_earlier_link_are_no_evidence(build, ours, stock):
    program, output = parts(build, "openmp-cpu-22"), ours.new_output()
    linked = stock.link(program, "-r", inputs=[program.object(name) for name in SOUND]).output
    assert_refused(compare(ours, output, program.link_command(output, [linked])),
                   "offload-linkd linked no device code")


def test_failed_link_is_named_and_leaves_only_our_output(program, ours):
    output = ours.new_output()
    link = program.link_command(output)
    assert_refused(compare(ours, output, either(link, ["false"])), "failed under offload-linkd")
    assert not output.exists()
    assert_refused(compare(ours, output, either(["false"], link)), "failed under the stock tools")
    assert output.read_bytes() == ours.link(program).bytes


def test_output_without_readable_device_code_is_refused(build, program, ours):
    output = ours.new_output()
    plain = build(Recipe(22, (), link_flags=("--offload-link",)), {"main.c": "int main() {}\n"})
    link = shlex.join(program.link_command(output))
    for command, message in [
        (plain.link_command(output), f"put no device code in {output}"),
        (["sh", "-c", f"{link} && rm program"], f"cannot read {output}"),
        (["sh", "-c", f"{link} -Wl,--emit-fatbin-only && truncate -s 5000 program"],
         "a HIP bundle is cut short"),
        (["sh", "-c", f"{link} && {link}"], "the command ran 2 links"),
        (["no-such-clang"], "cannot run 'no-such-clang'"),
    ]:
        assert_refused(compare(ours, output, command), message)


def test_mistakes_in_the_command_line_have_status_2(new_linker):
    daemon = new_linker(serve=False).daemon
    for words, message in [(["--json", "--"], "usage: offload-linkd compare"),
                           (["--jsno", "--", "true"], "did you mean '--json'?")]:
        done = daemon.run("compare", *words)
        assert done.returncode == 2 and message in done.stderr
