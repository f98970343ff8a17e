"""The programs under programs/run-cases, and running what a link made in the emulator."""

from harness import emulator
from harness.program import read_sources

from .builder import PROGRAMS

ROOT = PROGRAMS / "run-cases"
# Such as "hip/lds".
CASES = sorted(str(path.parent.relative_to(ROOT)) for path in ROOT.glob("*/*/expected"))
HIP_CASES = [case for case in CASES if case.startswith("hip/")]
OPENMP_CASES = [case for case in CASES if case.startswith("openmp/")]


def expected(case):
    return (ROOT / case / "expected").read_text()


def with_common_header(language, sources):
    """A program's files share one directory when it is built."""
    return {"common.h": (ROOT / language / "common.h").read_text(),
            **{name: text.replace('"../common.h"', '"common.h"') for name, text in sources.items()}}


def case_sources(case):
    sources = read_sources(ROOT / case)
    del sources["expected"]
    return with_common_header(case.split("/")[0], sources)


def build_case(build, case, llvm=19, gpu="gfx90a", flags=(), **options):
    """`options` are those of emulator.hip. OpenMP has only LLVM 19."""
    if case in HIP_CASES:
        recipe = emulator.hip(llvm, gpu, **options).with_flags("-O3")
    else:
        assert llvm == 19
        recipe = emulator.openmp(gpu).with_flags("-O2")
    return build(recipe.with_flags(*flags), case_sources(case))


def execute(link, seeds=emulator.SEEDS):
    """What the program prints. It must succeed, and print the same in every order of its waves."""
    runs = [emulator.run(link.output, seed=seed) for seed in seeds]
    for seed, run in zip(seeds, runs):
        assert run.status == 0, f"with EMULATE_SEED={seed}: {run.stderr}{run.stdout}"
        assert run.stdout == runs[0].stdout, f"EMULATE_SEED={seed} differs from {seeds[0]}"
    return runs[0].stdout
