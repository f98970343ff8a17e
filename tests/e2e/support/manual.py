"""The recipes of the manual, so that tests run what users copy."""

import re

from harness.toolchain import REPO


def recipe(page, containing):
    """The one block of code on that page that has this text."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (REPO / "docs" / page).read_text(), re.M | re.S)
    [block] = [block for block in blocks if containing in block]
    return block
