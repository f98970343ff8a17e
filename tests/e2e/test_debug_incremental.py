"""With debug information too, a link compiles only what changed. Its image then says what a compile
with the real paths, lines and names would."""

import re

import pytest

from harness import dwarf
from harness.daemon import Daemon
from harness.program import Program
from support import images
from support.history import Checkout, History
from support.libraries import archive
from support.linkers import Ours
from support.names import defined_names
from support.sample_program import Kernel

BUILDS = ["hip-gfx90a-22 -g", "hip-gfx90a-19 -gdwarf-4", "hip-gfx90a-22 -gline-tables-only",
          "openmp-gfx90a-19 -g", "openmp-sm_80-19 -g", "openmp-cpu-22 -g", "cuda-sm_80-22 -g -O0",
          "cuda-sm_80-22 -g"]


def recipe_of(build, name):
    target, *flags = name.split()
    return build.recipe(target).with_flags(*flags)


def small_checkout(directory, recipe):
    return Checkout(directory, recipe, parts="b", is_small=True)


@pytest.fixture(scope="module", params=BUILDS)
def shared_history(request, build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("debug")
    checkout = small_checkout(directory / "sources", recipe_of(build, request.param))
    with Daemon(SPLIT="max") as daemon:
        yield History(request.param, Ours(daemon.start(), directory), checkout)


@pytest.fixture
def history(shared_history):
    shared_history.undo_edits()
    return shared_history


def assert_has_real_values(linker, program, link):
    real = linker.link(program, EXTRA_COMPILE_OPTIONS=dwarf.REAL_VALUES)
    image, expected = images.only_image(link.output), images.only_image(real.output)
    assert any("sample.h" in row for row in dwarf.rows(image))
    assert not list(dwarf.differences(image, expected))


def test_edit_that_adds_lines_compiles_one_unit(history):
    history.sample.parts["b"]["local_1"].steps += 2
    history.checkout.build().move_to_new_inode(history.sample.file("b"))
    assert history.compiled() == 1


def test_header_comment_and_another_checkout_compile_nothing(history, tmp_path):
    history.sample.header_comment_lines = 300
    assert history.compiled() == 0

    other = Checkout(tmp_path / "a second checkout", history.checkout.recipe)
    other.sample = history.sample.copy()
    # With real values, ptxas loses a row where two files' lines have the same number.
    other.sample.comment_lines = 100
    link = history.linker.link(other.build())
    assert link.units["compiled"] == 0
    assert bytes(history.checkout.directory) not in images.only_image(link.output).read_bytes()
    assert_has_real_values(history.linker, other.program, link)


@pytest.mark.parametrize("name", ["hip-gfx90a-22 -g", "cuda-sm_80-22 -g", "openmp-cpu-19 -g"])
def test_another_program_over_a_library_compiles_only_its_own_units(build, ours, tmp_path, name):
    checkout = small_checkout(tmp_path / "sources", recipe_of(build, name))
    library = archive(tmp_path / "libsample.a",
                      [path for path in checkout.build().objects if path.stem != "main"])

    def link_program(part):
        own = small_checkout(tmp_path / "sources" / part, checkout.recipe)
        own.sample.parts = {part: {f"{part}_own": Kernel("fold<3>", ord(part), 3)}}
        own_sources = {name: text for name, text in own.sample.sources().items()
                       if name in map(own.sample.file, ["main", part])}
        program = Program(own.directory, own.recipe.compiling_with(f"-I{checkout.directory}"),
                          own_sources)
        return ours.link(program, inputs=[*program.objects, library], SPLIT="max").units["compiled"]

    # The library's kernels call each program's copy of the template, and not their own.
    assert link_program("x") > 2
    assert link_program("y") == 1


@pytest.mark.parametrize("name", ["hip-gfx90a-22 -g", "cuda-sm_80-19 -g -O0"])
def test_debug_sections_are_small_valid_and_the_same_from_a_cold_cache(
        build, ours, new_linker, stock, tmp_path, name):
    checkout = Checkout(tmp_path / "sources", recipe_of(build, name), parts="b")
    ours.link(checkout.build())
    checkout.sample.header_comment_lines = 1
    link, program = ours.link(checkout.build()), checkout.program
    image, expected = (images.only_image(each.output) for each in [link, stock.link(program)])
    assert link.bytes == new_linker().link(program).bytes
    assert defined_names(image) == defined_names(expected)
    assert not dwarf.errors(image).keys() - dwarf.errors(expected).keys()
    size, stocks = (sum(dwarf.section_sizes(each).values()) for each in [image, expected])
    # At -O0 units have copies of small functions, and ptxas describes each frame at length.
    assert 0 < size <= (1.5 if "-O0" in name else 1.3) * stocks


@pytest.mark.parametrize("name", ["cuda-sm_80-22", "cuda-sm_100-22 -g"])
def test_ptx_text_that_ptxas_keeps_has_real_names(build, ours, tmp_path, name):
    for folder in ["first", "second"]:
        program = small_checkout(tmp_path / folder, recipe_of(build, name)).build()
        link = ours.link(program, EXTRA_COMPILE_OPTIONS="-Xcuda-ptxas -lineinfo")
    assert link.units["compiled"] == 0
    image = images.only_image(link.output)
    assert re.search(rb"\.entry _ZL5localPi__intern__[0-9a-f]+\(", image.read_bytes())
    real = ours.link(program, EXTRA_COMPILE_OPTIONS=f"-Xcuda-ptxas -lineinfo {dwarf.REAL_VALUES}")
    assert not list(dwarf.differences(image, images.only_image(real.output)))
