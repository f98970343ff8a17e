"""`explain` names the kernels that were compiled, and the true cause."""

import os
import re
import signal
import subprocess

import pytest

from harness.program import Program
from harness.toolchain import llvm_dir
from support import images, packer
from support.builder import PROGRAMS
from support.linkers import lld_path, run_link
from support.tools import write_script

CUDA = """\
#include "bare.h"
namespace ns {{
__attribute__((noinline, used)) __device__ int helper(int x) {{ return x * {helper}; }} }}
__global__ void first(int *out) {{ *out = ns::helper(*out); }}
__global__ void second(int *out, float) {{
    __shared__ volatile int tile[{tile}];
    tile[out[0]] = out[1] {operator} out[2];
    *out = tile[out[3]];
}}
{more}
int main() {{}}
"""

OPENMP = """\
#pragma omp declare target
extern "C" int omp_get_team_num();
__attribute__((noinline)) int helper(int x) {{ return x * {helper} + omp_get_team_num(); }}
#pragma omp end declare target
void first(int *out) {{
#pragma omp target map(out[:1])
    *out = helper(*out);
}}
void second(int *out) {{
#pragma omp target teams distribute parallel for map(out[:99])
    for (int i = 0; i < {tile}; i++)
        out[i] = out[i] {operator} i;
}}
{more}
int main() {{}}
"""

THROUGH_POINTERS = """\
#include "bare.h"
extern __shared__ int tile[]; // Dynamic shared memory keeps them together.
__device__ int up(int x) { return tile[x]; }
__device__ int down(int x) { return x - 1; }
__device__ int (*steps[])(int) = {up, down};
__global__ void one(int *out) { *out = steps[*out](1); }
__global__ void two(int *out) { *out = steps[*out](2); }
__global__ void apart(int *out) { *out = 3; }
int main() {}
"""

CALLS_NOTHING = """\
#include "bare.h"
__device__ int absent();
__global__ void call(int *out) { *out = absent(); }
int main() {}
"""

# As in Kokkos: one static kernel launches every functor, amid much that all of them share.
TRAITS = [f"ATraitThatEveryKernelHasNumber{number}" for number in range(36)]
LAUNCHER = "template <class Driver> static __global__ void launch(int *out) { *out = Driver::id; }"
LAUNCHED = {
    "launch.h": f"""\
#include "bare.h"
namespace library::detail {{
{"".join(f"struct {trait}; " for trait in TRAITS)}
template <class...> struct Policy;
template <class Policy, class Functor> struct For {{ static const int id = Functor::id; }};
{LAUNCHER}
template <class Functor> void run() {{
    launch<For<Policy<{", ".join(TRAITS)}>, Functor>><<<1, 1>>>(nullptr);
}}
}}
using library::detail::run;
namespace app {{
template <class T, int n> struct Axpy {{ static const int id = n * sizeof(T); }};
struct Fill {{ static const int id = 1; }};
struct Scan {{ static const int id = 2; }};
}}
using namespace app;
""",
    "main.cu": '#include "launch.h"\nint main() {\n'
               "run<Axpy<float, 4>>(); run<Axpy<float, 8>>(); run<Axpy<double, 4>>(); }",
    "other.cu": '#include "launch.h"\n'
                "void other() { run<Axpy<float, 4>>(); run<Fill>(); run<Scan>(); }"}


class Project:
    """One program, linked again and again to one output."""

    def __init__(self, build, ours, directory, target):
        self.daemon, self.output = ours.daemon, ours.new_output()
        self.is_openmp = target.startswith("openmp")
        self.parts = {"helper": 3, "tile": 16, "operator": "+", "more": ""}
        self.program = Program(directory, build.recipe(target), self.sources())

    def sources(self, above=""):
        if self.is_openmp:
            return {"main.cpp": above + OPENMP.format(**self.parts)}
        return {"bare.h": (PROGRAMS / "bare.h").read_text(), "main.cu": CUDA.format(**self.parts)}

    def link(self, *flags, split="max", above="", **parts):
        """Returns the cause for each kernel that was compiled."""
        self.parts |= parts
        self.program.update(self.sources(above))
        run_link(self.daemon.through_shim([*self.program.link_command(self.output), *flags]),
                 self.output, self.daemon.environment(SPLIT=split))
        [self.image] = self.daemon.explanation()["images"]
        return {re.search("first|second|third", kernel["name"])[0]: kernel["cause"]
                for unit in self.image["units"] for kernel in unit["kernels"] if kernel["cause"]}


