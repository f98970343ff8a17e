"""Works out from its instructions what one AMDGPU function uses, and what it calls.

A call names its callee only through a register:

    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, 0xfffffe2c
    s_addc_u32 s5, s5, -1
    ...                              perhaps a loop's head, a copy, or a spill and a reload
    s_swappc_b64 s[30:31], s[4:5]

So each function is run on abstract values, along every branch, until nothing changes. The same run
gives the stack pointer at each call, and the addresses of the accesses to LDS and the stack that
are constant, or for LDS have known bounds. Only the low half of a 64-bit address is followed.
"""

import bisect
import functools
import heapq
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .amdgpu_image import Image
from .toolchain import llvm_dir, llvm_tool

# As a callee: whichever function a pointer holds.
INDIRECT = -1
# No GPU has this much LDS, so a larger address is a null pointer or a negative index.
LDS_LIMIT = 1 << 20

LINE = re.compile(r"^\t(.*)// ([0-9A-F]+):", re.M)
REGISTER = re.compile(r"\b([sva])(?:(\d+)|\[(\d+):(\d+)\])")
NEEDS_A_RUN = re.compile(r"pc_b64|\bds_|buffer_|scratch_|\bs32\b")
UNDECODED = re.compile(r"^(?:\.long|\.byte|<unknown>|s_call_|s_\w+_pc_i64|s_set_vgpr_msb).*", re.M)
WRITES_NOTHING = re.compile(r".*_store|ds_write|s_cmp|s_bitcmp|s_setreg|s_setpc|s_waitcnt")
WRITES_TWO = re.compile(r"v_\w+_co_|v_div_scale|v_mad_[iu]64|v_swap|v_(addc|subb)")
COPIES = re.compile(r"s_movk?_[bi]\d+$|v_(dual_)?mov_b(32|64)(_e\d+)?$|v_accvgpr_")
ADDS = re.compile(r"s_addk?(_co)?_[iu]32$|v_add(_nc)?_u32(_e\d+)?$")
INDEXES = re.compile(r"v_(and_b32|lshlrev_b32|lshl_add_u32|lshl_or_b32|or_b32)(_e\d+)?$")
# These use the LDS hardware, but none of its memory.
LDS_WITHOUT_MEMORY = re.compile(r"ds_(b?permute|swizzle|nop|gws|ordered|bvh)")
# An atomic addition through a generic pointer has a branch for LDS, in case it points there.
LDS_JUST_IN_CASE = re.compile(r"ds_(pk_)?add\w*_b?f\d+")


class Stack(NamedTuple):
    """An offset from the stack pointer that the function was entered with."""

    offset: int
    # Where the stack is reached through a buffer, its pointer counts a whole wavefront's bytes.
    is_per_lane: bool = False


@dataclass(frozen=True)
class Lanes:
    """A vector register that scalar ones were spilled to."""

    values: dict[int, "Value"]


@dataclass(frozen=True)
class Bounded:
    """A number from `least` to `most`, such as an index that has been masked."""

    least: int
    most: int


# A set holds the addresses in the image that a register may have, and INDIRECT if it may have
# another. STACK_BUFFER is the descriptor of the stack's buffer. None is an unknown value.
Value = int | Bounded | Stack | Lanes | frozenset[int] | str | None
State = dict[str, Value]
STACK_BUFFER = "stack buffer"


class Instruction(NamedTuple):
    name: str
    # For each operand, its registers or its number.
    operands: tuple[tuple[str, ...] | int, ...]
    offsets: tuple[int, ...]
    written: tuple[str, ...]
    read: tuple[str, ...]
    changes_exec: bool


@dataclass
class Usage:
    """What a function uses itself. The sizes are lower bounds, in bytes."""

    vgprs: int = 0
    agprs: int = 0
    sgprs: int = 0
    uses_vcc: bool = False
    uses_flat_scratch: bool = False
    lds: int = 0
    stack: int = 0
    # Perhaps only its caller's frame, through a pointer.
    touches_stack: bool = False
    has_variable_frame: bool = False
    # Each callee's address, and how much of the stack is in use when it is called.
    calls: set[tuple[int, int]] = field(default_factory=set)
    addresses_taken: set[int] = field(default_factory=set)
    addresses_formed: set[int] = field(default_factory=set)
    # Each callee's address, and what s15 holds for it. From a kernel, that is its index in the
    # tables of LDS addresses. It is None unless it is a constant.
    lds_indices: set[tuple[int, int | None]] = field(default_factory=set)
    undecoded: list[str] = field(default_factory=list)


