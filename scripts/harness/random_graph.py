"""The graph of direct calls in a random program, whose shape and size its seed decides."""

import random
from dataclasses import dataclass

from .random_text import FILES
from .shapes import CALLEES

# Starting the compiler costs more than all else, so few functions can have a file each.
MOST_OWN_FILES = 4
MOST_NODES = 24


@dataclass(frozen=True)
class Node:
    """A function, named node_ and its number."""

    number: int
    callees: tuple[int, ...]
    steps: int
    is_noinline: bool
    file: int | None  # The number of the program's file that has it. None gives it its own.

    def text(self, constant: int) -> str:
        lines = [*(f"x = (x ^ x >> {3 + step % 11}) * {2 * (constant + step) + 1};"
                   for step in range(self.steps)),
                 *(f"x += node_{callee}(x);" for callee in self.callees),
                 f"return x + global_{self.number % FILES};"]
        body = "".join(f"    {line}\n" for line in lines)
        return (f"{'NOINLINE ' if self.is_noinline else ''}DEVICE unsigned "
                f"node_{self.number}(unsigned x) {{\n{body}}}\n")


def draw(rng: random.Random) -> list[Node]:
    callees = CALLEES[rng.choice(["chain", "tree", "wide-tree", "diamonds"])]
    has_own_files = rng.random() < 0.3
    count = rng.randint(2, MOST_OWN_FILES if has_own_files else MOST_NODES)
    noinline_odds, most_steps = rng.choice([0, 0.5, 1]), rng.choice([2, 10, 40])
    return [Node(number, tuple(callee for callee in callees(number) if callee < count),
                 rng.randint(1, most_steps), rng.random() < noinline_odds,
                 None if has_own_files else rng.randrange(FILES))
            for number in range(count)]