@pytest.fixture
def new_project(build, ours, tmp_path):
    return lambda target: Project(build, ours, tmp_path / "sources", target)


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-19", "openmp-gfx90a-19"])
def test_each_change_has_its_cause(new_project, ours, target):
    project = new_project(target)
    assert project.link() == {"first": "first_seen", "second": "first_seen"}
    assert project.link(operator="-", above="// new lines\n" * 99) == {"second": "code"}
    assert ("target region in second(int*), line 109" if project.is_openmp
            else "second(int*, float)") in ours.daemon.command("explain")
    assert project.link(helper=5) == {"first": "callee"}
    assert re.search(r"a callee changed\n.*first.*, through (ns::)?helper\(int\)\n",
                     ours.daemon.command("explain"))
    assert project.link() == {}
    ours.daemon.command("cache", "clear")
    assert set(project.link().values()) == {"evicted"}
    assert set(project.link("-O1").values()) == {"option"}


def test_cause_is_told_from_the_last_link_even_if_it_was_a_hit(new_project, ours):
    project = new_project("hip-gfx90a-22")
    project.link(split="off")
    project.link(split="off", helper=5)
    assert project.link(split="off", helper=3) == {}
    assert project.link(split="off", operator="-") == {"first": "neighbour", "second": "code"}
    assert (project.image["triple"], project.image["arch"]) == ("amdgcn-amd-amdhsa", "gfx90a")
    project.link("-O1", split="off")
    assert project.link(split="off") == {}
    ours.daemon.command("cache", "clear")
    assert set(project.link(split="off").values()) == {"evicted"}


def test_new_kernel_neighbour_and_toolchain_are_told_apart(new_project, toolkit):
    project = new_project("cuda-sm_80-22")
    project.link()
    assert project.link(more="__global__ void third() {}") == {"third": "first_seen"}
    project.link(split="off")
    assert project.link(split="off", operator="*") == {
        "first": "neighbour", "second": "code", "third": "neighbour"}
    assert "one module because SPLIT is off" in project.daemon.command("explain")
    assert set(project.link(f"-Wl,--cuda-path={toolkit.root}",
                            split="off").values()) == {"toolchain"}


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-22"])
def test_changed_resources_are_those_of_the_image_even_on_a_hit(new_project, target):
    def measured():
        [needs] = [needs
                   for name, needs in images.kernels(images.only_image(project.output)).items()
                   if "second" in name]
        return sorted(needs.values())

    project = new_project(target)
    project.link()
    small = measured()
    project.link(tile=64, operator="+ ({ volatile int own[50]; own[out[4]] = 1; own[out[5]]; }) *")
    [change] = project.image["resource_changes"]
    assert change["after"]["shared_bytes"] == 256 and change["after"]["scratch_bytes"] >= 200
    for side, amounts in [("before", small), ("after", measured())]:
        assert set(change[side].values()) - {0} <= set(amounts)

    assert project.link(tile=16, operator="+") == {}
    assert re.search(r"second\(int\*, float\): .*256 -> 64 bytes of shared memory",
                     project.daemon.command("explain"))


def test_kernels_that_must_stay_together_and_the_slowest_units_are_shown(build, ours):
    ours.link(build.for_target("hip-gfx90a-19", {"main.cu": THROUGH_POINTERS}), SPLIT="max")
    text = ours.daemon.command("explain")
    assert re.search(r"Kept together: they use function pointers.*\n(    \w+\(int.*\n){2}", text)
    assert re.search(r"Slowest units\n +[\d.]+ m?s  \w", text)


