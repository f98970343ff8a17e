"""A cache that cannot be used costs time and one notice. tests/unit/test_store_faults.c has the
sweeps of damage and kills."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.linkers import TIMEOUT_S, run_link
from support.tools import in_own_mounts


def assert_one_notice(link, cache):
    [notice] = link.stderr.splitlines()
    assert f"could not use the cache in {cache}" in notice


def test_cache_that_cannot_be_created_costs_one_notice(ours, new_linker, program):
    link = new_linker(CACHE_DIR="/dev/null/cache").link(program)
    assert_one_notice(link, "/dev/null/cache")
    assert link.bytes == ours.link(program).bytes


@pytest.mark.parametrize("mount", [
    'mount -t tmpfs -o size=4k cache "$0"', 'mount -t tmpfs -o size=160k cache "$0"',
    'mount --bind -o ro "$0" "$0"'], ids=["full", "filling-up", "read-only"])
def test_cache_that_cannot_be_written_costs_one_notice(new_linker, program, mount):
    ours = new_linker()
    expected = ours.link(program, SPLIT="max").bytes
    ours.daemon.stop()
    cache, output = ours.daemon.settings["CACHE_DIR"], ours.new_output()
    link = run_link([*in_own_mounts(mount, cache),
                     *ours.daemon.through_shim(program.link_command(output))], output,
                    ours.daemon.environment(SPLIT="max"))
    assert_one_notice(link, cache)
    assert link.bytes == expected


def test_cache_locked_by_a_stopped_process_costs_one_notice(ours, new_linker, program):
    ours.link(program, "-O1")
    cache = ours.daemon.settings["CACHE_DIR"]
    with closing(sqlite3.connect(f"{cache}/cache.sqlite")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        link = ours.link_uncounted(program, SPLIT="max")
    assert_one_notice(link, cache)
    assert link.bytes == ours.link(program, SPLIT="max").bytes
    assert ours.link(program, SPLIT="max").was_hit


@pytest.mark.threads
def test_cache_deleted_during_a_link_starts_again(ours, new_linker, trapped):
    clang, output, _ = trapped.start(ours)
    shutil.rmtree(ours.daemon.settings["CACHE_DIR"], ignore_errors=True)
    trapped.release()
    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == trapped.link(new_linker()).bytes
    assert trapped.link(ours).was_hit


@pytest.mark.parametrize("seed", range(3))
def test_flipped_bytes_never_reach_an_output_and_the_cache_heals(new_linker, program, seed):
    ours, rng = new_linker(serve=False), random.Random(seed)
    expected = ours.link(program, SPLIT="max").bytes
    if seed == 0:
        ours.daemon.command("stop")
    for path in sorted(Path(ours.daemon.settings["CACHE_DIR"]).iterdir()):
        with open(path, "r+b") as file:
            for _ in range(path.stat().st_size // 1000):
                file.seek(rng.randrange(path.stat().st_size))
                file.write(rng.randbytes(1))
    for _ in range(3):
        assert ours.link_uncounted(program, SPLIT="max").bytes == expected
    healed = ours.link(program, SPLIT="max")
    assert (healed.was_hit, healed.stderr, healed.bytes) == (True, "", expected)
