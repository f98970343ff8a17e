"""After any edit, a warm link gives a cold one's bytes, and a program that behaves as stock's.

SOUNDNESS_SEEDS=FIRST-LAST and SOUNDNESS_EDITS=N (for each seed) choose a longer run.
"""

import os
import random
import shutil

import pytest

from harness import toolchain
from harness.program import Program
from support.libraries import archive
from support.random_program import RandomProgram

FIRST_SEED, LAST_SEED = map(int, os.environ.get("SOUNDNESS_SEEDS", "0-3").split("-"))
EDITS = int(os.environ.get("SOUNDNESS_EDITS", "5"))
FLAGS = [["-O2"], ["-O1"], ["-O3"], ["-O2", "-g"], ["-O0"]]


def link_inputs(program, model):
    archived = {file.name for file in model.files if file.is_archived}
    members = [program.object(name) for name in model.order if name in archived]
    objects = [program.object(name) for name in model.order if name not in archived]
    return [*objects, archive(program.directory / "libfiles.a", members)] if members else objects


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_random_edits_never_give_a_stale_or_wrong_program(new_linker, stock, tmp_path, seed):
    model = RandomProgram(random.Random(seed))
    recipe = toolchain.openmp([19, 22][seed % 2]).with_flags(*FLAGS[seed % len(FLAGS)])
    program = Program(tmp_path / "sources", recipe.compiling_with("-fno-rtti"), model.sources())
    # No entry fits in the second one's cache, so each of its links is cold.
    warm, cold = new_linker(), new_linker(MAX_SIZE="1B")
    warm.link(program, SPLIT="max")

    history, hits = [], 0
    for _ in range(EDITS):
        edit, name = model.edit()
        history.append(f"{edit} {name}")
        if edit == "save_to_new_inode":
            program.save_to_new_inode(name)
        program.update(model.sources())
        inputs = link_inputs(program, model)
        links = [warm.link(program, inputs=inputs, SPLIT="max"),
                 cold.link(program, inputs=inputs, SPLIT="max"), stock.link(program, inputs=inputs)]
        ours, fresh, expected = links

        assert fresh.units["compiled"] > 1
        assert cold.daemon.status()["cache"]["entries"] == 0
        assert ours.bytes == fresh.bytes, history
        if ours.run() != expected.run():
            # OpenMPOpt has a fault that units are guarded against, and a whole program is not.
            expected = stock.link(program, "-O0", inputs=inputs)
        assert ours.run() == expected.run(), history
        hits += ours.units["hit"]
        for link in links:
            shutil.rmtree(link.output.parent)
    assert hits > 0
