"""Takes the device images out of a linked program, and reads them with the vendors' tools."""

import hashlib
import re
import struct
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from harness import amdgpu_checker
from harness.amdgpu_image import embedded_images
from harness.toolchain import cuda_tool, llvm_tool

CONTAINER_MAGIC = b"\x10\xff\x10\xad"
# Its version and its method, which is zlib or zstd, follow the magic.
COMPRESSED_BUNDLE = re.compile(rb"CCOB([\2\3])\0[\0\1]\0")
IMAGE_BITCODE = 2
IMAGE_PTX = 5
EM_AMDGPU = 224
AMDGPU_RESOURCES = ["vgpr_count", "agpr_count", "sgpr_count", "group_segment_fixed_size",
                    "private_segment_fixed_size"]
NVIDIA_RESOURCES = ["REG", "SHARED", "STACK", "LOCAL"]

Container = namedtuple("Container", "image_kind triple arch image")


def _llvm(tool, *arguments):
    return subprocess.check_output([llvm_tool(19, tool), *arguments], text=True)


def _dump_section(program, section):
    path = program.with_name(section.lstrip("."))
    _llvm("llvm-objcopy", "-O", "binary", f"--only-section={section}", program, path)
    return path


def containers(data):
    """The OpenMP containers anywhere in `data`, in order."""
    found = []
    start = data.find(CONTAINER_MAGIC)
    while start >= 0:
        size, entry = struct.unpack_from("<QQ", data, start + 8)
        container = data[start:start + size]
        kind, table, count, offset, length = struct.unpack_from("<H6x4Q", container, entry)
        words = [container[at:container.index(0, at)].decode()
                 for at in struct.unpack_from(f"<{2 * count}Q", container, table)]
        strings = dict(zip(words[::2], words[1::2]))
        found.append(Container(kind, strings["triple"], strings["arch"],
                               container[offset:offset + length]))
        start = data.find(CONTAINER_MAGIC, start + size)
    return found


def contained_images(program):
    """Each architecture's OpenMP image, from a file of any format."""
    paths = {}
    for container in containers(program.read_bytes()):
        paths[container.arch] = program.with_name(f"{container.arch}.image")
        paths[container.arch].write_bytes(container.image)
    return paths


def _openmp_images(program):
    return contained_images(_dump_section(program, ".llvm.offloading"))


def hip_bundle(program):
    return _dump_section(program, ".hip_fatbin").read_bytes()


def bundle_ids(program, llvm):
    """What clang-offload-bundler finds in a HIP program's fat binary."""
    listing = subprocess.check_output(
        [llvm_tool(llvm, "clang-offload-bundler"), "--list", "--type=o",
         f"--input={_dump_section(program, '.hip_fatbin')}"], text=True)
    return sorted(listing.split())


def unbundle(llvm, program, arch):
    """One image of a HIP program, as the bundler of that LLVM reads it."""
    return subprocess.check_output(
        [llvm_tool(llvm, "clang-offload-bundler"), "--unbundle", "--type=o", "--output=-",
         f"--targets=hip-amdgcn-amd-amdhsa--{arch}",
         f"--input={_dump_section(program, '.hip_fatbin')}"])


def _hip_images(program):
    for bundle in bundle_ids(program, 19):
        if bundle.startswith("hip"):
            arch = bundle.rpartition("--")[2]
            path = program.with_name(f"{arch}.image")
            _llvm("clang-offload-bundler", "--unbundle", "--type=o", f"--targets={bundle}",
                  f"--input={_dump_section(program, '.hip_fatbin')}", f"--output={path}")
            yield arch, path


def _cuda_images(program):
    subprocess.run([cuda_tool("cuobjdump"), "--extract-elf", "all", program], cwd=program.parent,
                   check=True, stdout=subprocess.DEVNULL)
    for path in program.parent.glob("*.cubin"):
        yield re.search(r"sm_\d+", path.name)[0], path


def device_images(program):
    """Each architecture's image, written beside the program."""
    sections = _llvm("llvm-readelf", "--sections", program).split()
    readers = {".hip_fatbin": _hip_images, ".nv_fatbin": _cuda_images,
               ".llvm.offloading": _openmp_images}
    return dict(next(read for name, read in readers.items() if name in sections)(program))


def only_image(program):
    [image] = device_images(program).values()
    return image


def symbols(path):
    """The names of the defined symbols, by address."""
    names = {}
    for line in _llvm("llvm-nm", "--defined-only", path).splitlines():
        address, _, name = line.split(maxsplit=2)
        names.setdefault(int(address, 16), []).append(name)
    return names


def readelf(path, *options):
    return _llvm("llvm-readelf", "--wide", *options, path)


def machine(path):
    return re.search(r"Machine: +(.*)", readelf(path, "--file-header"))[1]


def section_alignments(path):
    rows = re.findall(r"^ *\[ *[1-9]\d*\] (\S+) .* (\d+)$", readelf(path, "--sections"), flags=re.M)
    return {name: int(alignment) for name, alignment in rows}


