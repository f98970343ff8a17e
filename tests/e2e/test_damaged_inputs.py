"""A truncated or damaged input gives status 1, its name, and no output."""

import random
import subprocess

import pytest

from harness.toolchain import llvm_tool
from support.libraries import archive
from support.packer import kernel

pytestmark = pytest.mark.alternating

CONTAINER_MAGIC = b"\x10\xff\x10\xad"


@pytest.fixture
def carrier(pack):
    return pack("victim", kernel("victim"), host_source="int host_symbol;")


def assert_refused(link, *names):
    assert (link.returncode, link.files) == (1, set()), link.stderr
    for name in names:
        assert str(name) in link.stderr


def cuts(data):
    return [data[:size] for size in [2, 6, 30, len(data) // 3, len(data) // 2, len(data) - 9]]


@pytest.mark.parametrize("form", ["object", "container", "archive", "host-bitcode"])
def test_truncated_file_is_named(ours, llvm, pack, carrier, tmp_path, form):
    path = carrier if form == "object" else carrier.with_suffix(".container")
    if form == "archive":
        path = archive(tmp_path / "libvictim.a", [carrier])
    if form == "host-bitcode":
        subprocess.run([llvm_tool(llvm, "clang"), "-xc", "-c", "-flto", "-Xclang",
                        f"-fembed-offload-object={path}", "/dev/null", "-o", carrier], check=True)
        path = carrier
    for cut in cuts(path.read_bytes()):
        path.write_bytes(cut)
        assert_refused(ours.call(llvm, path, check=False), path)


def test_archive_cut_between_members_is_named(ours, llvm, pack, carrier, tmp_path):
    library = archive(tmp_path / "libvictim.a", [pack("first", kernel("first")), carrier])
    whole = library.read_bytes()
    library.write_bytes(whole[:whole.index(b"victim.o/")])
    assert_refused(ours.call(llvm, "--whole-archive", library, check=False), library, "truncated")


@pytest.mark.parametrize("thin", [False, True], ids=["full", "thin"])
@pytest.mark.parametrize("part", [b"\x7fELF", CONTAINER_MAGIC, b"BC\xc0\xde"],
                         ids=["object", "container", "bitcode"])
def test_damaged_member_is_named_with_its_archive(ours, llvm, carrier, tmp_path, thin, part):
    library = archive(tmp_path / "libvictim.a", [carrier], thin=thin)
    holder = carrier if thin else library
    holder.write_bytes(holder.read_bytes().replace(part, b"junk"))
    assert_refused(ours.call(llvm, "--whole-archive", library, check=False), f"{library}(",
                   "victim.o)")


def test_truncated_device_bitcode_is_named(ours, llvm, pack):
    code = pack.code("victim", kernel("victim"))
    for cut in cuts(code.read_bytes())[:-1]:
        code.write_bytes(cut)
        carrier = pack.carrier(pack.container(code))
        assert_refused(ours.call(llvm, carrier, check=False), carrier)


def test_flipped_bitcode_links_or_is_named(ours, llvm, carrier):
    """Bitcode has no checksum, so some damage is just another program."""
    whole, rng, refusals = carrier.read_bytes(), random.Random(llvm), 0
    start = whole.index(b"BC\xc0\xde")
    for _ in range(12):
        at = start + rng.randrange(1500)
        carrier.write_bytes(whole[:at] + bytes([whole[at] ^ 0xff]) + whole[at + 1:])
        link = ours.call(llvm, carrier, check=False)
        if link.returncode:
            assert_refused(link, carrier)
            refusals += 1
    assert refusals
