"""Finds the GPU image in a linked program, and reads its sections and symbols.

It starts no tool, because the random-program test reads many thousands of images.
"""

import re
import struct
from typing import NamedTuple

# A 64-bit ELF header for the machine EM_AMDGPU or EM_CUDA.
HEADER = re.compile(rb"\x7fELF\x02\x01.{12}[\xe0\xbe]\x00", re.S)
EM_AMDGPU = 0xe0
SHT_NOBITS = 8
SHF_EXECINSTR = 4
STB_LOCAL = 0
STT_FUNC = 2
STO_CUDA_ENTRY = 0x10
STV_INTERNAL, STV_HIDDEN = 1, 2


class Section(NamedTuple):
    flags: int
    address: int
    size: int
    contents: bytes


class Symbol(NamedTuple):
    name: str
    binding: int
    type: int
    other: int
    section: int
    address: int
    size: int


class GpuImage:
    """The first image that lies uncompressed in `program`."""

    def __init__(self, program: bytes) -> None:
        header = HEADER.search(program)
        if not header:
            raise ValueError("the program has no GPU image")
        data = program[header.start():]
        machine, table, count, names = struct.unpack_from("<18xH20xQ12xHH", data)
        self.is_amdgpu = machine == EM_AMDGPU
        self.data = data[:table + 64 * count]
        rows = [struct.unpack_from("<IIQQQQ", data, table + 64 * index) for index in range(count)]
        self._sections = [
            Section(flags, address, size, b"" if kind == SHT_NOBITS else data[offset:offset + size])
            for _, kind, flags, address, offset, size in rows]
        self.sections = {_string(self._sections[names].contents, row[0]): section
                         for row, section in zip(rows, self._sections)}
        # A cubin has no dynamic symbols. Its loader reads the ordinary table.
        symbols, strings = (".dynsym", ".dynstr") if self.is_amdgpu else (".symtab", ".strtab")
        self._symbols = [
            Symbol(_string(self.sections[strings].contents, name), info >> 4, info & 15, *rest)
            for name, info, *rest in struct.iter_unpack("<IBBHQQ", self.sections[symbols].contents)]

    def kernels(self) -> dict[str, int]:
        """Each kernel's bytes of shared memory, or LDS."""
        if self.is_amdgpu:
            # The size is the first word of the kernel's descriptor.
            return {symbol.name.removesuffix(".kd"): struct.unpack_from("<I", self._at(symbol))[0]
                    for symbol in self._symbols if symbol.name.endswith(".kd")}
        shared = {name: section.size for name, section in self.sections.items()}
        return {symbol.name: shared.get(f".nv.shared.{symbol.name}", 0) for symbol in self._symbols
                if symbol.type == STT_FUNC and symbol.other & STO_CUDA_ENTRY}

    def variables(self) -> dict[str, int]:
        """The size of each variable that a loader can find by name."""
        return {symbol.name: symbol.size for symbol in self._symbols
                if symbol.section and symbol.type != STT_FUNC and symbol.binding != STB_LOCAL
                and symbol.other & 3 not in (STV_INTERNAL, STV_HIDDEN)}

    def undefined(self) -> set[str]:
        return {symbol.name for symbol in self._symbols if symbol.name and not symbol.section}

    def code_has(self, constant: int) -> bool:
        return any(struct.pack("<I", constant) in section.contents for section in self._sections
                   if section.flags & SHF_EXECINSTR)

    def _at(self, symbol: Symbol) -> bytes:
        section = self._sections[symbol.section]
        return section.contents[symbol.address - section.address:]


def _string(table: bytes, offset: int) -> str:
    return table[offset:table.index(0, offset)].decode(errors="backslashreplace")
