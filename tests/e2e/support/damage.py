"""Makes a right device image wrong, where it lies uncompressed in a link's output."""

import re
import struct

from harness.amdgpu_image import Image, embedded_images

# Where a descriptor's fields are: the byte, the first bit, and how many bits.
FIELDS = {"lds": (0, 0, 32), "stack": (4, 0, 32), "kernarg": (8, 0, 32), "entry": (16, 0, 32),
          "accum_offset": (44, 0, 6), "vgpr_blocks": (48, 0, 6), "sgpr_blocks": (48, 6, 4),
          "has_stack": (52, 0, 1), "dynamic_stack": (56, 11, 1)}
# The attributes in a cubin's .nv.info, each of which is a symbol's index and a number.
ATTRIBUTES = {"registers": 0x2f, "stack": 0x12}
CUBIN_HEADER = re.compile(rb"\x7fELF\x02\x01.{12}\xbe\x00", re.S)


def replaced(data, old, new):
    assert old in data and len(old) == len(new)
    return data.replace(old, new)


def with_descriptors(data, kernels):
    """`kernels` gives new values for the fields of AMDGPU kernels, by their names."""
    [image] = embedded_images(data)
    descriptors, damaged = Image(image).descriptors, bytearray(image)
    for kernel, fields in kernels.items():
        for name, value in fields.items():
            offset, shift, width = FIELDS[name]
            at = descriptors[kernel].file_offset + offset
            [word] = struct.unpack_from("<I", damaged, at)
            word = word & ~((1 << width) - 1 << shift) | value << shift
            struct.pack_into("<I", damaged, at, word)
    return replaced(data, image, damaged)


def without_lds_indices(data):
    """Each `s_mov_b32 s15, N` of gfx9 or gfx11 becomes an `s_nop`."""
    [image] = embedded_images(data)
    return replaced(data, image, re.sub(rb"[\x80-\x8f]\x00\x8f\xbe", b"\x00\x00\x80\xbf", image))


def with_cubin_amounts(data, kernels):
    """`kernels` gives new "registers", "stack" or "shared" for NVIDIA kernels, by their names."""
    damaged, start = bytearray(data), CUBIN_HEADER.search(data).start()
    table, count, names = struct.unpack_from("<Q12xHH", data, start + 40)
    headers = [start + table + 64 * index for index in range(count)]

    def number(header, offset):
        return struct.unpack_from("<I", data, header + offset)[0]

    def name_of(header):
        at = start + number(headers[names], 24) + number(header, 0)
        return data[at:data.index(0, at)].decode()

    sections = {name_of(header): header for header in headers}
    for kernel, amounts in kernels.items():
        symbol = number(sections[f".text.{kernel}"], 44) & 0xffffff
        for name, value in amounts.items():
            if name == "shared":
                at = sections[f".nv.shared.{kernel}"] + 32
            else:
                key = struct.pack("<BBHI", 4, ATTRIBUTES[name], 8, symbol)
                at = data.index(key, start + number(sections[".nv.info"], 24)) + len(key)
            struct.pack_into("<I", damaged, at, value)
    return bytes(damaged)