def words_of(path, variable):
    """The initial value of a variable, as 32-bit numbers."""
    address, size, section = re.search(
        rf"([0-9a-f]{{16}}) +(\d+) OBJECT.* (\d+) {re.escape(variable)}$",
        readelf(path, "--symbols"), flags=re.M).groups()
    start, offset = re.search(rf"\[ *{section}\] \S+ +\S+ +(\w+) (\w+)",
                              readelf(path, "--sections")).groups()
    return struct.unpack_from(f"<{int(size) // 4}I", path.read_bytes(),
                              int(address, 16) - int(start, 16) + int(offset, 16))


def debug_sections(path):
    return {name for name in section_alignments(path) if name.startswith(".debug_")}


def exported(path):
    return set(_llvm("llvm-nm", "--dynamic", "--defined-only", "-j", path).split())


def bitcode_definitions(llvm, path):
    return set(subprocess.check_output([llvm_tool(llvm, "llvm-nm"), "--defined-only", "-j", path],
                                       text=True).split())


def amdgpu_images(data):
    """The linked AMDGPU images in a file of any format, also those in compressed bundles."""
    yield from embedded_images(data)
    for header in COMPRESSED_BUNDLE.finditer(data):
        llvm, size_format = (19, "<I") if header[1] == b"\2" else (22, "<Q")
        [size] = struct.unpack_from(size_format, data, header.end())
        with tempfile.NamedTemporaryFile() as bundle:
            bundle.write(data[header.start():header.start() + size])
            bundle.flush()
            bundler = [llvm_tool(llvm, "clang-offload-bundler"), "--type=o",
                       f"--input={bundle.name}"]
            for target in subprocess.check_output([*bundler, "--list"], text=True).split():
                if "amdgcn" in target:
                    yield from embedded_images(subprocess.check_output(
                        [*bundler, "--unbundle", f"--targets={target}", "--output=-"]))


def amdgpu_faults(output, sound_images, **options):
    """What the checker finds in a link's images. Many tests make the same ones, so the folder
    `sound_images` has an empty file for each that passed."""
    sound_images.mkdir(exist_ok=True)
    faults = []
    for image in amdgpu_images(output.read_bytes()):
        passed = sound_images / hashlib.sha256(repr(options).encode() + image).hexdigest()
        if not passed.exists():
            with tempfile.NamedTemporaryFile() as copy:
                copy.write(image)
                copy.flush()
                found = amdgpu_checker.check(Path(copy.name), **options)
            faults += found
            if not found:
                passed.touch()
    return faults


def amdgpu_metadata_notes(image):
    return _llvm("llvm-readelf", "--notes", image).count("NT_AMDGPU_METADATA")


def amdgpu_instructions(image):
    """Each function's instructions, less what depends on where the linker placed it."""
    listing = _llvm("llvm-objdump", "-d", "--no-show-raw-insn", "--no-leading-addr", image)
    listing = re.sub(r"\s*//.*", "", listing)
    listing = re.sub(r"(s_getpc_b64 .*\n\s*s_add_u32 \w+, \w+, ).*(\n\s*s_addc_u32 \w+, \w+, ).*",
                     r"\1OFFSET\2OFFSET", listing)
    _, *parts = re.split(r"^<(.+)>:$", listing, flags=re.M)
    functions = {}
    for name, body in zip(parts[::2], parts[1::2]):
        lines = [line.strip() for line in body.splitlines() if line.strip()]
        while lines and lines[-1] in ("s_nop 0", "s_code_end", "..."):
            lines.pop()
        if lines:
            functions[name] = lines
    return functions


def amdgpu_code(program):
    """The instructions of a program that has one image."""
    return amdgpu_instructions(only_image(program))


def amdgpu_mentions(image, constant):
    return any(f"{constant:#x}" in line for lines in amdgpu_instructions(image).values()
               for line in lines)


def amdgpu_makes_calls(program):
    return any("s_swappc" in line for lines in amdgpu_code(program).values() for line in lines)


def _amdgpu_kernels(image):
    notes = _llvm("llvm-readelf", "--notes", image)
    for block in re.split(r"^  - (?=\.)", notes, flags=re.M)[1:]:
        fields = dict(re.findall(r"^    \.(\w+): +(\S+)", "    " + block, flags=re.M))
        yield fields["name"], {name: int(fields[name]) for name in AMDGPU_RESOURCES
                               if name in fields}


def _nvidia_kernels(image):
    usage = subprocess.check_output([cuda_tool("cuobjdump"), "--dump-resource-usage", image],
                                    text=True)
    entries = re.findall(r"FUNC .*\[<other: 0x10>\] +\d+ (\S+)",
                         _llvm("llvm-readelf", "--symbols", image))
    for name, line in re.findall(r"Function (\S+):\n(.*)", usage):
        if name in entries:
            fields = dict(re.findall(r"(\w+):(\d+)", line))
            yield name, {resource: int(fields[resource]) for resource in NVIDIA_RESOURCES}


def kernels(image):
    """Each kernel's registers, shared memory and scratch, by name."""
    [e_machine] = struct.unpack_from("<H", image.read_bytes(), 18)
    found = dict((_amdgpu_kernels if e_machine == EM_AMDGPU else _nvidia_kernels)(image))
    assert found, f"no kernels in {image}"
    return found


def kernel_names(program):
    """The kernels of each architecture."""
    return {arch: set(kernels(image)) for arch, image in device_images(program).items()}
