"""What must be true of a random program that offload-linkd has linked.

The target alone chooses the oracle. Each yields a sentence for every fault that it finds.
"""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Iterator

from . import amdgpu_checker, dwarf, emulator, random_text, toolchain
from .amdgpu_image import Image
from .gpu_elf import HEADER, GpuImage
from .random_program import RandomProgram
from .random_routine_text import RAISED_STACK_BYTES

# Only so that a hang ends as a failure.
TIMEOUT_S = 600
CONTAINER_MAGIC = b"\x10\xff\x10\xad"
MARKERS = [*random_text.FILE_MARKERS, random_text.MAIN_MARKER, random_text.LIBRARY_MARKER]
TOO_MANY_REGISTERS = re.compile(r"Kernel \S+ declares \d+ threads")


@dataclass(frozen=True)
class Mistake:
    """Where a program's run in the emulator first departs from its CPU build's."""

    right_lines: int
    description: str


def emulated_mistake(library: Path, expected: str, seed: int) -> Mistake | None:
    """`seed` decides the emulator's garbage and its order of waves."""
    run = emulator.run(library, seed=seed)
    lines = run.stdout.splitlines()
    for number, (line, right) in enumerate(zip(lines, expected.splitlines())):
        if line != right:
            return Mistake(number, f"printed {line!r} as line {number + 1}, and not {right!r}")
    if run.status or run.stdout != expected:
        return Mistake(len(lines), f"ended with status {run.status} after {len(lines)} lines: "
                                   f"{run.stderr.strip()}")
    return None


def faults(model: RandomProgram, ours: Path, stock: Path) -> list[str]:
    if model.target.arch == "cpu":
        return list(_output_faults(ours, stock))
    image, expected = GpuImage(ours.read_bytes()), GpuImage(stock.read_bytes())
    found = [*_symbol_faults(image, expected), *_definition_faults(image, expected),
             *_shared_memory_faults(image, model)]
    if model.target.is_amdgpu:
        shortfalls = _checker_faults(image, ours, model)
        # Stock too can give a kernel more registers than its largest work-group allows.
        if any(TOO_MANY_REGISTERS.match(fault) for fault in shortfalls):
            excused = tuple(match[0] for fault in _checker_faults(expected, stock, model)
                            if (match := TOO_MANY_REGISTERS.match(fault)))
            shortfalls = [fault for fault in shortfalls if not fault.startswith(excused)]
        found += shortfalls
        found += _section_faults(image, expected)
        found += _dynamic_stack_faults(image, expected, model)
    else:
        found += _undefined_faults(image, expected)
    return found


def debug_faults(ours: Path, real: Path) -> list[str]:
    """`real` was linked from the same objects, with dwarf.REAL_VALUES."""
    images = [program.with_suffix(".image") for program in [ours, real]]
    for program, image in zip([ours, real], images):
        data = program.read_bytes()
        # A CPU device's image is the first ELF file in a container.
        header = HEADER.search(data)
        image.write_bytes(data[header.start() if header else
                               data.index(b"\x7fELF", data.index(CONTAINER_MAGIC)):])
    if dwarf.section_sizes(images[1]).get(".debug_line") and not dwarf.rows(images[0]):
        return ["The image has no line table."]
    return list(dwarf.differences(*images))


def _lines(output: str) -> list[str]:
    """Addresses are numbered as they first appear, which leaves only whether they are equal."""
    numbers: dict[str, int] = {}
    return re.sub(r"0x\w+", lambda found: f"address {numbers.setdefault(found[0], len(numbers))}",
                  output).splitlines()


def _output_faults(ours: Path, stock: Path) -> Iterator[str]:
    env = toolchain.environment() | {"OMP_TARGET_OFFLOAD": "mandatory"}
    got, expected = (subprocess.run([program], env=env, capture_output=True, errors="replace",
                                    timeout=TIMEOUT_S) for program in [ours, stock])
    for whose, run in [("Our", got), ("Stock's", expected)]:
        if run.returncode or "last " not in run.stdout:
            yield f"{whose} program ended with status {run.returncode}: {run.stderr}"
            return
    for line, right in zip_longest(_lines(got.stdout), _lines(expected.stdout)):
        if line != right:
            yield f"The program printed {line!r} where stock's printed {right!r}."
            return