def test_kernels_that_stay_together_are_still_listed_after_an_unchanged_link(build, ours, llvm):
    def explained():
        [image] = ours.daemon.explanation()["images"]
        text = ours.daemon.command("explain", "--all")
        [group] = image["kept_together"]
        assert all(f": {cause}" in text for cause in image["tie_causes"].values())
        return (re.search(r"  Kept together.*\n(    .*\n)+", text)[0], group["ties"],
                [(kernel["name"], kernel["object"]) for kernel in group["kernels"]])

    # The old driver's links have a shortcut for each image, and inputs named after their sources.
    program = build.for_target(f"hip-gfx90a-{llvm}", {"main.cu": THROUGH_POINTERS},
                               new_driver=llvm == 22)
    ours.link(program, SPLIT="max")
    planned = explained()
    source = "main.o" if llvm == 22 else "main.cu"
    assert planned[0].endswith(f"    one(int*) [{source}]\n    two(int*) [{source}]\n")
    for _ in range(2):
        assert ours.link(program, SPLIT="max").was_hit
        assert explained() == planned
    assert ours.daemon.explanation()["images"][0]["units"] == []


@pytest.mark.parametrize("target", ["hip-gfx90a-22", "cuda-sm_80-22"])
def test_kernels_of_one_launcher_are_told_apart(build, ours, target):
    program = build(build.recipe(target).compiling_with("-gline-tables-only"), LAUNCHED)
    ours.link(program)
    [image] = ours.daemon.explanation()["images"]
    kernels = [kernel for unit in image["units"] for kernel in unit["kernels"]]
    assert min(len(kernel["symbol"]) for kernel in kernels) > 1024
    assert all("intern" in kernel["symbol"] for kernel in kernels)
    assert all(kernel["name"].startswith("void library::detail::launch<") for kernel in kernels)
    line = LAUNCHED["launch.h"].splitlines().index(LAUNCHER) + 1
    assert {(kernel["object"], os.path.basename(kernel["file"]), kernel["line"])
            for kernel in kernels} == {(str(path), "launch.h", line) for path in program.objects}

    text = ours.daemon.command("explain", "--all")
    lines = re.search(r"first seen\n((    .*\n)+)", text)[1].splitlines()
    assert len(set(lines)) == len(kernels) == 6, text
    assert max(map(len, lines)) < 150
    for functor, file in [("app::Axpy<float, 4>", "main"), ("app::Axpy<float, 8>", "main"),
                          ("app::Axpy<double, 4>", "main"), ("app::Axpy<float, 4>", "other"),
                          ("app::Fill", "other"), ("app::Scan", "other")]:
        [_] = [each for each in lines
               if functor in each and each.endswith(f" [{file}.o, launch.h:{line}]")]


def test_openmp_kernel_has_its_line_without_debug_information(new_project, ours):
    project = new_project("openmp-gfx90a-19")
    project.link()
    assert {(os.path.basename(kernel["object"]), kernel["file"], kernel["line"])
            for unit in project.image["units"] for kernel in unit["kernels"]} == {
                ("main.o", None, 6), ("main.o", None, 10)}
    assert "target region in first(int*), line 6 [main.o]\n" in ours.daemon.command("explain")


@pytest.mark.parametrize("new_driver", [False, True], ids=["lld", "wrapper"])
def test_delegated_link_that_fails_is_shown_as_failed(build, ours, new_driver):
    program = build.for_target("hip-gfx90a-22", {"main.cu": CALLS_NOTHING}, new_driver=new_driver)
    link = ours.link(program, "-Xoffload-linker", "--print-gc-sections", delegated=1, check=False)
    assert link.returncode == 1 and "absent()" in link.stderr
    assert (link.links["total"], link.links["delegated_failed"]) == (1, 1)
    assert "1 delegated (1 of them failed)" in ours.daemon.command("status")
    record = ours.daemon.explanation()
    assert (record["result"], record["delegated_for"]) == (
        "failed", "unsupported option --print-gc-sections")
    assert re.search(r"--print-gc-sections.\nIt failed after .*: the stock .* with status 1\n",
                     ours.daemon.command("explain"))


