"""Looks for call graphs that offload-linkd links more slowly than stock, or into a larger image."""

import math
import random
from pathlib import Path

from . import measure, shapes
from .program import Program
from .scenarios import Results, link_of
from .shapes import CallGraph, Language

PROGRAMS = 30
CPU_FACTOR, CPU_ALLOWANCE_S = 1.25, 0.3
IMAGE_FACTOR = 1.1
# These keep a program's compilation, and stock's link of it, to some seconds.
MOST_FILES = 60
MOST_STEPS = 2000
ROW = "  {:>4} {:>12} {:>6} {:>6} {:>6}  {}"


def draw(seed: int) -> tuple[Language, CallGraph]:
    rng = random.Random(f"shape {seed}")

    def up_to(most: int) -> int:
        """Each order of magnitude is as likely as the next."""
        return round(math.exp(rng.uniform(0, math.log(most))))

    functions = 3 * up_to(80)
    language = rng.choice([shapes.HIP, shapes.CUDA])
    # CUDA keeps constants in a bank of 64 KiB.
    table_bytes = 1000 * up_to(60 if language == shapes.CUDA else 1000)
    return language, CallGraph(
        shape=rng.choice(list(shapes.CALLEES)), functions=functions,
        kernels=rng.choice([1, functions, up_to(200)]), steps=up_to(MOST_STEPS // functions) - 1,
        entries=rng.choice([1, functions, up_to(functions)]),
        per_file=max(rng.choice([1, functions, up_to(functions)]),
                     math.ceil(functions / MOST_FILES)),
        noinline_every=rng.choice([0, 0, 1, 3]),
        table_bytes=rng.choice([0, 0, table_bytes]), through_pointers=rng.random() < 0.2)


def broken_limits(results: Results) -> list[str]:
    ours, stock = (measure.median(results.samples[name]) for name in ["cold", "stock"])
    broken = {"CPU time": ours.cpu_s > CPU_FACTOR * stock.cpu_s + CPU_ALLOWANCE_S,
              "image": results.images["cold"].total_bytes
              > IMAGE_FACTOR * results.images["stock"].total_bytes,
              "delegated or retried": bool(results.fallbacks)}
    return [name for name, is_broken in broken.items() if is_broken]


def random_shapes(directory: Path, size: int | None, repeats: int) -> None:
    """Cold links of the programs of the first `size` seeds."""
    print(ROW.format("seed", "stock CPU s", "ours", "image", "units", "").rstrip())
    failures = []
    for seed in range(size or PROGRAMS):
        language, graph = draw(seed)
        link = link_of(Program(directory / str(seed), language.recipe().with_flags("-O3"),
                               graph.generate(language, {})))
        with link.cold_in_turn_with_stock(repeats):
            results = link.results
        ours, stock = (measure.median(results.samples[name]) for name in ["cold", "stock"])
        growth = results.images["cold"].total_bytes / results.images["stock"].total_bytes
        print(ROW.format(seed, f"{stock.cpu_s:.2f}", f"{ours.cpu_s:.2f}", f"{growth:.2f}x",
                         results.units["cold"][0], f"{language.name} {graph.shape}"), flush=True)
        if broken := broken_limits(results):
            failures.append(f"    seed {seed}, {' and '.join(broken)}: {language.name} {graph}")
    print(f"  {len(failures)} of {size or PROGRAMS} take over {CPU_FACTOR}x stock's CPU time plus "
          f"{CPU_ALLOWANCE_S} s, or have an image over {IMAGE_FACTOR}x as large", *failures,
          sep="\n")
