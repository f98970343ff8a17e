"""Reads an image's debug information, in a form that does not depend on how it is encoded."""

import os
import re
import subprocess
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import Iterator

from .toolchain import llvm_tool

# No pass has this name. A link that asks for remarks compiles its units with their real values.
REAL_VALUES = "-Rpass=no-such-pass"

_OFFSETS = re.compile(r'^0x\w+:|(?<=\t\()0x\w+(?= "|: *$|\)?$)|(?<=_convert \()0x\w+')
_NUMBER = re.compile(r"DW_AT_\w*(_pc|_line|_column|_value|_size|member_location)\t")


def dump(image: Path, *options: str) -> str:
    return subprocess.run([llvm_tool(22, "llvm-dwarfdump"), *options, image], text=True,
                          errors="replace", capture_output=True).stdout


def rows(image: Path) -> list[str]:
    """The line tables: each row's address, file, line, column and flags."""
    homes = {int(table, 16): folder for table, folder in re.findall(
        r'stmt_list\t\((\w+)\)\s+DW_AT_comp_dir\t\("(.*)"\)',
        dump(image, "--debug-info", "--recurse-depth=0"))}
    found = []
    for table in dump(image, "--debug-line").split("debug_line[")[1:]:
        folders = dict(re.findall(r'include_directories\[ *(\d+)\] = "(.*)"', table))
        # Before DWARF 5, the compile unit's folder is not in the table.
        home = folders.get("0", homes.get(int(table.partition("]")[0], 16), ""))
        files = {number: checksum[-32:] + os.path.join(home, folders.get(folder, ""), name)
                 for number, name, folder, checksum in re.findall(
                     r'file_names\[ *(\d+)\]:\s+name: "(.*)"\s+dir_index: (\d+)'
                     r'((?:\s+md5_checksum: \w+)?)', table)}
        for address, line, column, file, rest in re.findall(
                r"^(0x\w{16}) +(\d+) +(\d+) +(\d+) (.*)", table, re.M):
            # LLVM starts a statement where the line's number changes, whatever the file. With real
            # values, two files can have the same number by chance.
            flags = " ".join(rest.replace("is_stmt", "").split())
            found.append(f"{address} {files.get(file)}:{line}:{column} {flags}")
    return found


def entries(image: Path) -> list[str]:
    """Every entry and attribute, with whole paths. Inlined calls are among them, each with its
    addresses and the place of its call."""
    lines = []
    for line in dump(image, "--debug-info").splitlines()[1:]:
        if "Compile Unit:" not in line and "dwo_id" not in line and "NULL" not in line:
            lines.append(line if _NUMBER.search(line) else _OFFSETS.sub("", line))
    return [re.sub(r"(?<=\()indexed \(\w+\) ", "", line).strip() for line in lines if line]


def errors(image: Path) -> Counter[str]:
    """What the verifier finds, by kind."""
    return Counter(re.sub(r"0x\w+|\d+", "N", line)
                   for line in dump(image, "--verify").splitlines()
                   if line.startswith("error:") and "occurred" not in line)


def differences(image: Path, expected: Path) -> Iterator[str]:
    """`expected` was linked from the same objects with REAL_VALUES."""
    for what, read in [("line table", rows), ("debug information", entries)]:
        got, right = read(image), read(expected)
        for number, (one, other) in enumerate(zip_longest(got, right)):
            if one != other:
                yield (f"The {what} has {one!r}, and with real values {other!r}, after "
                       f"{got[max(0, number - 3):number]}.")
                break
    for error in errors(image) - errors(expected):
        yield f"llvm-dwarfdump finds something new: {error}"


def section_sizes(image: Path) -> dict[str, int]:
    listing = subprocess.check_output([llvm_tool(19, "llvm-readelf"), "--sections", image],
                                      text=True)
    return {name: int(size, 16) for name, size in
            re.findall(r" (\.debug_[\w.]+) +\w+ +\w+ +\w+ +(\w+)", listing)}