class Listing:
    """An image's disassembly."""

    def __init__(self, path: Path) -> None:
        llvm = 22 if (llvm_dir(22) / "bin/llvm-objdump").exists() else 19
        lines = LINE.findall(subprocess.check_output(
            [llvm_tool(llvm, "llvm-objdump"), "-d", "--no-show-raw-insn", path.absolute()],
            encoding="latin-1"))
        self.texts: list[str] = [text.rstrip() for text, _ in lines]
        self.addresses = [int(address, 16) for _, address in lines]

    def index(self, address: int) -> int:
        return bisect.bisect_left(self.addresses, address)


def _operand(text: str) -> tuple[str, ...] | int:
    if register := REGISTER.search(text):
        file, only, first, last = register.groups()
        return tuple(f"{file}{n}" for n in range(int(only or first), int(only or last) + 1))
    if number := re.match(r"(?:lit\()?(-?(?:0x[0-9a-f]+|\d+))(?![\d.])", text):
        return int(number[1], 0)
    return ("vcc_lo", "vcc_hi") if text == "vcc" else (text.partition(" ")[0],)


@functools.lru_cache(maxsize=1 << 17)
def _decode(text: str) -> Instruction:
    name, _, rest = text.partition(" ")
    operands = tuple(map(_operand, rest.split(", ")))
    outputs = 0 if WRITES_NOTHING.match(name) else 2 if WRITES_TWO.match(name) else 1
    written, read = (tuple(register for operand in part if isinstance(operand, tuple)
                           for register in operand)
                     for part in (operands[:outputs], operands[outputs:]))
    offsets = tuple(map(int, re.findall(r"offset[01]?:(-?\d+)", rest))) or (0,)
    return Instruction(name, operands, offsets, written, read,
                       changes_exec="exec" in text or "cmpx" in name)


def _signed(number: int, bits: int = 32) -> int:
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


@functools.cache
def _access_bytes(name: str) -> int:
    if words := re.search(r"dword(?:x(\d))?", name):
        return 4 * int(words[1] or 1)
    bits = re.search(r"_[biuf](\d+)", name)
    return int(bits[1]) // 8 if bits else 1


def _join(one: Value, other: Value) -> Value:
    """What is known of a register that has either value."""
    if one == other:
        return one
    if isinstance(one, Lanes) or isinstance(other, Lanes):
        left, right = (side.values if isinstance(side, Lanes) else {} for side in (one, other))
        return Lanes({lane: value for lane in left.keys() | right.keys()
                      if (value := _join(left.get(lane), right.get(lane))) is not None})
    if isinstance(one, frozenset) or isinstance(other, frozenset):
        return frozenset(address for side in (one, other)
                         for address in (side if isinstance(side, frozenset) else [INDIRECT]))
    return None


def _add(one: Value, other: Value) -> Value:
    if isinstance(one, int):
        one, other = other, one
    if one == STACK_BUFFER:
        return one
    if isinstance(other, int) and isinstance(one, int):
        return _signed(one + other)
    if isinstance(other, int) and isinstance(one, Stack):
        return one._replace(offset=one.offset + _signed(other))
    if isinstance(other, int) and isinstance(one, Bounded):
        return _bounded(one.least + _signed(other), one.most + _signed(other))
    return None


def _bounded(least: int, most: int) -> Bounded | None:
    """Numbers that are too large for LDS may wrap around, and are of no interest."""
    return Bounded(least, most) if 0 <= least and most < LDS_LIMIT else None


def _index(operation: str, sources: list[Value]) -> Bounded | None:
    """The bounds of the result of one of INDEXES."""
    first, second = sources[:2]
    if operation == "and_b32":
        return _bounded(0, first) if isinstance(first, int) and first >= 0 else None
    if operation == "or_b32":
        if isinstance(first, int) and isinstance(second, Bounded):
            return _bounded(first, first + second.most)
        return None
    if operation == "lshlrev_b32":
        first, second = second, first
    base = sources[2] if len(sources) > 2 else 0
    if isinstance(first, Bounded) and isinstance(second, int) and isinstance(base, int):
        least, most = first.least << (second & 31), first.most << (second & 31)
        return _bounded(base if operation == "lshl_or_b32" else base + least, base + most)
    return None


