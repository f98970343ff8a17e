"""The source has the layers that docs/architecture.md gives it."""

import re

from harness.toolchain import REPO


def test_folders_include_what_the_architecture_says():
    layout = (REPO / "docs/architecture.md").read_text().split("## Source layout")[1]
    rows = {folder: set(re.findall(r"`(\w+)`", names))
            for folder, names in re.findall(r"^\| `([\w/]+)` \|.*\|(.*)\|$", layout, re.M)}

    def row_of(path):
        return max((folder for folder in rows if path.startswith(f"{folder}/")), key=len)

    order, found = list(rows), {folder: set() for folder in rows}
    for top in {folder.split("/")[0] for folder in rows}:
        for source in (REPO / top).rglob("*.[ch]*"):
            row = row_of(str(source.relative_to(REPO)))
            for other in map(row_of, re.findall(r'#include "(\w+/.*)"', source.read_text())):
                assert order.index(other) <= order.index(row), source
                if other not in [row, "lib/base", "lib/targets"]:
                    found[row].add(other.removeprefix("lib/"))
    assert found == rows
