"""What a CUDA or HIP program tells its runtime at start-up and at exit."""

import re

import pytest

from support import images


@pytest.mark.parametrize("api, arch, kinds", [
    ("cuda", "sm_80", ["FatBinary", "Function", "Var", "FatBinaryEnd"]),
    ("hip", "gfx90a", ["FatBinary", "Function", "Var", "Surface", "Texture"])], ids=["cuda", "hip"])
def test_registration_calls_equal_stocks(build, ours, stock, llvm, api, arch, kinds):
    program = build.for_target(f"{api}-{arch}-{llvm}")
    calls = ours.link(program, "-no-pie", SPLIT="max").registration_calls()

    assert calls == stock.link(program, "-no-pie").registration_calls()
    assert set(kinds) <= set(re.findall(rf"__{api}Register(\w+)", "\n".join(calls)))
    assert calls[-1] == f"__{api}UnregisterFatBinary(handle)"


@pytest.mark.parametrize("language", ["cuda-sm_80", "hip-gfx90a"])
def test_registered_kernels_and_variables_are_in_the_image(build, ours, llvm, language):
    link = ours.link(build.for_target(f"{language}-{llvm}"), SPLIT="max")
    registered = set(re.findall(r"Register(?:Function|Var)\(handle\) \S+ (\S+)", link.run()))
    defined = {name for names in images.symbols(images.only_image(link.output)).values()
               for name in names}
    assert {"counter", "coefficients", "_Z5countPi"} <= registered <= defined


def test_managed_variable_is_registered_and_in_the_image(build, ours):
    link = ours.link(build.for_target("hip-gfx90a-22"))
    assert re.search(r"__hipRegisterManagedVar\(handle\) \S+ \S+ managed_total size=4", link.run())
    assert "managed_total" in images.exported(images.only_image(link.output))


def test_hip_bundle_is_aligned_to_a_page(build, ours, llvm):
    link = ours.link(build.for_target(f"hip-gfx90a-{llvm}"))
    assert images.section_alignments(link.output)[".hip_fatbin"] == 4096
