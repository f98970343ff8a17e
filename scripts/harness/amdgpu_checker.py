"""Checks that each kernel of an AMDGPU image is given what its code uses.

A kernel with too few registers, or too little stack or LDS, computes wrong results without any
error. This reads only the finished image, by the rules of LLVM's AMDGPUUsage, so it does not
depend on how the image was made. Direct calls, tail calls and calls through the GOT are followed. A
call through a pointer may reach every function whose address is taken, by code or by a relocation.
So its kernel must have the registers and LDS of all of them, and a dynamic stack. A kernel must
also be able to start with as many threads as it declares.

What it cannot see, and so passes:

- A callee that the image does not define, or whose address only the host takes.
- Registers that are reached only by a run-time index.
- The part of a frame that is reached only by a run-time index, in a function that calls nothing.
  Such a function does not move the stack pointer, so its frame's size is nowhere in its code.
- Whether a dynamic stack is large enough for recursion and for calls through pointers, which is up
  to the launch. Code object 4 cannot mark a stack as dynamic, so there recursion passes if
  the fixed size covers the calls that do not recurse.
- LDS at a run-time address, beyond that there must be some, and that an array with a masked index
  must start within it. Nor LDS behind a generic pointer, or two variables at one address.
- The use of LDS by a kernel's own code, if it may be given more at its launch. The metadata tells
  that only of kernels that have hidden arguments, from code object 5 on. `static_lds` vouches for
  the rest.
- Where a function that is reached only through a pointer looks for dynamic LDS.
- Whether a kernel passes on the dispatch pointer, the work-item IDs and the like to its callees,
  or lists every hidden argument that they read. The emulator finds those.

Anything else that it cannot follow, such as an unknown instruction or a call to an address with no
symbol, is reported as a fault.
"""

import functools
import math
import re
import struct
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping

from .amdgpu_code import INDIRECT, Listing, Usage, function_usage
from .amdgpu_image import SHT_FINI_ARRAY, SHT_INIT_ARRAY, Descriptor, Image

Metadata = dict[str, Any]

# These have one file of vector registers, which accum_offset divides into VGPRs and AGPRs.
UNIFIED_REGISTERS = re.compile(r"gfx(90a|94.|95.|9-4-generic)$")
GENERATION = re.compile(r"gfx(\d+)(?:\w\w$|-)")
# The compiler's own kernels, whose one call through a pointer walks a section.
ARRAY_WALKERS = {"amdgcn.device.init": SHT_INIT_ARRAY, "amdgcn.device.fini": SHT_FINI_ARRAY}
# HIP gives a dynamic stack this much, unless the descriptor or the program asks for more.
DEFAULT_STACK_BYTES = 1024
# OpenMP's runtime gives it this much, whatever the descriptor says.
OPENMP_STACK_BYTES = 16 << 10
# The vector registers that a SIMD has for each of 64 lanes, and the multiple in which it hands them
# out. The first pattern that matches counts. We do not know the files of later processors.
REGISTER_FILES = [(UNIFIED_REGISTERS, 512, 8), (re.compile(r"gfx[789]"), 256, 4),
                  (re.compile(r"gfx10-?1"), 512, 4),
                  (re.compile(r"gfx(1100|1101|1151|120.|12-generic)$"), 768, 12),
                  (re.compile(r"gfx1[01]"), 512, 8)]
# Where code finds each hidden argument, from the first on. Code object 5 moved them.
HIDDEN_OFFSETS_4 = {"global_offset_x": 0, "printf_buffer": 24, "hostcall_buffer": 24,
                    "default_queue": 32, "completion_action": 40, "multigrid_sync_arg": 48}
HIDDEN_OFFSETS_5 = {"block_count_x": 0, "global_offset_x": 40, "printf_buffer": 72,
                    "hostcall_buffer": 80, "multigrid_sync_arg": 88, "heap_v1": 96,
                    "default_queue": 104, "completion_action": 112, "dynamic_lds_size": 120,
                    "private_base": 192, "shared_base": 196, "queue_ptr": 200}