@pytest.mark.parametrize("llvm", [22])
@pytest.mark.parametrize("ending, returncode, error", [
    ("exit 0", 0, None), ("exit 7", 7, "exited with status 7"),
    ("kill -TERM $$", -signal.SIGTERM, "was killed: Terminated")], ids=["0", "7", "signal"])
def test_delegated_link_ends_as_the_stock_tool_does(ours, llvm, pack, tmp_path, ending, returncode,
                                                    error):
    write_script(tmp_path / "llvm/bin/clang-linker-wrapper", ending)
    # The toolchain must be one that has a worker, or only the wrapping would be delegated.
    (tmp_path / "llvm/lib").symlink_to(llvm_dir(llvm) / "lib")
    link = ours.call(llvm, pack("one", packer.kernel("one")), "-mllvm", "-info-output-file=log",
                     delegated=1, check=False, LLVM_DIR=str(tmp_path / "llvm"))
    assert (link.returncode, link.links["delegated_failed"]) == (returncode, bool(error))
    assert ours.daemon.explanation()["error"] == (
        error and f"the stock clang-linker-wrapper {error}")


@pytest.mark.parametrize("llvm", [22])
def test_stock_tool_ends_with_the_shim_that_waits_for_it(ours, llvm, pack, tmp_path):
    write_script(tmp_path / "llvm/bin/clang-linker-wrapper", "echo $PPID; exec sleep 1000")
    (tmp_path / "llvm/lib").symlink_to(llvm_dir(llvm) / "lib")
    command = [ours.daemon.shim_dir / "clang-linker-wrapper", lld_path(llvm),
               "-o", ours.new_output(), pack("one", packer.kernel("one")),
               "-mllvm", "-info-output-file=log"]
    env = ours.daemon.environment(LLVM_DIR=str(tmp_path / "llvm"))
    shim = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
    assert int(shim.stdout.readline()) == shim.pid
    shim.kill()
    # The pipe stays open for as long as the tool lives.
    assert shim.communicate(timeout=120)[0] == b""


@pytest.mark.parametrize("llvm", [22])
def test_wrapper_that_we_cannot_replace_is_shown_to_fail(ours, llvm, pack, tmp_path):
    write_script(tmp_path / "llvm/bin/clang-linker-wrapper", "exit 1")
    link = ours.call(llvm, pack("one", packer.kernel("one")), check=False,
                     LLVM_DIR=str(tmp_path / "llvm"))
    assert (link.returncode, link.links["failed"]) == (1, 1)
    assert ours.daemon.explanation()["error"] == "the stock clang-linker-wrapper failed"


def test_slow_host_linker_is_blamed(ours, program, tmp_path):
    ours.link(program)
    slow = write_script(tmp_path / "ld.slow", 'sleep 2; exec ld "$@"')
    ours.link(program, f"--ld-path={slow}")
    assert "ld.slow, took most of the time. Try -fuse-ld=lld." in ours.daemon.command("explain")


def test_each_output_keeps_its_record_after_the_daemon_stops(ours, program, tmp_path):
    assert "no link" in ours.daemon.run("explain").stderr
    linked = ours.link(program).output
    delegated = ours.link(program, "-Xoffload-linker", "--print-gc-sections", delegated=1).output
    odd = tmp_path / os.fsdecode(b"caf\xe9 \x1b[31m\n")
    failed = ours.link(program, inputs=program.objects[:1], check=False)
    record = ours.daemon.explanation()
    assert (record["result"], record["host_linker"], record["delegated_for"]) == (
        "failed", None, None)
    assert f"error: {record['error']}\n" in failed.stderr
    assert record["error"] in ours.daemon.command("explain")
    ours.link(program, "-o", odd)
    ours.daemon.stop()

    assert "first seen" in ours.daemon.command("explain", os.path.relpath(linked))
    assert "unsupported option --print-gc-sections" in ours.daemon.command(
        "explain", str(delegated))
    assert r"\x1b[31m\x0a, at" in ours.daemon.run("explain", odd).stdout
    assert "caf\\xe9" in ours.daemon.explanation()["output"]
    assert ours.daemon.run("explain", "absent").returncode == 1
