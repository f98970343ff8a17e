"""A random program's routines: functions in several files that call each other, most of them
noinline, and the kernels that call those. They are for links that cut at direct calls.

What a routine needs from its kernel (registers, stack, shared memory, IDs, hidden arguments) comes
from its statements and its callees'. An edit draws one body again, so those needs change while the
callers' text does not, and what the callers pass changes while the callee's text does not. The
signatures never change, so any versions of the files link together.

A routine calls only those with higher numbers. The exception is the ring, whose members call each
other round and round until their depth is spent.
"""

import random
import re
from dataclasses import dataclass
from string import Template

from . import random_routine_text as text
from .random_group_text import DEFAULT_STACK_BYTES
from .random_targets import Target
from .random_text import FILES, LAUNCH_BOUNDS, MOST_THREADS_WITHOUT_BOUNDS

KERNELS_IN_A_FILE = 2
# Each step is three instructions. The larger counts make a function worth a unit of its own.
STEPS = [0, 0, 10, 180, 260]
FRAME_WORDS = [0, 0, 24, 90, 300]
# Up to four of the ring's frames are on the stack at once, and it has only 16 KiB.
MOST_FRAME_WORDS_IN_RING = 24
# How often a call passes another kind of pointer than its callee usually gets.
STRAY_POINTER_ODDS = 0.08


def _fill(template: str, **fields: object) -> str:
    return Template(template).substitute(fields)


@dataclass(frozen=True)
class Signature:
    number: int
    file: int
    form: str  # One of text.FORMS.
    space: str  # Where its pointer usually points: one of text.POINTERS, or "any".
    binding: str  # "noinline", "weak", "inlinable", or "static" behind an inlinable wrapper.
    next_in_ring: int | None
    is_in_table: bool

    @property
    def parameters(self) -> str:
        depth = "" if self.next_in_ring is None else ", unsigned depth"
        return f"{text.FORMS[self.form][0]} in, unsigned slot, unsigned *at{depth}"

    @property
    def declaration(self) -> str:
        return f"DEVICE {text.FORMS[self.form][0]} routine_{self.number}({self.parameters})"


@dataclass(frozen=True)
class Body:
    statements: tuple[str, ...]
    frame_words: int
    constant: int


@dataclass(frozen=True)
class Caller:
    """A kernel."""

    statements: tuple[str, ...]
    bounds: tuple[int, int] | None
    launch: tuple[tuple[int, int, int], tuple[int, int, int]]


@dataclass
class Share:
    """What one file has of the routines and their kernels."""

    bodies: dict[int, Body]
    callers: dict[str, Caller]


