"""The emulator gives right results for right images, and stops where a GPU would not forgive."""

import re
from collections import namedtuple

import pytest

from harness import emulator, gpu_elf, simulation, toolchain
from harness.toolchain import REPO, Recipe
from support import images, run_cases
from support.builder import PROGRAMS
from support.linkers import Stock

# No code of the product runs in most of these, so sanitizers would find nothing.
pytestmark = pytest.mark.release

GFX9 = ("gfx90a", "gfx942")


def own_sources(name):
    """A program of programs/emulated, with its header beside it."""
    language = "hip" if name.endswith(".hip") else "openmp"
    text = (PROGRAMS / "emulated" / name).read_text().replace(f"run-cases/{language}/", "")
    return run_cases.with_common_header(language, {name: text})


def example_sources(name):
    return {path.name: path.read_text() for path in (REPO / "examples" / name).iterdir()
            if path.suffix in [".cpp", ".hip", ".h"]}


@pytest.mark.parametrize("case, llvm, gpu, flags", [
    ("hip/dynamic-lds-19", 19, "gfx1100", []),
    ("hip/globals", 22, "gfx942", ["--offload-compress"]),
    ("hip/lds", 22, "gfx90a", ["-mcode-object-version=6"]),
    ("hip/stack", 19, "gfx90a", ["-O0"]),
    ("hip/stack", 22, "gfx1100", ["-mwavefrontsize64"]),
    ("hip/stored-once", 22, "gfx942", []),
    ("hip/table", 19, "gfx942", ["-O1", "-mcode-object-version=4"]),
    ("hip/virtual", 22, "gfx1100", ["-O2"]),
    ("openmp/spmd", 19, "gfx1100", []),
    ("openmp/unguarded-region", 19, "gfx942", []),
])
def test_stocks_image_prints_what_is_expected(build, stock, case, llvm, gpu, flags):
    link = stock.link(run_cases.build_case(build, case, llvm, gpu, flags))
    assert run_cases.execute(link) == run_cases.expected(case)


def test_one_of_several_images_is_chosen(build, stock):
    recipe = emulator.hip(19, "gfx1030", "gfx90a", new_driver=False).with_flags("-O2")
    link = stock.link(build(recipe, run_cases.case_sources("hip/globals")))
    assert run_cases.execute(link) == run_cases.expected("hip/globals")
    with pytest.raises(emulator.CannotEmulate, match="has no image"):
        emulator.run(link.output, gpu="gfx942")


@pytest.mark.alternating
@pytest.mark.parametrize("gpu", emulator.GPUS)
@pytest.mark.parametrize("name", ["arithmetic.hip", "memory.hip"])
def test_instructions_compute_what_the_cpu_does(build, stock, llvm, gpu, name):
    for_cpu = build(Recipe(19, ("-pthread",), ("-xc++", "-DCPU")), own_sources(name))
    for_gpu = build(emulator.hip(llvm, gpu).with_flags("-O2"), own_sources(name))
    assert run_cases.execute(stock.link(for_gpu)) == stock.link(for_cpu).run()


def test_openmp_constructs_do_what_they_do_on_the_cpu(build, stock):
    sources = own_sources("constructs.cpp")
    for_gpu = build(emulator.openmp("gfx90a").with_flags("-O2"), sources)
    assert (run_cases.execute(stock.link(for_gpu))
            == stock.link(build(Recipe(19, ()), sources)).run())


def test_grid_simulation_computes_what_the_cpu_does(build, stock):
    sources = simulation.generate(simulation.OPENMP, 5, {})
    # As it is generated, it starts from zeros and prints nothing.
    main = sources["main.c"].replace(simulation.OPENMP.allocate, f"""{simulation.OPENMP.allocate}
        for (int i = 0; i < 3 * 64 * 64; i++) grid[i] = i * 37 % 101 / 50.0;""")
    sources["main.c"] = "#include <stdio.h>\n" + main.replace(
        "64, 64);", '64, 64); for (int i = 0; i < 64 * 64; i++) printf("%a\\n", grid[i]);')

    on_cpu = stock.link(build(Recipe(19, ()), sources)).run()
    on_gpu = run_cases.execute(
        stock.link(build(emulator.openmp("gfx942").with_flags("-O2"), sources)), seeds=[0])
    # The GPU fuses multiplications with additions, and sums in another order.
    assert (list(map(float.fromhex, on_gpu.split()))
            == pytest.approx(list(map(float.fromhex, on_cpu.split())), rel=1e-9))


