"""A program is split only under LLVM options that are known to be right on a part of it."""

import re
import subprocess

import pytest

from harness import toolchain
from support import images
from support.packer import kernel

TWO_KERNELS = kernel("one") + kernel("two")

REAL_PROJECTS = {
    "hipcc": ["-amdgpu-early-inline-all=true", "-amdgpu-function-calls=false"],
    "RCCL": ["--amdgpu-kernarg-preload-count=16"],
    "RCCL's packages": ["-amdgpu-s-branch-bits=15", "-amdgpu-long-branch-factor=2"],
    "Composable Kernel": ["--lsr-drop-solution=1", "-enable-post-misched=0", "--slp-threshold=-32",
                          "-greedy-reverse-local-assignment=1",
                          "-enable-noalias-to-md-conversion=0"],
    "llama.cpp's packages": ["--amdgpu-unroll-threshold-local=600"]}

HIPSTDPAR_VALUE = """\
#include "bare.h"
__device__ int factor = 0x12345678;
__global__ void scale(int *p) { *p *= factor; }
"""

# Stock points the kernel at the host's `counter` through this table.
HIPSTDPAR_TABLE = """\
#include "bare.h"
struct Symbol { const char *name; void **slot; };
struct Table { unsigned long count; Symbol *symbols; Symbol prototype; };
extern "C" { __constant__ __attribute__((used)) Table __hipstdpar_symbol_indirection_table; }
int counter = 5;
__global__ void count(int *p) { *p = counter++; }
"""


def one_module_because(ours):
    return ours.daemon.explanation()["images"][0]["one_module_because"]


@pytest.fixture
def hipstdpar_images(build, ours, stock, tmp_path):
    """Links a source in both ways. Empty headers stand in for rocThrust's."""
    for name in ["thrust", "rocprim"]:
        (tmp_path / name).mkdir()
    (tmp_path / "hipstdpar_lib.hpp").touch()
    recipe = toolchain.bare_hip(22, "gfx90a", new_driver=False).with_flags(
        "-fPIC", "--hipstdpar", *(f"--hipstdpar-{name}={tmp_path}"
                                  for name in ["path", "thrust-path", "prim-path"]))

    def link(source):
        program = build(recipe.compiling_with("-xhip").linking_with("-shared"), {"main.cu": source})
        links = [ours.link(program), stock.link(program)]
        assert "'-amdgpu-enable-hipstdpar'" in one_module_because(ours)
        return [images.only_image(each.output) for each in links]
    return link


def test_variable_keeps_its_value_under_hipstdpar(hipstdpar_images):
    for image in hipstdpar_images(HIPSTDPAR_VALUE):
        assert "78563412" in images.readelf(image, "--hex-dump=.data")


def test_host_variable_is_bound_under_hipstdpar(hipstdpar_images):
    found, expected = hipstdpar_images(HIPSTDPAR_TABLE)
    for image in [found, expected]:
        assert "__hipstdpar_symbol_indirection_table" in images.readelf(image, "--dyn-syms", "-W")
    assert images.amdgpu_instructions(found) == images.amdgpu_instructions(expected)


@pytest.mark.alternating
@pytest.mark.parametrize("word", ["-verify-machineinstrs", "-attributor-assume-closed-world",
                                  "-amdgpu-lower-module-lds-strategy=table"])
def test_unlisted_option_is_cached_as_one_module(ours, stock, pack, llvm, word):
    words = [pack.code("both", TWO_KERNELS), "-mllvm", word]
    assert ours.call_lld(llvm, *words, SPLIT="max").units["compiled"] == 1
    assert one_module_because(ours) == f"the LLVM option '{word}' may need the whole program"
    warm = ours.call_lld(llvm, *words, SPLIT="max")
    assert warm.was_hit
    assert (images.amdgpu_instructions(warm.output)
            == images.amdgpu_instructions(stock.call_lld(llvm, *words).output))


def test_unsafe_option_that_is_turned_off_still_splits(ours, pack, llvm):
    link = ours.call_lld(llvm, pack.code("both", TWO_KERNELS), "-mllvm",
                         "-amdgpu-enable-hipstdpar=false", SPLIT="max")
    assert link.units["compiled"] == 2


def test_what_the_driver_passes_for_its_own_flags_still_splits(build, ours, llvm):
    program = build(build.recipe(f"hip-gfx90a-{llvm}", new_driver=False).with_flags(
        "-foffload-lto=thin", "-ggdb", "-gdwarf-aranges", "-ffunction-sections", "-fdata-sections",
        "-fstack-size-section", "-fenable-matrix", "-fno-emulated-tls", "-fno-global-isel",
        "-fno-slp-vectorize", "-mcode-object-version=5"), "kernels")
    assert ours.link(program, SPLIT="max").units["compiled"] > 1


def test_what_real_projects_pass_still_splits(ours, pack, llvm):
    words = [word for options in REAL_PROJECTS.values() for option in options
             for word in ["-mllvm", option]]
    link = ours.call_lld(llvm, pack.code("both", TWO_KERNELS), *words, SPLIT="max")
    assert link.units["compiled"] == 2


def names_in(path, start, end):
    text = (toolchain.REPO / path).read_text()
    names = re.findall(r'"([^"=]+)[^"]*"', text[text.index(start):].partition(end)[0])
    assert len(names) == len(set(names)) > 10
    return names


def test_every_listed_option_is_in_some_llvm():
    """LLVM names each option that it does not know. Its help leaves some out that it does."""
    unknown = [*names_in("lib/args/llvm_options.c", "right_on_units[]", "Only ROCm's LLVM"),
               *names_in("lib/args/passthrough.c", "llvm_text_options[]", "}"), "unroll-treshold"]
    commands = [[toolchain.llvm_tool(llvm, "ld.lld"), "--error-limit=0"]
                for llvm in [19, 20, 21, 22]]
    for command in [*commands, [toolchain.llvm_tool(23, "clang"), "-cc1"]]:
        words = [word for name in unknown for word in ["-mllvm", f"-{name}=0"]]
        done = subprocess.run([*command, *words], input="", text=True, capture_output=True)
        unknown = re.findall(r"Unknown command line argument '-(.*)=0'", done.stderr)
    assert unknown == ["unroll-treshold"]