class Routines:
    """Draws the parts of a Share, and writes them. `features` are the program's."""

    def __init__(self, rng: random.Random, target: Target, features: frozenset[str]) -> None:
        self._rng, self._target, self._features = rng, target, features
        count = rng.randint(6, 11)
        first = rng.randrange(1, count - 3)
        ring = range(first, first + rng.randint(1, FILES) if "recursion" in features else first)
        self._after_ring = ring.stop
        self._signatures = []
        for number in range(count):
            in_table = "routine_table" in features and number not in ring and rng.random() < 0.35
            self._signatures.append(Signature(
                number, number % FILES if number in ring else rng.randrange(FILES),
                "word" if in_table or rng.random() < 0.5 else rng.choice(list(text.FORMS)),
                rng.choice([*text.POINTERS, "any"]),
                rng.choice(["noinline"] * 4 + ["weak", "inlinable", "static"]),
                ring[(number - first + 1) % len(ring)] if number in ring else None, in_table))
        self._table = [each for each in self._signatures if each.is_in_table]

    def share(self, file: int) -> Share:
        return Share({each.number: self._body(each) for each in self._signatures
                      if each.file == file},
                     {f"{file}_{n}": self._caller() for n in range(KERNELS_IN_A_FILE)})

    def change_body(self, share: Share) -> None:
        if share.bodies:
            number = self._rng.choice(list(share.bodies))
            share.bodies[number] = self._body(self._signatures[number])

    def change_caller(self, share: Share) -> None:
        share.callers[self._rng.choice(list(share.callers))] = self._caller()

    def has_known_stack(self, shares: list[Share]) -> dict[str, bool]:
        """For each kernel, whether it reaches neither recursion nor a call through a pointer."""
        return {name: not re.search("depth|routine_table", self._reached_code(caller, shares))
                for share in shares for name, caller in share.callers.items()}

    def header_text(self) -> str:
        # Under stock too, ptxas refuses a function that has more registers than a kernel may.
        return _fill(text.HEADER, slots=text.SLOTS, lanes=4 if self._target.is_nvptx else 32,
                     shelves="".join(_fill(text.SHELF, k=k) for k in range(text.SHELVES)),
                     declarations="\n".join(f"{each.declaration};" for each in self._signatures))

    def main_text(self) -> str:
        return _fill(
            text.MAIN, table=", ".join(f"routine_{each.number}" for each in self._table) or "0",
            shelves="\n".join(_fill(text.SHELF_DEFINITION, k=k) for k in range(0, text.SHELVES, 2)))

    def functions_text(self, share: Share) -> str:
        return "".join(self._routine_text(self._signatures[number], body, place)
                       for place, (number, body) in enumerate(share.bodies.items()))

    def kernels_text(self, share: Share, shares: list[Share]) -> str:
        """Like a real program, it raises the limit only on a stack whose size cannot be known."""
        known = self.has_known_stack(shares)
        return "".join(self._kernel_text(name, caller, known[name])
                       for name, caller in share.callers.items())

    def _reached_code(self, caller: Caller, shares: list[Share]) -> str:
        bodies = {number: body for share in shares for number, body in share.bodies.items()}
        code = " ".join(caller.statements)
        for number in sorted(bodies):
            if f"routine_{number}(" in code:
                code += " ".join(bodies[number].statements)
        return code

    def _body(self, owner: Signature) -> Body:
        rng = self._rng
        first_callee = owner.number + 1 if owner.next_in_ring is None else self._after_ring
        callees = self._signatures[first_callee:]
        # A ring's member runs several times, so it makes fewer calls.
        calls = rng.choice([0, 1, 1, 2] if owner.next_in_ring is None else [0, 0, 1])
        statements = [self._need() for _ in range(rng.randint(0, 2))]
        statements += [self._call(callees, owner) for _ in range(calls if callees else 0)]
        if owner.next_in_ring is not None:
            following = self._signatures[owner.next_in_ring]
            statements.append(f"if (depth) {self._direct_call(following, owner, 'depth - 1')}")
        constant = rng.randrange(10, 100)
        statements.append(" ".join(f"x = (x ^ x >> {3 + step % 11}) * {2 * (constant + step) + 1};"
                                   for step in range(rng.choice(STEPS))))
        rng.shuffle(statements)
        frame_words = rng.choice(FRAME_WORDS)
        if owner.next_in_ring is not None:
            frame_words = min(frame_words, MOST_FRAME_WORDS_IN_RING)
        statements = self._holding(statements, ["frame"] if frame_words else [])
        tail = [each for each in callees if each.form == owner.form == "word"
                and each.space == owner.space and each.next_in_ring is None]
        if tail and rng.random() < 0.4:
            statements.append(f"return routine_{rng.choice(tail).number}(x, slot, at);")
        return Body(tuple(statements), frame_words, constant)

    def _caller(self) -> Caller:
        rng = self._rng
        calls = [self._call(self._signatures[rng.choice([0, 0, 3]):], None)
                 for _ in range(rng.randint(1, 3))]
        bounds = rng.choice([None, *LAUNCH_BOUNDS.values()])
        launches = [(groups, (x, y, z)) for groups, (x, y, z) in text.LAUNCHES
                    if not bounds or x * y * z <= bounds[0]]
        return Caller(tuple(self._holding(calls, [])), bounds, rng.choice(launches))

    def _holding(self, statements: list[str], places: list[str]) -> list[str]:
        """Keeps values in `places`, and perhaps in shared memory, while the statements run."""
        rng = self._rng
        places = [*places, *rng.sample(text.POINTERS["shared"], rng.choice([0, 0, 1, 2]))]
        if "dynamic_shared_in_routines" in self._features and rng.random() < 0.2:
            places.append(text.POOL_POINTER)
        return [*(f"HOLD({place});" for place in places), *statements,
                *(f"RELEASE({place});" for place in places)]

    def _need(self) -> str:
        """A statement that asks something of the kernel."""
        rng = self._rng
        needs = [self._many_registers(), f"THROUGH_VGPR({rng.randrange(40, 64)});",
                 f"TOUCH_SGPR({rng.randrange(60, 96)});"]
        if self._target.language == "openmp":
            return rng.choice([*needs * 3, "USE_RUNTIME();"])
        needs += [f"x = x * 7 + {name}({rng.choice('xyyzz')});"
                  for name in ["ITEM", rng.choice(["BLOCK", "BLOCK", "ITEMS", "BLOCKS"])]]
        # The words of the hostcall buffer and the heap.
        return rng.choice([*needs, f"USE_SERVICE({rng.choice([10, 12])});"])

    def _many_registers(self) -> str:
        """Where VGPRs and AGPRs share a file, a kernel gets the most of each that any callee uses,
        and for 1,024 threads the sum must fit in 128. Stock does not see to that: it gives 64 of
        each to a function that calls through a pointer, and 128 VGPRs to its callee."""
        shares_file = self._target.arch in ("gfx90a", "gfx942")
        if "crowded_callees" in self._features:
            return "" if shares_file and self._table else text.CROWD
        if shares_file:
            return f"THROUGH_AGPR({self._rng.randrange(60)});"
        return f"THROUGH_VGPR({self._rng.randrange(64, 180)});"

    def _call(self, callees: list[Signature], owner: Signature | None) -> str:
        """`owner` is the routine that makes it, or None for a kernel."""
        rng = self._rng
        targets = [self._table.index(each) for each in callees if each.is_in_table]
        if targets and rng.random() < 0.3:
            index = f"x & 8 ? {rng.choice(targets)} : {rng.choice(targets)}"
            return self._passing("any", owner, f"x += routine_table[{index}](x, slot, to);")
        # Near callees make long chains.
        return self._direct_call(rng.choice(callees[:3]), owner, "x & 3")

    def _direct_call(self, callee: Signature, owner: Signature | None, depth: str) -> str:
        rest = "slot, to" + ("" if callee.next_in_ring is None else f", {depth}")
        return self._passing(callee.space, owner, _fill(
            text.FORMS[callee.form][3], callee=f"routine_{callee.number}", rest=rest))

    def _passing(self, space: str, owner: Signature | None, call: str) -> str:
        """Gives `call` its pointer, `to`."""
        rng = self._rng
        if rng.random() < STRAY_POINTER_ODDS:
            space = "any"
        if owner and space in (owner.space, "any") and rng.random() < 0.6:
            return f"{{ unsigned *to = at; {call} }}"
        if rng.random() < 0.07:
            return f"{{ unsigned *to = nullptr; {call} }}"
        choices = text.POINTERS | {"other": text.OTHER_POINTERS}
        if not owner and self._target.language != "openmp":
            choices["global"] = [*choices["global"], text.KERNELS_POINTER]
        if "dynamic_shared_in_routines" in self._features:
            choices["shared"] = [*choices["shared"], text.POOL_POINTER]
        place = rng.choice(choices[rng.choice(list(choices)) if space == "any" else space])
        to = "x & 4 ? place : nullptr" if rng.random() < 0.15 else "place"
        return f"{{ unsigned *place = {place}, *to = {to}; HOLD(place); {call} RELEASE(place); }}"

    def _routine_text(self, signature: Signature, body: Body, place: int) -> str:
        kind, argument, result, _ = text.FORMS[signature.form]
        # A static one has a namesake in other files.
        is_static = signature.binding == "static"
        name = f"inner_{place}" if is_static else f"routine_{signature.number}"
        attributes = {"noinline": "NOINLINE", "weak": "WEAK NOINLINE", "inlinable": "",
                      "static": "NOINLINE static"}[signature.binding]
        definition = _fill(
            text.ROUTINE, attributes=attributes, type=kind, name=name, argument=argument,
            parameters=signature.parameters, result=result, n=body.constant,
            frame=_fill(text.FRAME, words=body.frame_words) if body.frame_words else "",
            body="\n    ".join(body.statements))
        if not is_static:
            return definition
        arguments = "in, slot, at" + ("" if signature.next_in_ring is None else ", depth")
        return f"{definition}{signature.declaration} {{ return {name}({arguments}); }}\n"

    def _kernel_text(self, name: str, caller: Caller, has_known_stack: bool) -> str:
        if self._target.language != "openmp":
            kernel = text.CUDA_KERNEL
        else:
            kernel = text.OPENMP_GROUP_KERNEL if caller.bounds else text.OPENMP_KERNEL
        has_pool = "dynamic_shared_in_routines" in self._features
        return _fill(
            text.KERNEL_BODY + kernel, name=name, body="\n    ".join(caller.statements),
            bounds=f"BOUNDS{caller.bounds}" if caller.bounds else "",
            most_threads=caller.bounds[0] if caller.bounds else MOST_THREADS_WITHOUT_BOUNDS,
            groups=caller.launch[0], threads=caller.launch[1],
            stack_bytes=DEFAULT_STACK_BYTES if has_known_stack else text.RAISED_STACK_BYTES,
            pool_bytes=8 * text.SLOTS if has_pool else 0)
