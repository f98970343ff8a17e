"""Options that come from the environment."""

import shlex

import pytest

from support import images
from support.packer import ANSWER, ASK, NEVER_INLINE, SCALE, SCALE_CALLER, SM_80, VALUE, kernel

pytestmark = pytest.mark.alternating


@pytest.fixture
def scaling(pack):
    return [pack("caller", SCALE_CALLER), pack("scale", SCALE)]


@pytest.mark.parametrize("variable, value", [
    ("EXTRA_COMPILE_OPTIONS", "-O0"),
    ("EXTRA_COMPILE_OPTIONS", f"-mllvm {NEVER_INLINE}"),
    ("EXTRA_LINK_OPTIONS", "--opt-level=O0"),
    ("EXTRA_BUILD_OPTIONS", "-O0"),
    ("EXTRA_BUILD_OPTIONS", "--opt-level=O0")])
def test_extra_options_win_and_are_read_for_each_link(ours, llvm, scaling, variable, value):
    words = [*scaling, "--opt-level=O3" if llvm == 19 else "--device-compiler=-O3"]
    assert not images.amdgpu_makes_calls(ours.call(llvm, *words).output)
    miss, hit = (ours.call(llvm, *words, **{variable: value}) for _ in range(2))
    assert images.amdgpu_makes_calls(miss.output)
    assert not miss.was_hit and hit.was_hit


@pytest.mark.parametrize("variable, option", [("EXTRA_COMPILE_OPTIONS", "-"),
                                              ("EXTRA_LINK_OPTIONS", "--opt-level=")])
@pytest.mark.parametrize("build_level, level", [("O0", "O2"), ("O2", "O0")])
def test_build_options_come_first(ours, llvm, scaling, variable, option, build_level, level):
    link = ours.call(llvm, *scaling, EXTRA_BUILD_OPTIONS=option + build_level,
                     **{variable: option + level})
    assert images.amdgpu_makes_calls(link.output) == (level == "O0")


def test_extra_debug_option_reaches_ptxas(ours, llvm, pack, toolkit):
    ours.call(llvm, pack("one", kernel("one"), SM_80), f"--cuda-path={toolkit.root}",
              EXTRA_COMPILE_OPTIONS="-O0 -g")
    assert {"-O0", "-g"} <= set(toolkit.last_arguments("ptxas"))


def test_only_linker_words_reach_the_host_linker_and_go_last(ours, llvm, scaling, recorder):
    ours.call(llvm, *scaling, recorder.option, "--own", EXTRA_BUILD_OPTIONS="-O0 --build-id",
              EXTRA_COMPILE_OPTIONS="-g", EXTRA_LINK_OPTIONS="--compress -soname 'a b' c\\ d")
    assert recorder.words[-5:] == ["--own", "--build-id", "-soname", "a b", "c d"]


def test_extra_link_options_can_name_an_input(ours, llvm, pack):
    answer = pack("the answer", ANSWER)
    link = ours.call(llvm, pack("ask", ASK), EXTRA_LINK_OPTIONS=shlex.quote(str(answer)))
    assert images.amdgpu_mentions(images.only_image(link.output), VALUE)