def _forget_vector_values(state: State) -> None:
    """Other lanes may have other values. Spills are made for all lanes, and so remain."""
    for name in [name for name, value in state.items()
                 if name[0] in "va" and name[1].isdigit() and not isinstance(value, Lanes)]:
        del state[name]


class _Run:
    """Runs one function. A block's last run has its final state, so only its findings count."""

    def __init__(self, image: Image, listing: Listing, span: range, is_kernel: bool,
                 stack_scale: int) -> None:
        self.image, self.listing, self.span = image, listing, span
        self.is_kernel, self.stack_scale = is_kernel, stack_scale
        self.leaders = {self._branch_target(at) for at in span
                        if listing.texts[at].startswith(("s_branch", "s_cbranch"))}
        self.entry_states: dict[int, State] = {}
        self.pending: list[int] = []
        self.state: State = {}
        self.found = Usage()

    def findings(self) -> list[Usage]:
        self.state = {"s0": STACK_BUFFER} if self.stack_scale > 1 else {}
        if not self.is_kernel:
            self.state["s32"] = Stack(0)
        self._flow_to(self.span.start)
        blocks = {}
        while self.pending:
            start = heapq.heappop(self.pending)
            self.state, self.found = dict(self.entry_states[start]), Usage()
            self._run_block(start)
            blocks[start] = self.found
        return list(blocks.values())

    def _branch_target(self, at: int) -> int:
        words = _signed(int(self.listing.texts[at].split()[-1], 0), 16)
        return self.listing.index(self.listing.addresses[at] + 4 + 4 * words)

    def _flow_to(self, at: int) -> None:
        _forget_vector_values(self.state)
        old = self.entry_states.get(at)
        new = dict(self.state) if old is None else {
            name: value for name in old.keys() | self.state.keys()
            if (value := _join(old.get(name), self.state.get(name))) is not None}
        if new != old:
            self.entry_states[at] = new
            if at not in self.pending:
                heapq.heappush(self.pending, at)

    def _run_block(self, start: int) -> None:
        for at in range(start, self.span.stop):
            if at != start and at in self.leaders:
                return self._flow_to(at)
            # One line may hold two instructions that issue together.
            for instruction in map(_decode, self.listing.texts[at].split(" :: ")):
                name = instruction.name
                if name.startswith(("s_branch", "s_cbranch")):
                    self._flow_to(self._branch_target(at))
                elif name in ("s_swappc_b64", "s_setpc_b64"):
                    self._jump(instruction)
                else:
                    self._execute(instruction, at)
                if name in ("s_branch", "s_setpc_b64", "s_endpgm"):
                    return

    def _value(self, operand: tuple[str, ...] | int) -> Value:
        return operand if isinstance(operand, int) else self.state.get(operand[0])

    def _jump(self, instruction: Instruction) -> None:
        is_call = instruction.name == "s_swappc_b64"
        targets = self._value(instruction.operands[-1])
        if not isinstance(targets, frozenset):
            if not is_call and instruction.operands[-1] == ("s30", "s31"):
                return  # It is the return address.
            targets = frozenset([INDIRECT])
        for target in targets:
            at = self.listing.index(target)
            if not is_call and at in self.span[1:]:
                # A branch that is too long for s_branch.
                self.leaders.add(at)
                self._flow_to(at)
            else:
                depth = self._stack_bytes(self.state.get("s32"))
                self.found.has_variable_frame |= depth is None
                self.found.calls.add((target, depth or 0))
                index = self.state.get("s15")
                self.found.lds_indices.add((target, index if isinstance(index, int) else None))
        # Scalar registers stay, since correct code reads none that the callee has changed.
        _forget_vector_values(self.state)
        for register in instruction.written:
            self.state.pop(register, None)

    def _stack_bytes(self, pointer: Value, is_per_lane: bool = False) -> int | None:
        """How far into the frame `pointer` is. A kernel's frame starts at 0."""
        if self.is_kernel and isinstance(pointer, int):
            pointer = Stack(_signed(pointer), is_per_lane)
        if not isinstance(pointer, Stack):
            return None
        return pointer.offset // (1 if pointer.is_per_lane else self.stack_scale)

    def _execute(self, instruction: Instruction, at: int) -> None:
        name, state = instruction.name, self.state
        results: list[Value] = []
        if name.startswith("ds_"):
            self._access_lds(instruction)
        elif name.startswith(("buffer_load", "buffer_store", "scratch_load", "scratch_store")):
            results = self._access_stack(instruction)
        elif name == "s_getpc_b64":
            results = [frozenset([self.listing.addresses[at] + 4])]
        elif COPIES.match(name) or ADDS.match(name) or not state.keys().isdisjoint(
                instruction.read) or name.startswith(("v_writelane", "v_and_b32")):
            results = self._compute(instruction)
            self._note_escapes(instruction, results)

        for register in instruction.written:
            state.pop(register, None)
        for register, value in zip(instruction.written, results):
            if value is not None:
                state[register] = value
        if instruction.changes_exec:
            _forget_vector_values(state)
        if not self.is_kernel and "s32" in instruction.written:
            size = self._stack_bytes(state.get("s32"))
            self.found.has_variable_frame |= size is None
            self.found.stack = max(self.found.stack, size or 0)

    def _compute(self, instruction: Instruction) -> list[Value]:
        """The values of the registers that it writes, as far as they are known."""
        name, operands = instruction.name, instruction.operands
        values = [self._value(operand) for operand in operands]
        if name.startswith(("s_movk", "s_addk")) and isinstance(values[1], int):
            values[1] = _signed(values[1], 16)
        if COPIES.match(name):
            return [self.state.get(register) for register in instruction.read] or [values[1]]

        first, second = ([None] + values)[-2:]
        if ADDS.match(name):
            if isinstance(first, frozenset) and isinstance(second, int):
                # Only the result of s_getpc moves: pointers that are stepped in a loop would
                # give ever more addresses.
                if not all(map(self._follows_getpc, first)):
                    return [None]
                formed = frozenset(address + _signed(second) for address in first)
                self.found.addresses_formed |= formed
                return [formed]
            return [_add(first, second)]
        if (operation := INDEXES.match(name)) and not isinstance(second, Stack):
            if bounds := _index(operation[1], values[1:]):
                return [bounds]
        if name.startswith("s_cselect"):
            return [_join(first, second)]
        if name.startswith("s_load_") and isinstance(values[1], frozenset):
            slots = [address + second for address in values[1] if isinstance(second, int)]
            if slots and all(slot in self.image.got for slot in slots):
                return [frozenset(self.image.pointers.get(slot, 0) for slot in slots)]
        if name.startswith("v_writelane") and isinstance(second, int):
            lanes = values[0].values if isinstance(values[0], Lanes) else {}
            return [Lanes({lane: value for lane, value in (lanes | {second: first}).items()
                           if value is not None})]
        if name.startswith("v_readlane") and isinstance(first, Lanes) and isinstance(second, int):
            return [first.values.get(second)]
        if name.startswith("flat_"):
            pointer = values[0 if "store" in name else 1]
            if isinstance(pointer, Stack):
                self._use_stack(self._stack_bytes(pointer), instruction)
        return [self._move_stack_pointer(name, first, second)]

    def _follows_getpc(self, address: int) -> bool:
        return self.listing.texts[self.listing.index(address) - 1].startswith("s_getpc")

    def _move_stack_pointer(self, name: str, first: Value, second: Value) -> Value:
        if isinstance(second, Stack):
            first, second = second, first
        if not isinstance(first, Stack) or not isinstance(second, int):
            return None
        if name.startswith(("s_lshr_b32", "v_lshrrev_b32")) and 1 << second == self.stack_scale:
            return Stack(first.offset >> second, is_per_lane=True)
        if name == "s_lshl_b32" and 1 << second == self.stack_scale:
            return Stack(first.offset << second)
        if name.startswith(("s_or_b32", "v_or_b32")):
            return _add(first, second)
        if name.startswith(("s_sub_i32", "s_sub_u32", "s_sub_co_")):
            return _add(first, -second)
        # Aligning a frame adds the least when the stack is aligned already.
        if name == "s_and_b32":
            return first._replace(offset=first.offset & _signed(second))
        if name in ("s_andn2_b32", "s_and_not1_b32"):
            return first._replace(offset=first.offset & ~second)
        return None

    def _note_escapes(self, instruction: Instruction, results: list[Value]) -> None:
        is_scalar = instruction.name.startswith(("s_", "v_writelane", "v_readlane"))
        for value in map(self.state.get, instruction.read):
            if isinstance(value, frozenset) and not (is_scalar and any(results)):
                self.found.addresses_taken |= value
            elif isinstance(value, Stack) and not is_scalar:
                # It makes a pointer to a local variable, so it has a frame.
                self.found.stack = max(self.found.stack, 1)

    def _use_stack(self, offset: int | None, instruction: Instruction) -> None:
        self.found.touches_stack = True
        if offset is not None:
            end = offset + instruction.offsets[0] + _access_bytes(instruction.name)
            self.found.stack = max(self.found.stack, end)

    def _access_stack(self, instruction: Instruction) -> list[Value]:
        name, operands = instruction.name, instruction.operands
        if name.startswith("buffer_"):
            if len(operands) != 4 or self._value(operands[2]) != STACK_BUFFER:
                return []
            data, index, _, base = operands
        else:
            data, index, base = operands
            if "store" in name:
                data, index = index, data
        offset = self._stack_bytes(0 if base == ("off",) else self._value(base))
        if index != ("off",) or offset is None:
            pointer = self._value(index) if base in (0, ("off",)) else None
            self._use_stack(self._stack_bytes(pointer, is_per_lane=True), instruction)
            return []

        self._use_stack(offset, instruction)
        assert isinstance(data, tuple)
        slots = [f"frame{offset + instruction.offsets[0] + 4 * n}" for n in range(len(data))]
        if "load" in name:
            return [self.state.get(slot) for slot in slots]
        for slot, register in zip(slots, data):
            self.state.pop(slot, None)
            if isinstance(self.state.get(register), Lanes):
                self.state[slot] = self.state[register]
        return []

    def _access_lds(self, instruction: Instruction) -> None:
        name = instruction.name
        if LDS_WITHOUT_MEMORY.match(name):
            return
        has_result = re.search("read|load|rtn", name) and len(instruction.operands) > 1
        address = self._value(instruction.operands[1 if has_result else 0])
        if isinstance(address, Bounded):
            address = address.least
        size = _access_bytes(name)
        # An access to two places counts its offsets in elements, or in 64s of them.
        unit = 1 if not re.search(r"[a-z]2(st64)?_|2addr", name) else (
            size * 64 if "st64" in name or "stride64" in name else size)
        if isinstance(address, int) and 0 <= address < LDS_LIMIT and "addtid" not in name:
            self.found.lds = max(self.found.lds, address + max(instruction.offsets) * unit + size)
        elif not LDS_JUST_IN_CASE.match(name):
            self.found.lds = max(self.found.lds, 1)


