"""Relocatable objects and shared libraries, which carry images of their own."""

import pytest

from harness import toolchain
from support import images
from support.linkers import lld_path
from support.packer import ANSWER, LOADER_OUTPUT, X86_64

pytestmark = pytest.mark.alternating

PART = """\
#pragma omp begin declare target
static int NAME_state = 1;
#pragma omp end declare target
int NAME(void) {
    int value;
    NAME_state = 0;
#pragma omp target map(from : value)
    value = NAME_state * VALUE;
    return value;
}
"""
MAIN = """\
#include <stdio.h>
int first(void), second(void);
int main(void) {
    int value = 0;
#pragma omp target map(from : value)
    value = 3;
    printf("%d %d %d\\n", first(), second(), value);
}
"""
PARTS = {"first.c": PART.replace("NAME", "first").replace("VALUE", "1"),
         "second.c": PART.replace("NAME", "second").replace("VALUE", "2"), "main.c": MAIN}
PARTS_OUTPUT = "1 2 3\n"


@pytest.fixture
def parts(build, llvm):
    return build(build.recipe(f"openmp-cpu-{llvm}").compiling_with("-fPIC"), PARTS)


def relocatable(linker, llvm, *words):
    return linker.call_exactly(llvm, f"--host-triple={toolchain.CPU}", lld_path(llvm), "-o",
                               "program", *words).output


@pytest.mark.parametrize("option", ["-r", "--relocatable"])
def test_relocatable_output_linked_again_has_its_image_once(build, ours, llvm, pack, option):
    once = relocatable(ours, llvm, option, pack("answer", ANSWER, X86_64))
    twice = relocatable(ours, llvm, option, once)
    loader = build.loader(llvm)
    for part in once, twice:
        link = ours.link(loader, inputs=[*loader.objects, part])
        assert len(images.containers(link.bytes)) == 1
        assert link.run() == LOADER_OUTPUT


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_two_relocatable_outputs_link_together_and_survive_gc_sections(ours, parts, linker):
    flags = [f"-fuse-ld={linker}"]
    merged = [ours.link(parts, *flags, "-r", inputs=[parts.object(name)]).output
              for name in ["first.c", "second.c"]]
    link = ours.link(parts, *flags, "-Wl,--gc-sections", inputs=[parts.object("main.c"), *merged])
    assert link.run() == PARTS_OUTPUT
    assert len(images.containers(link.bytes)) == len(PARTS)


@pytest.mark.parametrize("language", ["hip-gfx90a", "cuda-sm_80"])
def test_relocatable_gpu_object_registers_as_a_direct_link_does(build, ours, llvm, language):
    program = build.for_target(f"{language}-{llvm}")
    merged = relocatable(ours, llvm, "-r", *program.objects)
    link = ours.link(program, "-no-pie", "-Wl,--gc-sections", inputs=[merged])
    assert link.registration_calls() == ours.link(program, "-no-pie").registration_calls()


def test_relocatable_output_needs_no_wrapper_as_under_stock(build, ours, stock, llvm):
    program = build.for_target(f"hip-gfx90a-{llvm}")
    plain = build(toolchain.Recipe(llvm, ()), "recording-runtime")
    ours_calls, stock_calls = (
        stock.link(plain, "-no-pie", inputs=[
            *plain.objects, relocatable(linker, llvm, "-r", *program.objects)]).registration_calls()
        for linker in (ours, stock))
    assert ours_calls == stock_calls
    assert "_Z5countPi" in "".join(ours_calls)


def test_driver_makes_a_relocatable_object_as_under_stock(ours, stock, parts):
    inputs = [parts.object("first.c"), parts.object("second.c")]
    for linker in ours, stock:
        merged = linker.link(parts, "-r", inputs=inputs).output
        assert "REL (Relocatable file)" in images.readelf(merged, "--file-header")
        assert ours.link(parts, inputs=[parts.object("main.c"), merged]).run() == PARTS_OUTPUT


def test_shared_libraries_keep_their_own_images_as_under_stock(ours, stock, parts):
    for linker in ours, stock:
        libraries = [linker.link(parts, "-shared", inputs=[parts.object(name)]).output
                     for name in ["first.c", "second.c"]]
        link = linker.link(parts, inputs=[parts.object("main.c"), *libraries])
        assert len(images.containers(link.bytes)) == 1
        assert link.run() == PARTS_OUTPUT