def _variables(image: GpuImage) -> Counter[tuple[str, int]]:
    """With their sizes. NVIDIA's OpenMP plugin finds constructors by the start and the end of these
    names. The middle is the static function's name, as renamed to be unique in its module."""
    return Counter((re.sub(r"^(__init_array_object_).*(_\d+)$", r"\1*\2", name), size)
                   for name, size in image.variables().items())


def _symbol_faults(image: GpuImage, expected: GpuImage) -> Iterator[str]:
    for name in sorted(image.kernels().keys() ^ expected.kernels().keys()):
        yield f"Only {'our' if name in image.kernels() else 'the stock'} image has kernel {name}."
    got, right = _variables(image), _variables(expected)
    for name, size in sorted(right - got):
        yield f"Only the stock image has variable {name}, of {size} bytes."
    for name, size in sorted(got - right):
        # A static that several units use becomes global, under a name that no program can spell.
        # So does a hidden variable under its own name, because PTX cannot hide it.
        if "$olkd" not in name and (image.is_amdgpu or not name.startswith("hidden_")):
            yield f"Only our image has variable {name}, of {size} bytes."


def _undefined_faults(image: GpuImage, expected: GpuImage) -> Iterator[str]:
    """nvlink leaves some symbols for the driver to supply. AMDGPU needs no such check, because lld
    refuses any that code or data refers to."""
    for name in sorted(image.undefined() - expected.undefined()):
        yield f"{name} is undefined, and under stock is not."


def _definition_faults(image: GpuImage, expected: GpuImage) -> Iterator[str]:
    """The last kernel always calls hook(), and each definition of that has its own marker."""
    got, right = ([hex(marker) for marker in MARKERS if code.code_has(marker)]
                  for code in [image, expected])
    if got != right or len(right) != 1:
        yield f"The code has hook's markers {got}, and stock's has {right}."


def _shared_memory_faults(image: GpuImage, model: RandomProgram) -> Iterator[str]:
    """The model gives only a least size. Calls through pointers and the OpenMP runtime add to it,
    by amounts that depend on what is compiled together."""
    for name, needs in model.shared_bytes().items():
        # A symbol does not say which file it is from, so namesakes are matched by size.
        sizes = sorted(size for symbol, size in image.kernels().items()
                       if re.search(f"(kernel|run)_{name}P?j", symbol))
        if len(sizes) != len(needs) or any(size < need for size, need in zip(sizes, needs)):
            yield f"The kernels named {name} have {sizes} bytes of shared memory, and need {needs}."


def _callers(image: GpuImage, model: RandomProgram, with_known_stack: bool) -> list[str]:
    """The symbols of kernels that call routines."""
    return [symbol for name, is_known in model.has_known_stack().items()
            for symbol in image.kernels()
            if is_known == with_known_stack and re.search(f"(caller|start)_{name}P?j", symbol)]


def _checker_faults(image: GpuImage, program: Path, model: RandomProgram) -> list[str]:
    program.with_suffix(".image").write_bytes(image.data)
    return amdgpu_checker.check(
        program.with_suffix(".image"),
        static_lds=not any(name.startswith("dynamic_shared") for name in model.features),
        stack_limits=dict.fromkeys(_callers(image, model, with_known_stack=False),
                                   RAISED_STACK_BYTES))


def _dynamic_stack_faults(image: GpuImage, expected: GpuImage,
                          model: RandomProgram) -> Iterator[str]:
    """A dynamic stack costs memory, and some runtimes give it no more than their limit."""
    ours, stocks = Image(image.data).descriptors, Image(expected.data).descriptors
    for name in _callers(image, model, with_known_stack=True):
        if ours[name].has_dynamic_stack and name in stocks and not stocks[name].has_dynamic_stack:
            yield f"Kernel {name} has a dynamic stack, and under stock has a fixed one."


def _section_faults(image: GpuImage, expected: GpuImage) -> Iterator[str]:
    def summary(code: GpuImage, name: str) -> str:
        section = code.sections.get(name)
        if not section:
            return "nothing"
        # The others hold addresses, which differ.
        return section.contents.hex(" ", 4) if name == "entries" else f"{section.size} bytes"

    for name in ["entries", ".init_array", "__llvm_prf_data", "__llvm_prf_cnts"]:
        if summary(image, name) != summary(expected, name):
            yield (f"Section {name} has {summary(image, name)}, "
                   f"and under stock {summary(expected, name)}.")