def function_usage(image: Image, listing: Listing, address: int, is_kernel: bool,
                   stack_scale: int) -> Usage:
    """`stack_scale` is what the stack pointer moves by for each byte of a lane's frame."""
    # A function in assembly may have no size.
    end = address + image.functions[address].size
    if end == address:
        end = min((other for other in image.functions if other > address), default=1 << 64)
    span = range(listing.index(address), listing.index(end))
    text = "\n".join(set(listing.texts[span.start:span.stop]))

    counts = {"s": 0, "v": 0, "a": 0}
    for file, only, _, last in set(REGISTER.findall(text)):
        counts[file] = max(counts[file], int(only or last) + 1)
    usage = Usage(vgprs=counts["v"], agprs=counts["a"], sgprs=counts["s"],
                  uses_vcc="vcc" in text, uses_flat_scratch="flat_scratch" in text,
                  undecoded=sorted(UNDECODED.findall(text)))
    if NEEDS_A_RUN.search(text):
        for block in _Run(image, listing, span, is_kernel, stack_scale).findings():
            usage.lds = max(usage.lds, block.lds)
            usage.stack = max(usage.stack, block.stack)
            usage.touches_stack |= block.touches_stack
            usage.has_variable_frame |= block.has_variable_frame
            usage.calls |= block.calls
            usage.addresses_taken |= block.addresses_taken
            usage.addresses_formed |= block.addresses_formed
            usage.lds_indices |= block.lds_indices
    return usage
