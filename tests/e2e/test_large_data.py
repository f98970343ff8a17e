"""Data that is too large to copy freely: sealed files, manifests, and requests under MAX_MEMORY."""

import random
import select
import shlex
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest

from support import images
from support.frames import HEADER, LINK, VERSION, connect
from support.processes import eventually
from support.tools import write_script

TABLE = random.Random(0).randbytes(3 << 20)


def table_reader(name):
    """Each has its own table, which is past the size from which a blob is a file."""
    text = "".join(f"\\x{byte:02x}" for byte in name.encode() + TABLE)
    return (f'#include "bare.h"\nstatic __device__ const char table[] = "{text}";\n'
            f'extern "C" __global__ void {name}(int *at) {{ *at = table[*at]; }}\n')


@pytest.fixture
def large(build):
    return build.for_target("hip-gfx90a-22", {"main.cu": table_reader("one") + "int main() {}\n",
                                              "other.cu": table_reader("two")})


@pytest.mark.parametrize("shared", ["off", "on"], ids=["plain", "confined"])
def test_large_image_arrives_whole_from_jobs_and_from_the_cache(new_linker, large, shared):
    ours = new_linker(SHARED=shared)
    cold = ours.link(large, SPLIT="max")
    image = images.only_image(cold.output).read_bytes()
    assert b"one" + TABLE in image and b"two" + TABLE in image
    for warm in [ours.link(large, SPLIT="max"), ours.link(large, "-Wl,--save-temps", SPLIT="max")]:
        assert images.only_image(warm.output).read_bytes() == image
    assert ours.link(large, SPLIT="max", VERIFY="on").bytes == cold.bytes


def test_any_one_entry_may_be_evicted(build, new_linker):
    """Another level of optimisation needs the same slices, whose manifest may outlive them."""
    program = build.many_kernels("hip-gfx90a-22", 2)
    expected = new_linker().link(program, "-O1", SPLIT="max").bytes
    for victim in range(100):
        ours = new_linker()
        ours.link(program, SPLIT="max")
        ours.daemon.stop()  # so that it has stored everything
        with closing(sqlite3.connect(f"{ours.daemon.settings['CACHE_DIR']}/cache.sqlite")) as store:
            keys = store.execute("SELECT key FROM entries ORDER BY key").fetchall()
            if victim == len(keys):
                break
            store.execute("DELETE FROM entries WHERE key = ?", keys[victim])
            store.commit()
        ours.daemon.start()
        assert ours.link(program, "-O1", SPLIT="max").bytes == expected
    assert 5 <= victim < 99


@pytest.mark.threads
def test_request_waits_until_it_fits_in_max_memory(new_linker, program):
    ours = new_linker(MAX_MEMORY="100M", STALL_TIMEOUT="0")

    def announce(size):
        return connect(ours, struct.pack(HEADER, b"OLKD", VERSION, LINK, size))

    def admitted():
        return ours.daemon.status()["workers"]["request_bytes"]

    with announce(60 << 20) as first:
        assert eventually(lambda: admitted() == 60 << 20)
        with announce(70 << 20) as second:
            # The daemon shows a waiting client that it is alive.
            assert select.select([second], [], [], 120)[0]
            assert admitted() == 60 << 20
            assert not ours.link(program).was_hit
            first.close()
            assert eventually(lambda: admitted() == 70 << 20)
    assert eventually(lambda: admitted() == 0)


def test_link_that_stays_in_its_host_linker_is_not_waited_for(new_linker, large, tmp_path):
    """This takes the 30 seconds for which it is."""
    ours = new_linker(MAX_MEMORY="1M")
    started = tmp_path / "started"
    linker = write_script(tmp_path / "ld.stuck", f"touch {shlex.quote(str(started))}; read line")
    command = [*large.link_command(ours.new_output()), f"--ld-path={linker}"]
    with subprocess.Popen(ours.daemon.through_shim(command), env=ours.daemon.environment(),
                          stdin=subprocess.PIPE) as stuck:
        assert eventually(started.exists)
        assert ours.daemon.status()["workers"]["request_bytes"] > 1 << 20
        assert ours.link(large).was_hit
        assert stuck.poll() is None
