"""Weighs the GPU images in a linked program, without reading more of them than their headers."""

import mmap
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple

from .gpu_elf import HEADER, SHT_NOBITS
from .toolchain import cuda_tool

NVIDIA_FAT_BINARY = b"\x50\xed\x55\xba\x01\x00"


class ImageSize(NamedTuple):
    total_bytes: int
    debug_bytes: int  # In the sections named .debug_*.


def _plain_images(data: mmap.mmap) -> Iterator[ImageSize]:
    position = 0
    while header := HEADER.search(data, position):
        start = header.start()
        segments_at, sections_at, segments, count, names = struct.unpack_from(
            "<32xQQ8xH2xHH", data, start)
        sections = [struct.unpack_from("<II16xQQ", data, start + sections_at + 64 * index)
                    for index in range(count)]
        names_at = start + sections[names][2]
        total = max(segments_at + 56 * segments, sections_at + 64 * count,
                    *(offset + size for _, kind, offset, size in sections if kind != SHT_NOBITS))
        yield ImageSize(total, sum(size for name, _, _, size in sections
                                   if data[names_at + name:names_at + name + 7] == b".debug_"))
        position = start + total


def _images(path: Path) -> list[ImageSize]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        images = list(_plain_images(data))
        if images or data.find(NVIDIA_FAT_BINARY) < 0:
            return images
    # fatbinary compresses an image that has debug information.
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([cuda_tool("cuobjdump"), "--extract-elf", "all", path.absolute()],
                       cwd=directory, check=True, stdout=subprocess.DEVNULL)
        return [image for cubin in Path(directory).iterdir() for image in _images(cubin)]


def of_program(program: Path) -> ImageSize | None:
    """The sum over its images. None if it has none, or has them in a compressed HIP bundle."""
    images = _images(program)
    return ImageSize(*map(sum, zip(*images))) if images else None


def of_output(clang_command: list[str]) -> ImageSize | None:
    """As `of_program`, for what the command has linked."""
    outputs = [path for flag, path in zip(clang_command, clang_command[1:]) if flag == "-o"]
    output = Path(outputs[-1] if outputs else "a.out")
    return of_program(output) if output.is_file() else None
