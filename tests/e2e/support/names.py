"""The names by which a loader sees a GPU image."""

import re
import subprocess

from harness.toolchain import llvm_tool

from . import images


def _symbol_table(image):
    return subprocess.check_output([llvm_tool(19, "llvm-readelf"), "--symbols", image], text=True)


def defined_names(image):
    """Its kernels and its global variables, less the statics that became global to be shared."""
    variables = re.findall(r"(?:OBJECT|<processor specific>: 13) +(?:GLOBAL|WEAK) +"
                           r"(?:DEFAULT|PROTECTED) .* \d+ (\S+)$", _symbol_table(image), re.M)
    assert variables
    return {name for name in variables if "$olkd" not in name} | set(images.kernels(image))


def undefined_names(image):
    return set(re.findall(r" UND (\S+)", _symbol_table(image)))