@pytest.mark.parametrize("name, recipe, output", [
    ("saxpy", toolchain.hip, "2 * 63 + 1 = 127\n"),
    ("integrals", toolchain.openmp, "36 of 36 integrals are right\n"),
], ids=["saxpy", "integrals"])
def test_example_that_we_link_gives_right_results(build, ours, name, recipe, output):
    program = build(emulator.as_library(recipe(19, "gfx90a")).with_flags("-O3"),
                    example_sources(name))
    assert run_cases.execute(ours.link(program), seeds=[0]) == output


@pytest.fixture(scope="module")
def limits(build, tmp_path_factory):
    """Each GPU's library of programs/emulated/limits.hip."""
    stock = Stock(tmp_path_factory.mktemp("limits"))
    return {gpu: stock.link(build(emulator.hip(22, gpu).with_flags("-O2"),
                                  own_sources("limits.hip"))).output for gpu in emulator.GPUS}


# Its place in a kernel's descriptor is counted in bits, as in LLVM's AMDGPUUsage.
Field = namedtuple("Field", "first_bit bits")
RSRC3, RSRC1, RSRC2, PROPERTIES = 352, 384, 416, 448
FIELDS = {
    "lds-bytes": Field(0, 32), "stack-bytes": Field(32, 32), "kernarg-bytes": Field(64, 32),
    "first-agpr": Field(RSRC3, 6), "vgprs": Field(RSRC1, 6), "sgprs": Field(RSRC1 + 6, 4),
    "denormals": Field(RSRC1 + 16, 2), "wgp-mode": Field(RSRC1 + 29, 1),
    "stack": Field(RSRC2, 1), "user-sgprs": Field(RSRC2 + 1, 5),
    "group-id-x": Field(RSRC2 + 7, 1), "group-id-y": Field(RSRC2 + 8, 1),
    "group-id-z": Field(RSRC2 + 9, 1), "item-ids": Field(RSRC2 + 11, 2),
    "stack-buffer": Field(PROPERTIES, 1), "dispatch-pointer": Field(PROPERTIES + 1, 1),
    "kernarg-pointer": Field(PROPERTIES + 3, 1), "flat-scratch": Field(PROPERTIES + 5, 1),
    "wave32": Field(PROPERTIES + 10, 1), "dynamic-stack": Field(PROPERTIES + 11, 1),
}


def with_field_moved(library, kernel, field, amount, directory):
    """A copy of the library, with `amount` added to a field of the kernel's descriptor."""
    contents = bytearray(library.read_bytes())
    image = directory / "image"
    image.write_bytes(gpu_elf.GpuImage(bytes(contents)).data)
    # Descriptors are in the first segment, where an address is also an offset in the image.
    [address] = [at for at, names in images.symbols(image).items() if f"{kernel}.kd" in names]
    start = gpu_elf.HEADER.search(contents).start() + address
    descriptor = int.from_bytes(contents[start:start + 64], "little")
    assert 0 <= (descriptor >> field.first_bit) % 2 ** field.bits + amount < 2 ** field.bits
    contents[start:start + 64] = (descriptor + (amount << field.first_bit)).to_bytes(64, "little")
    (directory / "changed.so").write_bytes(contents)
    return directory / "changed.so"


def numbers(run):
    assert run.status == 0, run.stderr
    return [int(line) for line in run.stdout.split()]


# What each kernel leaves in the 768 words that the program prints.
RIGHT = {"everything": [100 * (95 - item + 8) + group for group in range(8) for item in range(96)],
         "recursive": [15] * 192 + [0] * 576, "denormal": [1] * 192 + [0] * 576,
         "crowded": [1] * 768}


@pytest.mark.parametrize("gpu", emulator.GPUS)
def test_descriptors_as_they_are_linked_suffice(limits, gpu):
    assert {kernel: numbers(emulator.run(limits[gpu], kernel)) for kernel in RIGHT} == RIGHT


def on(gpus, field, kernel, amount, message):
    return [pytest.param(gpu, field, kernel, amount, message, id=f"{field}{amount:+}-{gpu}")
            for gpu in gpus]


