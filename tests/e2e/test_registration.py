"""What a CUDA or HIP program tells its runtime at start-up and at exit."""

import re

import pytest

from support import images


def registration_calls(link):
    """The recording runtime's output, with host addresses replaced by symbol names."""
    names = images.symbols(link.output)
    return re.sub(r"@(0x\w+)", lambda at: "=".join(names[int(at[1], 16)]), link.run()).splitlines()


@pytest.mark.parametrize("api, arch, kinds", [
    ("cuda", "sm_80", ["FatBinary", "Function", "Var", "FatBinaryEnd"]),
    ("hip", "gfx90a", ["FatBinary", "Function", "Var", "Surface", "Texture"])], ids=["cuda", "hip"])
def test_registration_calls_equal_stocks(build, ours, stock, llvm, api, arch, kinds):
    program = build.for_target(f"{api}-{arch}-{llvm}")
    calls = registration_calls(ours.link(program, "-no-pie", SPLIT="max"))

    assert calls == registration_calls(stock.link(program, "-no-pie"))
    assert set(kinds) <= set(re.findall(rf"__{api}Register(\w+)", "\n".join(calls)))
    assert calls[-1] == f"__{api}UnregisterFatBinary(handle)"


@pytest.mark.parametrize("language", ["cuda-sm_80", "hip-gfx90a"])
def test_registered_kernels_and_variables_are_in_the_image(build, ours, llvm, language):
    link = ours.link(build.for_target(f"{language}-{llvm}"), SPLIT="max")
    registered = set(re.findall(r"Register(?:Function|Var)\(handle\) \S+ (\S+)", link.run()))
    defined = {name for names in images.symbols(images.only_image(link.output)).values()
               for name in names}
    assert {"counter", "coefficients", "_Z5countPi"} <= registered <= defined