class CallGraph:
    def __init__(self, image: Image, listing: Listing, stack_scale: int) -> None:
        self.image, self.listing, self.stack_scale = image, listing, stack_scale
        self._kernels = {descriptor.entry for descriptor in image.descriptors.values()}
        # The OpenMP runtime calls only the parallel regions that the same kernel has passed it.
        self._regions = {at for at, function in image.functions.items()
                         if "_omp_outlined" in function.name}
        self._usage: dict[int, Usage] = {}
        self._depths: dict[int, tuple[float, list[int]]] = {}
        self._known_depths: dict[int, tuple[int, list[int]]] = {}
        self._called_directly: dict[int, list[int]] = {}

    def name(self, function: int) -> str:
        return "a pointer" if function == INDIRECT else self.image.functions[function].name

    def usage(self, function: int) -> Usage:
        if function not in self._usage:
            self._usage[function] = (
                Usage(calls={(callee, 0) for callee in self._address_taken()})
                if function == INDIRECT else
                function_usage(self.image, self.listing, function, function in self._kernels,
                               self.stack_scale))
        return self._usage[function]

    def _address_taken(self) -> set[int]:
        # The GOT also serves direct calls, so what code does with its entries decides.
        taken = {target for place, target in self.image.pointers.items()
                 if place not in self.image.got}
        taken.update(*(self.usage(function).addresses_taken for function in self.image.functions))
        return taken & self.image.functions.keys() - self._kernels - self._regions

    def calls(self, function: int) -> list[tuple[int, int]]:
        calls = self.usage(function).calls
        if array := ARRAY_WALKERS.get(self.name(function)):
            calls = {(target, depth) for callee, depth in calls for target in
                     (self.image.pointers_in(array) if callee == INDIRECT else [callee])}
        return sorted((callee, depth) for callee, depth in calls
                      if callee == INDIRECT or callee in self.image.functions)

    def reached_from(self, start: int, through_pointers: bool = True) -> list[int]:
        reached, seen = [start], {start} if through_pointers else {start, INDIRECT}
        for function in reached:
            for callee, _ in self.calls(function):
                if callee not in seen:
                    seen.add(callee)
                    reached.append(callee)
            if function == reached[-1] and through_pointers and INDIRECT in seen:
                regions = {taken for each in reached for taken in self.usage(each).addresses_taken
                           if taken in self._regions} - seen
                seen |= regions
                reached += sorted(regions)
        return reached

    def called_directly(self, function: int) -> list[int]:
        if function not in self._called_directly:
            self._called_directly[function] = self.reached_from(function, through_pointers=False)
        return self._called_directly[function]

    def deepest_known_path(self, function: int) -> tuple[int, list[int]]:
        """As `deepest_path`, but it leaves out recursion and calls through pointers."""
        if function not in self._known_depths:
            paths = [(self.usage(function).stack, [function])]
            for callee, depth in self.calls(function):
                if callee != INDIRECT and function not in self.called_directly(callee):
                    size, path = self.deepest_known_path(callee)
                    paths.append((depth + size, [function, *path]))
            self._known_depths[function] = max(paths, key=lambda path: path[0])
        return self._known_depths[function]

    def deepest_path(self, function: int, callers: dict[int, int]) -> tuple[float, list[int]]:
        """The stack that a call needs, which may be infinite, and the functions that use it.
        `callers` has the depth at which each function on the way here was entered."""
        if function not in self._depths:
            usage = self.usage(function)
            paths = [(math.inf if usage.has_variable_frame else usage.stack, [function])]
            for callee, depth in self.calls(function):
                entered_at = callers[function] + depth
                if callee not in callers:
                    size, path = self.deepest_path(callee, callers | {callee: entered_at})
                    paths.append((depth + size, [function, *path]))
                elif entered_at > callers[callee]:  # A cycle of tail calls needs no stack.
                    paths.append((math.inf, [function, callee]))
            self._depths[function] = max(paths, key=lambda path: path[0])
        return self._depths[function]


