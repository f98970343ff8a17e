"""Reads a linked AMDGPU image: its functions, relocations, kernel descriptors and metadata.

The layouts are those of the sections "ELF Code Object" and "Kernel Descriptor" of LLVM's
AMDGPUUsage.
"""

import io
import re
import struct
from dataclasses import dataclass
from typing import Any, Iterator, NamedTuple

# A 64-bit ELF header of type ET_DYN for the machine EM_AMDGPU.
HEADER = re.compile(rb"\x7fELF\x02\x01.{10}\x03\x00\xe0\x00", re.S)

SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_DYNSYM, SHT_INIT_ARRAY, SHT_FINI_ARRAY = 2, 4, 7, 11, 14, 15
STT_OBJECT, STT_FUNC = 1, 2
NT_AMDGPU_METADATA = 32
ABI_VERSION_OF_CODE_OBJECT_5 = 3
XNACK_ANY_OR_ON = 0x100
DYNAMIC_LDS_TABLE = "llvm.amdgcn.dynlds.offset.table"


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Symbol(NamedTuple):
    name: str
    type: int
    section: int
    address: int
    size: int


@dataclass(frozen=True)
class Descriptor:
    """The 64 bytes from which the hardware starts a kernel."""

    file_offset: int
    entry: int
    lds_bytes: int
    stack_bytes: int
    kernarg_bytes: int
    vgpr_blocks: int
    sgpr_blocks: int
    accum_offset: int
    wavefront_size: int
    uses_workgroup_processor: bool
    has_stack: bool
    has_stack_buffer: bool
    has_dynamic_stack: bool


def embedded_images(data: bytes) -> Iterator[bytes]:
    """The linked AMDGPU images that lie uncompressed anywhere in `data`."""
    for header in HEADER.finditer(data):
        table, count = struct.unpack_from("<Q12xH", data, header.start() + 40)
        # lld puts the section headers last.
        yield data[header.start():header.start() + table + 64 * count]


def _unpack_message(stream: io.BytesIO) -> Any:
    """One MessagePack value, of the types that the metadata uses."""
    def number(size: int) -> int:
        return int.from_bytes(stream.read(size), "big")

    [tag] = stream.read(1)
    if tag < 0x80:
        return tag
    if tag in (0xc2, 0xc3):
        return tag == 0xc3
    if 0xcc <= tag <= 0xcf:
        return number(1 << tag - 0xcc)
    if 0xa0 <= tag <= 0xbf or 0xd9 <= tag <= 0xdb:
        size = tag - 0xa0 if tag <= 0xbf else number(1 << tag - 0xd9)
        return stream.read(size).decode(errors="backslashreplace")
    if 0x90 <= tag <= 0x9f or tag in (0xdc, 0xdd):
        count = tag - 0x90 if tag <= 0x9f else number(2 << tag - 0xdc)
        return [_unpack_message(stream) for _ in range(count)]
    if tag <= 0x8f or tag in (0xde, 0xdf):
        count = tag - 0x80 if tag <= 0x8f else number(2 << tag - 0xde)
        return {_unpack_message(stream): _unpack_message(stream) for _ in range(count)}
    raise ValueError(f"its metadata has a value of the unexpected type {tag:#x}")


class Image:
    """Raises ValueError, IndexError or struct.error if `data` is damaged."""

    def __init__(self, data: bytes) -> None:
        if not HEADER.match(data):
            raise ValueError("it has no ELF header of a linked AMDGPU image")
        self._data = data
        table, flags, count, names = struct.unpack_from("<QI8xHH", data, 40)
        self._sections = [Section(*struct.unpack_from("<IIQQQQI", data, table + 64 * index))
                          for index in range(count)]
        # Code object 4 has no way to say that a stack or LDS is dynamic.
        self.marks_dynamic_memory = data[8] >= ABI_VERSION_OF_CODE_OBJECT_5
        self.may_use_xnack = bool(flags & XNACK_ANY_OR_ON)

        tables = {index: list(self._symbols(section))
                  for index, section in enumerate(self._sections)
                  if section.type in (SHT_SYMTAB, SHT_DYNSYM)}
        defined = [symbol for table in tables.values() for symbol in table if symbol.section]
        self.functions = {symbol.address: symbol for symbol in defined if symbol.type == STT_FUNC}
        self.descriptors = {symbol.name.removesuffix(".kd"): self._descriptor(symbol)
                            for symbol in defined
                            if symbol.type == STT_OBJECT and symbol.name.endswith(".kd")}
        # For each kernel's index, where its dynamic LDS starts. Each unit has a table of its own.
        self.dynamic_lds_tables = {
            symbol.address: struct.unpack_from(f"<{symbol.size // 4}I", data, self._offset(symbol))
            for symbol in defined if symbol.name.startswith(DYNAMIC_LDS_TABLE)}
        self.notes = list(self._metadata_notes())

        # What the loader stores at each relocated address. An undefined symbol gives 0.
        self.pointers = {
            place: tables[section.link][symbol].address + addend
            for section in self._sections if section.type == SHT_RELA and section.address
            for place, symbol, addend in struct.iter_unpack("<Q4xIq", self._contents(section))}
        self.got = next((range(section.address, section.address + section.size)
                         for section in self._sections
                         if self._string(names, section.name) == ".got"), range(0))

    def pointers_in(self, section_type: int) -> set[int]:
        return {self.pointers.get(section.address + offset, 0) for section in self._sections
                if section.type == section_type for offset in range(0, section.size, 8)}

    def _contents(self, section: Section) -> bytes:
        return self._data[section.offset:section.offset + section.size]

    def _string(self, table: int, offset: int) -> str:
        start = self._sections[table].offset + offset
        return self._data[start:self._data.index(0, start)].decode(errors="backslashreplace")

    def _symbols(self, table: Section) -> Iterator[Symbol]:
        for name, info, *rest in struct.iter_unpack("<IBxHQQ", self._contents(table)):
            yield Symbol(self._string(table.link, name), info & 15, *rest)

    def _offset(self, symbol: Symbol) -> int:
        section = self._sections[symbol.section]
        return section.offset + symbol.address - section.address

    def _descriptor(self, symbol: Symbol) -> Descriptor:
        offset = self._offset(symbol)
        lds, stack, kernarg, entry, rsrc3, rsrc1, rsrc2, properties = struct.unpack_from(
            "<III4xq20xIIIH", self._data, offset)
        return Descriptor(
            file_offset=offset, entry=symbol.address + entry,
            lds_bytes=lds, stack_bytes=stack, kernarg_bytes=kernarg,
            vgpr_blocks=(rsrc1 & 63) + 1, sgpr_blocks=(rsrc1 >> 6 & 15) + 1,
            accum_offset=((rsrc3 & 63) + 1) * 4, wavefront_size=32 if properties & 1 << 10 else 64,
            uses_workgroup_processor=bool(rsrc1 & 1 << 29),
            has_stack=bool(rsrc2 & 1), has_stack_buffer=bool(properties & 1),
            has_dynamic_stack=bool(properties & 1 << 11))

    def _metadata_notes(self) -> Iterator[dict[str, Any]]:
        for section in self._sections:
            stream = io.BytesIO(self._contents(section) if section.type == SHT_NOTE else b"")
            while header := stream.read(12):
                name_size, size, kind = struct.unpack("<III", header)
                owner = stream.read(name_size + -name_size % 4).rstrip(b"\0")
                contents = stream.read(size + -size % 4)
                if (owner, kind) == (b"AMDGPU", NT_AMDGPU_METADATA):
                    yield _unpack_message(io.BytesIO(contents))