@pytest.mark.parametrize("gpu, field, kernel, amount, message", [
    *on(emulator.GPUS, "lds-bytes", "everything", -1, "`ds_.* LDS byte 383, beyond the 383 bytes"),
    # A frame is padded to 16 bytes.
    *on(emulator.GPUS, "stack-bytes", "everything", -17, "_store_.* bytes of fixed stack"),
    *on(emulator.GPUS, "stack", "everything", -1, "stack"),
    *on(emulator.GPUS, "dynamic-stack", "recursive", -1, "at _Z7descendj.* bytes of fixed stack"),
    *on(emulator.GPUS, "kernarg-bytes", "denormal", -1, "beyond the 11 bytes of arguments"),
    *on(GFX9, "vgprs", "everything", -1, "`v_accvgpr_write.* a15 is beyond the 8 AGPRs"),
    *on(GFX9, "first-agpr", "everything", -1, "`v_mov_b32.* v47 is beyond the 44 VGPRs"),
    *on(GFX9, "sgprs", "everything", -1, "`s_mov_b32.* s89 .* beyond the 88 SGPRs"),
    *on(["gfx1100"], "vgprs", "everything", -1, "`v_mov_b32.* v47 is beyond the 40 VGPRs"),
    *on(GFX9, "user-sgprs", "everything", -1, "user SGPRs"),
    *on(emulator.GPUS, "dispatch-pointer", "everything", -1, "outside the device's memory"),
    *on(emulator.GPUS, "kernarg-pointer", "everything", -1, "outside the device's memory"),
    *on(emulator.GPUS, "group-id-x", "everything", -1, "outside the device's memory|stack"),
    *on(emulator.GPUS, "group-id-y", "everything", -1, "outside the device's memory|stack"),
    *on(emulator.GPUS, "group-id-z", "everything", -1, "outside the device's memory|stack"),
    *on(emulator.GPUS, "item-ids", "everything", -1, "LDS byte"),
    *on(["gfx90a"], "stack-buffer", "everything", -1, "outside the device's memory"),
    *on(["gfx90a"], "flat-scratch", "everything", -1, "FLAT_SCRATCH, which has not been set up"),
    *on(["gfx1100"], "wave32", "everything", -1, "waves of 64"),
    *on(["gfx1100"], "wgp-mode", "crowded", -1, "32 waves does not fit a compute unit"),
    *on(emulator.GPUS, "vgprs", "crowded", +1, "waves does not fit a compute unit"),
])
def test_wrong_descriptor_is_a_fault(limits, tmp_path, gpu, field, kernel, amount, message):
    run = emulator.run(with_field_moved(limits[gpu], kernel, FIELDS[field], amount, tmp_path),
                       kernel)
    assert run.is_gpu_fault
    assert re.search(f"kernel {kernel}: .*({message})", run.stderr), run.stderr


@pytest.mark.parametrize("gpu", emulator.GPUS)
def test_descriptor_decides_whether_denormals_are_flushed(limits, tmp_path, gpu):
    flushing = with_field_moved(limits[gpu], "denormal", FIELDS["denormals"], -3, tmp_path)
    assert numbers(emulator.run(flushing, "denormal")) == [0] * 768


@pytest.mark.parametrize("choice, message", [
    ("too-deep", "beyond the 1024 bytes of dynamic stack"),
    ("far-too-deep", "beyond the 16384 bytes of dynamic stack"),
    ("bounded", "a work-group of 96 is beyond its max_flat_workgroup_size of 64"),
    ("too-much-lds", "65537 bytes of LDS do not fit a compute unit"),
    ("overrun", "outside the device's memory"),
    ("trap", "it traps"),
    ("endless", "a work-group has run 100000 instructions"),
])
def test_wrong_program_is_a_fault(limits, choice, message):
    for library in limits.values():
        run = emulator.run(library, choice, steps=100_000)
        assert run.is_gpu_fault and message in run.stderr, run.stderr


@pytest.mark.parametrize("kernel", ["unknown", "undecodable"])
def test_unknown_instruction_is_an_error(limits, kernel):
    for library in limits.values():
        with pytest.raises(emulator.CannotEmulate, match=f"kernel {kernel}: .*unknown instruction"):
            emulator.run(library, kernel)


@pytest.mark.parametrize("gpu", emulator.GPUS)
def test_what_is_not_set_up_is_garbage_that_the_seed_decides(limits, gpu):
    """The words come from a VGPR, an SGPR, LDS, the stack, and between the hidden arguments."""
    first, again, other = (numbers(emulator.run(limits[gpu], "unset", seed=seed))[:5]
                           for seed in [1, 1, 2])
    assert first == again
    assert len({0, *first, *other}) == 11


@pytest.mark.parametrize("gpu", emulator.GPUS)
def test_either_wave_can_win_a_race(limits, gpu):
    winners = {numbers(emulator.run(limits[gpu], "race", seed=seed))[0] for seed in emulator.SEEDS}
    assert winners == {0, 64}


def test_file_that_is_no_library_is_an_error(tmp_path):
    (tmp_path / "notes.so").write_text("not a library")
    with pytest.raises(emulator.CannotEmulate, match="notes.so: file too short"):
        emulator.run(tmp_path / "notes.so")