class Kernel:
    """Each check yields the ends of sentences that start with the kernel's name."""

    def __init__(self, descriptor: Descriptor, metadata: Metadata, processor: str,
                 graph: CallGraph) -> None:
        self.descriptor, self.metadata, self.graph = descriptor, metadata, graph
        self.functions = graph.reached_from(descriptor.entry)
        self.processor = processor
        self.is_unified = bool(UNIFIED_REGISTERS.match(processor))
        generation = GENERATION.match(processor)
        if not generation:
            raise ValueError(f"it is for the unknown processor {processor!r}")
        self.generation = int(generation[1])
        in_eights = self.is_unified or descriptor.wavefront_size == 32
        self.vector_registers = descriptor.vgpr_blocks * (8 if in_eights else 4)
        # The field counts eights, but GFX9 allocates sixteens. Later GPUs give every wavefront all.
        self.sgprs = (math.inf if self.generation > 9 else descriptor.sgpr_blocks * 8
                      + (descriptor.sgpr_blocks % 2 * 8 if self.generation == 9 else 0))

    def _most(self, amount: Callable[[Usage], int]) -> tuple[int, str]:
        """The most that any function uses, and which that is."""
        user = max(self.functions, key=lambda function: amount(self.graph.usage(function)))
        return amount(self.graph.usage(user)), self._title(user)

    def _title(self, function: int) -> str:
        return "its own code" if function == self.descriptor.entry else self.graph.name(function)

    def check_metadata(self) -> Iterator[str]:
        descriptor = self.descriptor
        is_dynamic = descriptor.has_dynamic_stack and self.graph.image.marks_dynamic_memory
        for key, value in [(".group_segment_fixed_size", descriptor.lds_bytes),
                           (".private_segment_fixed_size", descriptor.stack_bytes),
                           (".kernarg_segment_size", descriptor.kernarg_bytes),
                           (".wavefront_size", descriptor.wavefront_size),
                           (".uses_dynamic_stack", is_dynamic)]:
            if self.metadata.get(key, False) != value:
                yield (f"has {key} {self.metadata.get(key, False)} in the metadata, "
                       f"but {value} in its descriptor")
        # A descriptor may have more, to limit how many wavefronts run at once.
        for key, given in [(".vgpr_count", self.vector_registers), (".sgpr_count", self.sgprs)]:
            if self.metadata[key] > given:
                yield (f"has {key} {self.metadata[key]} in the metadata, "
                       f"but {given} in its descriptor")
        if self.is_unified and (agprs := self.metadata.get(".agpr_count", 0)):
            # The first count is of both kinds, and the AGPRs come last.
            if (start := self.metadata[".vgpr_count"] - agprs) != descriptor.accum_offset:
                yield (f"has its AGPRs from {start} in the metadata, "
                       f"but from {descriptor.accum_offset} in its descriptor")

    def check_arguments(self) -> Iterator[str]:
        """The runtime writes each where the metadata says, and code reads it where the ABI does."""
        offsets = HIDDEN_OFFSETS_5 if self.graph.image.marks_dynamic_memory else HIDDEN_OFFSETS_4
        end, first_hidden = 0, None
        for argument in self.metadata.get(".args", []):
            kind, offset = argument[".value_kind"], argument[".offset"]
            if offset < end:
                yield f"has its argument {kind} at {offset}, where it overlaps another"
            if kind.startswith("hidden_"):
                first_hidden = end + -end % 8 if first_hidden is None else first_hidden
                right = offsets.get(kind.removeprefix("hidden_"))
                if right is not None and offset != first_hidden + right:
                    yield f"has its argument {kind} at {offset}, and not {first_hidden + right}"
            end = offset + argument[".size"]
        if end > self.descriptor.kernarg_bytes:
            yield f"is given {self.descriptor.kernarg_bytes} bytes of arguments, but lists {end}"

    def check_fields(self) -> Iterator[str]:
        """What the hardware refuses or misreads, whatever the code uses."""
        descriptor = self.descriptor
        most = 512 if self.is_unified else 256
        if self.vector_registers > most:
            yield f"asks for {self.vector_registers} VGPRs, and a wavefront can have {most}"
        if self.is_unified and descriptor.accum_offset > self.vector_registers:
            yield (f"has its AGPRs from {descriptor.accum_offset}, "
                   f"beyond its {self.vector_registers} registers")
        # Elsewhere the field's low four bits are reserved, or give VGPRs that wavefronts share.
        if not self.is_unified and (descriptor.accum_offset // 4 - 1) % 16:
            yield f"has an accum_offset, which {self.processor} lacks"
        if self.generation <= 9 and descriptor.sgpr_blocks > 14:
            yield f"asks for {descriptor.sgpr_blocks * 8} SGPRs, and a wavefront can have 112"
        if (descriptor.stack_bytes or descriptor.has_dynamic_stack) and not descriptor.has_stack:
            yield "has its stack switched off, but asks for one"

    def check_code(self) -> Iterator[str]:
        for function in self.functions:
            usage, name = self.graph.usage(function), self.graph.name(function)
            if usage.undecoded:
                yield f"cannot be checked: {name} has the unknown instruction {usage.undecoded[0]}"
            # An undefined function is at 0.
            for callee in sorted({callee for callee, _ in usage.calls} - {INDIRECT, 0}):
                if callee not in self.graph.image.functions:
                    yield f"cannot be checked: {name} calls {callee:#x}, where no function starts"

    def _check_count(self, kind: str, given: float, key: str, used: int,
                     user: str) -> Iterator[str]:
        if used > given:
            yield f"is given {given} {kind}, but {user} uses {used}"
        elif used > self.metadata.get(key, used):
            yield f"has {key} {self.metadata[key]} in the metadata, but {user} uses {used} {kind}"

    def check_vector_registers(self) -> Iterator[str]:
        vgprs = agprs = self.vector_registers
        if self.is_unified:
            vgprs = min(vgprs, self.descriptor.accum_offset)
            agprs -= vgprs
        yield from self._check_count("VGPRs", vgprs, ".vgpr_count",
                                     *self._most(lambda usage: usage.vgprs))
        yield from self._check_count("AGPRs", agprs, ".agpr_count",
                                     *self._most(lambda usage: usage.agprs))

    def check_work_group(self) -> Iterator[str]:
        """All of a work-group's wavefronts must be resident at once, on four SIMDs or on two."""
        file = next((row for row in REGISTER_FILES if row[0].match(self.processor)), None)
        if not file:
            return
        lanes = self.descriptor.wavefront_size
        registers, granule = (amount * 64 // lanes for amount in file[1:])
        simds = 4 if self.generation <= 9 or self.descriptor.uses_workgroup_processor else 2
        wavefronts = registers // (math.ceil(self.vector_registers / granule) * granule) * simds
        if (threads := self.metadata[".max_flat_workgroup_size"]) > wavefronts * lanes:
            yield (f"declares {threads} threads, but its {self.vector_registers} VGPRs "
                   f"allow only {wavefronts * lanes}")

    def check_scalar_registers(self) -> Iterator[str]:
        if self.generation > 9:
            yield from self._check_count("SGPRs", self.sgprs, ".sgpr_count",
                                         *self._most(lambda usage: usage.sgprs))
            return
        # From the top of the allocation down come VCC, XNACK_MASK and FLAT_SCRATCH, so using one
        # reserves those above it.
        special = max(2 * self._most(lambda usage: usage.uses_vcc)[0],
                      4 * self.graph.image.may_use_xnack,
                      (6 if self.generation >= 8 else 4)
                      * self._most(lambda usage: usage.uses_flat_scratch)[0])
        used, user = self._most(lambda usage: usage.sgprs)
        yield from self._check_count("SGPRs", self.sgprs, ".sgpr_count", used + special,
                                     f"{user}, with {special} for VCC and the like,")

    def check_stack(self, limit: int) -> Iterator[str]:
        descriptor = self.descriptor
        size, path = self.graph.deepest_path(descriptor.entry, {descriptor.entry: 0})
        route = " -> ".join(map(self.graph.name, path))
        touches, user = self._most(lambda usage: usage.touches_stack)
        if touches and not size:
            size, route = 1, user
        if size and not descriptor.has_stack:
            yield f"has its stack switched off, but {route} uses one"
        # In code object 4, LLVM sets the descriptor's bit, and no runtime heeds it.
        if descriptor.has_dynamic_stack and self.graph.image.marks_dynamic_memory:
            is_openmp = self.graph.name(descriptor.entry).startswith("__omp_offloading_")
            given = OPENMP_STACK_BYTES if is_openmp else max(descriptor.stack_bytes, limit)
            known, path = self.graph.deepest_known_path(descriptor.entry)
            if known > given:
                yield (f"is given {given} bytes of dynamic stack, but "
                       f"{' -> '.join(map(self.graph.name, path))} uses at least {known}")
        elif INDIRECT in self.functions and self.graph.image.marks_dynamic_memory:
            caller = next(function for function in self.functions
                          if INDIRECT in dict(self.graph.calls(function)))
            yield f"has a stack of fixed size, but {self._title(caller)} calls through a pointer"
        elif size == math.inf and self.graph.image.marks_dynamic_memory:
            cause = ("has a frame of variable size"
                     if self.graph.usage(path[-1]).has_variable_frame else "is recursive")
            yield f"has a stack of fixed size, but {route} {cause}"
        else:
            if size == math.inf or INDIRECT in self.functions:
                size, path = self.graph.deepest_known_path(descriptor.entry)
                route = " -> ".join(map(self.graph.name, path))
            if size > descriptor.stack_bytes:
                yield (f"is given {descriptor.stack_bytes} bytes of stack, "
                       f"but {route} uses at least {size}")

    def check_lds(self, static_lds: bool) -> Iterator[str]:
        kinds = {argument[".value_kind"] for argument in self.metadata.get(".args", [])}
        would_say = self.graph.image.marks_dynamic_memory and "hidden_block_count_x" in kinds
        says_dynamic = kinds & {"hidden_dynamic_lds_size", "dynamic_shared_pointer"}
        used, user = self._most(lambda usage: usage.lds)
        if (static_lds or would_say) and not says_dynamic and used > self.descriptor.lds_bytes:
            yield (f"is given {self.descriptor.lds_bytes} bytes of LDS, "
                   f"but {user} uses at least {used}")
        elif says_dynamic or any(self._dynamic_lds_lookups()):
            # A callee never has dynamic LDS at a constant address. A size of 1 only means "some".
            for function in self.functions[1:]:
                if (used := self.graph.usage(function).lds) > max(self.descriptor.lds_bytes, 1):
                    yield (f"has its dynamic LDS at {self.descriptor.lds_bytes}, but "
                           f"{self.graph.name(function)} uses at least {used} bytes of static LDS")

    def _dynamic_lds_lookups(self) -> Iterator[tuple[str, tuple[int, ...], int | None]]:
        """Each function that looks for dynamic LDS, its table, and the index that it is passed."""
        graph = self.graph
        if tables := graph.image.dynamic_lds_tables:
            for callee, index in graph.usage(self.descriptor.entry).lds_indices:
                if callee not in graph.image.functions:
                    continue
                for user in graph.called_directly(callee):
                    for address in graph.usage(user).addresses_formed & tables.keys():
                        yield graph.name(user), tables[address], index

    def check_dynamic_lds(self) -> Iterator[str]:
        """The runtime puts it straight after the fixed size."""
        faults = set()
        for user, table, index in self._dynamic_lds_lookups():
            if index is None or not 0 <= index < len(table):
                faults.add(f"does not pass the index by which {user} finds dynamic LDS")
            elif table[index] != self.descriptor.lds_bytes:
                faults.add(f"has its dynamic LDS at {self.descriptor.lds_bytes}, "
                           f"but {user} looks for it at {table[index]}")
        yield from sorted(faults)


def _check_notes(image: Image, listed: list[Metadata], several_notes: bool) -> Iterator[str]:
    if len(image.notes) > 1 and not several_notes or image.descriptors and not image.notes:
        yield f"The image has {len(image.notes)} metadata notes, and must have one."
    counts = Counter(metadata[".symbol"] for metadata in listed)
    for name in image.descriptors:
        if (count := counts.pop(f"{name}.kd", 0)) != 1:
            yield f"Kernel {name} is listed {count} times in the metadata."
    for symbol in counts:
        yield f"The metadata lists {symbol}, which the image does not define."


def _faults(path: Path, image: Image, static_lds: bool, several_notes: bool,
            stack_limits: Mapping[str, int]) -> Iterator[str]:
    listed = [metadata for note in image.notes for metadata in note["amdhsa.kernels"]]
    yield from _check_notes(image, listed, several_notes)
    if not listed:
        return
    processor = image.notes[0]["amdhsa.target"].partition("--")[2].partition(":")[0]
    graph = functools.cache(functools.partial(CallGraph, image, Listing(path)))
    for metadata in listed:
        name = metadata[".symbol"].removesuffix(".kd")
        if not (descriptor := image.descriptors.get(name)):
            continue
        function = image.functions.get(descriptor.entry)
        if not function or function.name != name and function.name in image.descriptors:
            yield f"Kernel {name} starts at {descriptor.entry:#x}, which is not where its code is."
            continue
        stack_scale = descriptor.wavefront_size if descriptor.has_stack_buffer else 1
        kernel = Kernel(descriptor, metadata, processor, graph(stack_scale))
        for fault in (*kernel.check_code(), *kernel.check_vector_registers(),
                      *kernel.check_scalar_registers(), *kernel.check_work_group(),
                      *kernel.check_stack(stack_limits.get(name, DEFAULT_STACK_BYTES)),
                      *kernel.check_lds(static_lds), *kernel.check_dynamic_lds(),
                      *kernel.check_fields(), *kernel.check_arguments(),
                      *kernel.check_metadata()):
            yield f"Kernel {name} {fault}."


def check(image: Path, *, static_lds: bool = False, several_notes: bool = False,
          stack_limits: Mapping[str, int] | None = None) -> list[str]:
    """A sentence for each fault. `static_lds` promises that no launch adds LDS to a kernel.
    `stack_limits` has the kernels for which the program raises HIP's limit on a dynamic stack.

    ROCm's loader has missed kernels in images with several metadata notes, so that is a fault.
    The stock wrapper of LLVM 22 leaves one for each LTO partition, which `several_notes` allows.
    """
    try:
        parsed = Image(image.read_bytes())
    except (ValueError, IndexError, struct.error) as error:
        return [f"{image} cannot be read: {error}."]
    return list(_faults(image, parsed, static_lds, several_notes, stack_limits or {}))
