"""The checker that every AMDGPU image goes through: each check can fail, and sound code passes."""

import re
import subprocess

import pytest

from harness import shapes
from harness.amdgpu_checker import check
from harness.toolchain import llvm_tool
from support import images
from support.damage import replaced, with_descriptors, without_lds_indices
from support.packer import amdgpu

PRELUDE = """\
#pragma clang diagnostic ignored "-Winline-asm"
#define APART __attribute__((noinline, visibility("hidden")))
#define USE(...) __asm__ volatile("" ::: __VA_ARGS__)
#define TOUCH(name, code) __asm__ volatile(code ::: name)
#define LDS __attribute__((address_space(3)))
#define AT(array, i) ((volatile __attribute__((address_space(5))) int *)array)[i]
"""
SOUND = """\
static volatile LDS int tile[96] __attribute__((loader_uninitialized));
extern volatile LDS int dynamic_tile[];

APART void hungry(void) { TOUCH("v100", "v_mov_b32 v100, 0"); TOUCH("s70", "s_mov_b32 s70, 0"); }
APART int leaf(int x) { int a[50]; AT(a, x) = 1; AT(a, 49) = 2; return x + 1; }
APART int middle(int x) { volatile int a[100]; a[x] = 1; return leaf(a[1]) + 1; }
APART int tail(int x) { return middle(x + 1); }
APART int recurse(int x) { return x > 1 ? recurse(x - 1) * recurse(x - 2) + x : x; }
APART void store(int x) { tile[95] = x; }
APART int pointed_to(int x) { TOUCH("v60", "v_mov_b32 v60, 0"); return x; }
int (*pointer)(int) = pointed_to;

KERNEL void registers(void) { hungry(); }
KERNEL void deep(int *out) { *out = tail(*out); }
KERNEL void recursive(int *out) { *out = recurse(*out); }
KERNEL void indirect(int *out) { *out = pointer(*out); }
KERNEL void shared(int *out) { store(__builtin_amdgcn_workgroup_size_x()); }
KERNEL void dynamic(int *out) { dynamic_tile[9] = __builtin_amdgcn_workgroup_size_x(); }
KERNEL void plain(void) { tile[95] = 1; }
"""
# Not every processor has that many registers for each of 1,024 threads, which is the default.
FEW_THREADS = ["-Xclang", "-default-function-attr", "-Xclang", "amdgpu-flat-work-group-size=1,256"]
HUNGRY = 'void late(void) { TOUCH("v86", "v_mov_b32 v86, 0"); }\n'
CALLER = "void late(void);\nKERNEL void k(int *out) { late(); }\n"
HIDDEN = '__attribute__((visibility("hidden"))) '
# With most scalar registers taken, the callee's address is kept in a lane of a vector register.
SPILLING_CALLER = HIDDEN + """void late(void);
KERNEL void k(int *out) {
    for (int i = 0; i < *out; i++) { late(); USE(%s); late(); }
}
""" % ", ".join(f'"s{n}"' for n in [*range(4, 32), *range(34, 96)])


@pytest.fixture
def link(pack, llvm, tmp_path):
    """Compiles each source to an object of its own, and links them with lld."""
    def run(*sources, arch="gfx90a", flags=(), link_flags=()):
        objects = [pack.code(f"part{n}", PRELUDE + source, amdgpu(arch), flags, native=True)
                   for n, source in enumerate(sources)]
        subprocess.run([llvm_tool(llvm, "ld.lld"), "-shared", *link_flags, *objects,
                        "-o", tmp_path / "image"], check=True)
        return tmp_path / "image"
    return run


def patched(image, kernel, **fields):
    return written(image, with_descriptors(image.read_bytes(), {kernel: fields}))


def written(image, data):
    copy = image.with_name("patched")
    copy.write_bytes(data)
    return copy


def assert_finds(image, pattern, **options):
    faults = check(image, **options)
    assert any(re.fullmatch(pattern, fault) for fault in faults), (pattern, faults)


@pytest.mark.alternating
@pytest.mark.parametrize("arch, flag", [
    ("gfx90a", "-O0"), ("gfx90a", "-O3"), ("gfx90a", "-mcode-object-version=4"), ("gfx900", "-O1"),
    ("gfx908", "-O2"), ("gfx942", "-O2"), ("gfx1030", "-O2"), ("gfx1100", "-O0"),
    ("gfx1100", "-mwavefrontsize64"), ("gfx1200", "-O2")])
def test_compilers_own_image_is_sound_until_it_is_starved(link, arch, flag):
    image = link(SOUND, arch=arch, flags=[flag, *FEW_THREADS])
    assert check(image) == []
    assert_finds(patched(image, "registers", vgpr_blocks=4),
                 r"Kernel registers is given (20|40) VGPRs, but hungry uses 101\.")
    assert_finds(patched(image, "deep", stack=400, dynamic_stack=0),
                 r"Kernel deep is given 400 bytes of stack, but deep -> tail -> middle -> leaf .*")


def test_each_field_of_a_descriptor_is_held_against_the_code(link):
    image = link(SOUND)
    for kernel, fields, fault in [
        ("registers", {"accum_offset": 24}, "is given 100 VGPRs, but hungry uses 101"),
        ("registers", {"sgpr_blocks": 7},
         "is given 64 SGPRs, but hungry, with (4 for VCC .* uses 75|6 for VCC .* uses 77)"),
        ("indirect", {"vgpr_blocks": 6}, "is given 56 VGPRs, but pointed_to uses 61"),
        ("deep", {"stack": 600}, r"is given 600 bytes of stack, but .* leaf uses at least 6\d\d"),
        ("deep", {"has_stack": 0}, "has its stack switched off, but deep -> .* uses one"),
        ("recursive", {"dynamic_stack": 0},
         "has a stack of fixed size, but recursive -> recurse -> recurse is recursive"),
        ("indirect", {"dynamic_stack": 0},
         "has a stack of fixed size, but its own code calls through a pointer"),
        ("shared", {"lds": 380}, "is given 380 bytes of LDS, but store uses at least 384"),
        ("plain", {"entry": 4}, "starts at 0x.*, which is not where its code is"),
    ]:
        assert_finds(patched(image, kernel, **fields), rf"Kernel {kernel} {fault}\.")


# The hungry function is two calls from the kernel, so only its granules can cover it.
CHAIN = """\
APART void inner(void) { TOUCH("v96", "v_mov_b32 v96, 0"); TOUCH("s70", "s_mov_b32 s70, 0"); }
APART void outer(void) { inner(); inner(); }
KERNEL void k(void) { outer(); }
"""


@pytest.mark.parametrize("arch, flags, granule, llvm", [
    ("gfx803", [], 4, 19), ("gfx900", [], 4, 22), ("gfx908", [], 4, 19), ("gfx90a", [], 8, 22),
    ("gfx942", [], 8, 19), ("gfx950", [], 8, 22), ("gfx1010", [], 8, 19),
    ("gfx1030", ["-mwavefrontsize64"], 4, 22), ("gfx1100", [], 8, 22),
    ("gfx1100", ["-mwavefrontsize64"], 4, 19), ("gfx1200", [], 8, 19),
    ("gfx1201", ["-mwavefrontsize64"], 4, 22)])
def test_one_granule_too_few_is_found_in_each_generation(link, arch, flags, granule):
    image = link(CHAIN, arch=arch, flags=[*flags, *FEW_THREADS])
    assert check(image) == []
    # The field holds one less than the number of blocks.
    assert patched(image, "k", vgpr_blocks=96 // granule).read_bytes() == image.read_bytes()
    assert_finds(patched(image, "k", vgpr_blocks=96 // granule - 1),
                 r"Kernel k is given 96 VGPRs, but inner uses 97\.")
    fewer = re.sub(rb"(?<=\.sgpr_count).", b"\x46", image.read_bytes(), flags=re.S)
    assert_finds(written(image, fewer),
                 r"Kernel k has \.sgpr_count 70 in the metadata, but .* 7\d .*")


@pytest.mark.alternating
@pytest.mark.parametrize("arch, fields, fault", [
    ("gfx90a", {"accum_offset": 26}, "has its AGPRs from 108, beyond its 104 registers"),
    ("gfx90a", {"sgpr_blocks": 14}, "asks for 120 SGPRs, and a wavefront can have 112"),
    ("gfx942", {"has_stack": 0, "stack": 16}, "has its stack switched off, but asks for one"),
    ("gfx908", {"accum_offset": 24}, "has an accum_offset, which gfx908 lacks"),
    ("gfx1100", {"accum_offset": 24}, "has an accum_offset, which gfx1100 lacks"),
    ("gfx1100", {"vgpr_blocks": 32}, "asks for 264 VGPRs, and a wavefront can have 256")])
def test_descriptor_must_be_one_that_the_processor_takes(link, arch, fields, fault):
    assert_finds(patched(link(CHAIN, arch=arch, flags=FEW_THREADS), "k", **fields),
                 rf"Kernel k {fault}\.")


def test_agprs_must_start_where_the_metadata_says_and_end_within_the_grant(link):
    image = link(CHAIN.replace('"s70", "s_mov_b32 s70', '"a11", "v_accvgpr_write_b32 a11'),
                 flags=FEW_THREADS)
    assert check(image) == []
    late_start = patched(image, "k", accum_offset=25)
    assert_finds(late_start, r"Kernel k is given 8 AGPRs, but inner uses 12\.")
    assert_finds(late_start, r"Kernel k has its AGPRs from 100 in the metadata, but from 104 .*")


@pytest.mark.alternating
@pytest.mark.parametrize("version, word", [(4, 3), (5, 10)])
def test_hidden_arguments_must_be_where_code_reads_them(link, version, word):
    image = link("APART long ask(void) {\n"
                 "    return ((__attribute__((address_space(4))) long *)\n"
                 f"            __builtin_amdgcn_implicitarg_ptr())[{word}];\n}}\n"
                 "KERNEL void k(long *out) { *out = ask(); }\n",
                 flags=[f"-mcode-object-version={version}"])
    assert check(image) == []
    at = 8 + 8 * word

    def moved(offset):
        data = image.read_bytes()
        return written(image, replaced(data, b".offset%c" % at, b".offset%c" % offset))

    assert_finds(moved(at + 4),
                 rf"Kernel k has its argument hidden_hostcall_buffer at {at + 4}, and not {at}\.")
    assert_finds(moved(20), r"Kernel k has its argument \w+ at 20, where it overlaps another\.")
    assert_finds(patched(image, "k", kernarg=at),
                 rf"Kernel k is given {at} bytes of arguments, but lists \d+\.")


def test_fixed_stack_of_code_object_4_must_cover_the_calls_beside_recursion(link):
    image = link(SOUND + "KERNEL void k(int *out) { *out = recurse(*out) + middle(*out); }",
                 flags=["-mcode-object-version=4"])
    assert check(image) == []
    assert_finds(patched(image, "k", stack=400),
                 r"Kernel k is given 400 bytes of stack, but k -> middle -> leaf uses .*")


def test_callee_that_uses_only_its_callers_frame_needs_no_more_stack(link):
    image = link("APART void set(__attribute__((address_space(5))) int *at) { *at = 1; }\n"
                 "KERNEL void k(int *out) {\n"
                 "    int a[64];\n    set((__attribute__((address_space(5))) int *)a + *out);\n"
                 "    *out = AT(a, 63);\n}\n")
    assert check(image) == []


def test_lds_of_a_kernel_without_hidden_arguments_is_checked_on_request(link):
    image = link(SOUND)
    assert check(image, static_lds=True) == []
    assert_finds(patched(image, "plain", lds=0),
                 r"Kernel plain is given 0 bytes of LDS, but its own code uses at least 384\.",
                 static_lds=True)


@pytest.mark.parametrize("llvm", [22])
def test_frame_of_variable_size_needs_a_dynamic_stack(link):
    image = link("APART void grow(int n) { *(volatile int *)__builtin_alloca(n) = 1; }\n"
                 "KERNEL void k(int *size) { grow(*size); }\n")
    assert check(image) == []
    assert_finds(patched(image, "k", dynamic_stack=0), r".* k -> grow has a frame of variable .*")


@pytest.mark.alternating
@pytest.mark.parametrize("arch, flags, most_blocks, allowed", [
    ("gfx90a", [], 16, 768), ("gfx908", [], 16, 768), ("gfx1030", [], 16, 896),
    ("gfx1100", [], 24, 896), ("gfx1100", ["-mcumode", "-mwavefrontsize64"], 24, 896)])
def test_registers_must_fit_the_declared_work_group(link, arch, flags, most_blocks, allowed):
    """The compiler's own limit for 1,024 threads is the most that passes."""
    image = link("typedef float Wide __attribute__((ext_vector_type(32)));\n"
                 "KERNEL void k(volatile Wide *v) {\n"
                 "    Wide a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6];\n"
                 "    v[0] = g, v[1] = f, v[2] = e, v[3] = d, v[4] = c, v[5] = b, v[6] = a;\n"
                 "}\n", arch=arch, flags=flags)
    assert check(image) == []
    assert patched(image, "k", vgpr_blocks=most_blocks - 1).read_bytes() == image.read_bytes()
    assert_finds(patched(image, "k", vgpr_blocks=most_blocks),
                 rf"Kernel k declares 1024 threads, but its \d+ VGPRs allow only {allowed}\.")


def test_dynamic_stack_must_cover_the_calls_that_are_known(link):
    image = link(SOUND + """
APART int large(int x) { volatile int a[400]; a[x] = 1; return leaf(a[1]) + recurse(x); }
KERNEL void k(int *out) { *out = large(*out) + pointer(*out); }
""")
    assert check(image) == []
    assert_finds(patched(image, "k", stack=0), r"Kernel k is given 1024 bytes of dynamic stack, "
                 r"but k -> large -> leaf uses at least 18\d\d\.")
    faults = check(patched(image, "k", stack=0), stack_limits={"k": 2048})
    assert all("in the metadata" in fault for fault in faults)
    faults = check(patched(image, "deep", stack=0, dynamic_stack=1))
    assert all("in the metadata" in fault for fault in faults)


# LLVM 19 itself forgets to pass the index.
@pytest.mark.parametrize("llvm", [22])
def test_dynamic_lds_must_be_where_callees_look_and_beyond_their_own(link):
    image = link(SOUND + """
APART void spread(int x) { dynamic_tile[x] = x; }
KERNEL void k(int *x) { spread(*x); store(*x); }
""")
    assert check(image) == []
    early = patched(image, "k", lds=0)
    assert_finds(early, r"Kernel k has its dynamic LDS at 0, but spread looks for it at 384\.")
    assert_finds(early, r"Kernel k .* at 0, but store uses at least 384 bytes of static LDS\.")
    assert_finds(patched(image, "k", lds=400), r"Kernel k .* looks for it at 384\.")
    assert_finds(written(image, without_lds_indices(image.read_bytes())),
                 r"Kernel k does not pass the index by which spread finds dynamic LDS\.")


def test_metadata_must_agree_with_the_descriptors_and_the_code(link):
    image = link(SOUND)
    for fields, key in [({"lds": 512}, "group_segment_fixed_size"),
                        ({"stack": 64}, "private_segment_fixed_size"),
                        ({"kernarg": 4}, "kernarg_segment_size"),
                        ({"dynamic_stack": 0}, "uses_dynamic_stack"),
                        ({"vgpr_blocks": 0}, "vgpr_count"), ({"sgpr_blocks": 0}, "sgpr_count")]:
        assert_finds(patched(image, "indirect", **fields),
                     rf"Kernel indirect has \.{key} \w+ in the metadata, but \w+ in its desc.*")

    data = image.read_bytes()
    assert_finds(written(image, data.replace(b".vgpr_count\x65", b".vgpr_count\x64")),
                 r"Kernel registers has \.vgpr_count 100 in the metadata, but hungry uses 101 .*")
    assert check(written(image, data.replace(b"\xa7deep.kd", b"\xa7peed.kd"))) == [
        "Kernel deep is listed 0 times in the metadata.",
        "The metadata lists peed.kd, which the image does not define."]
    assert_finds(written(image, data.replace(b"AMDGPU\0", b"NOBODY\0")), ".* 0 metadata notes.*")


def test_image_must_have_one_note(link):
    image = link("KERNEL void one(void) {}", "KERNEL void two(void) {}")
    assert check(image) == ["The image has 2 metadata notes, and must have one."]
    assert check(image, several_notes=True) == []


@pytest.mark.alternating
@pytest.mark.parametrize("caller, callee", [
    pytest.param(CALLER, HUNGRY, id="got"),
    pytest.param(HIDDEN + CALLER, HUNGRY, id="direct"),
    pytest.param(SPILLING_CALLER, HUNGRY, id="spilled"),
    pytest.param(CALLER.replace("late", "early"),
                 f"__attribute__((noinline)) {HUNGRY}void early(void) {{ late(); }}", id="tail"),
    pytest.param("extern void (*pointer)(void);\nKERNEL void k(void) { pointer(); }",
                 HUNGRY + "void (*pointer)(void) = late;", id="pointer-in-data"),
    pytest.param("void (*pointer)(void);\nKERNEL void k(void) { pointer(); }",
                 HUNGRY + "extern void (*pointer)(void);\nvoid set(void) { pointer = late; }",
                 id="pointer-from-code")])
def test_callee_that_was_compiled_apart_is_found(link, caller, callee):
    # Neither is called, nor has its address taken.
    bystanders = ('APART void other(void) { TOUCH("v200", "v_mov_b32 v200, 0"); }\n'
                  "int bystander(int x) { other(); return x; }\n")
    image = link(caller, callee, bystanders, flags=["-fPIC", "-fvisibility=default"])
    [fault] = check(image, several_notes=True)
    assert re.fullmatch(r"Kernel k is given \d+ VGPRs, but late uses 87\.", fault)


@pytest.mark.parametrize("arch, register", [("gfx90a", 20), ("gfx908", 90)])
@pytest.mark.parametrize("llvm", [19])
def test_callees_agprs_are_counted(link, arch, register):
    callee = f'void late(void) {{ TOUCH("a{register}", "v_accvgpr_write_b32 a{register}, 0"); }}'
    assert_finds(link(CALLER, callee, arch=arch),
                 rf"Kernel k is given \d+ AGPRs, but late uses {register + 1}\.")


DISPATCH = """\
extern void (*table[])(int);
APART void dispatch(int x) { table[x](x); }
KERNEL void k(int *which) { dispatch(*which); }
KERNEL void direct(int *out) { *out = 1; }
"""
TABLE = "void idle(int x) {}\nvoid late(int);\nvoid (*table[])(int) = {idle, late};\n"
WIDE = 'APART void wide(int x) { TOUCH("v86", "v_mov_b32 v86, 0"); }\n'


def late(body):
    return f"void late(int x) {{ {body}; }}\n"


def dispatch_faults(link, callee, beside_kernel=""):
    """The kernel, its table and the callee are each compiled without the others."""
    image = link(DISPATCH + beside_kernel, TABLE, callee, flags=["-fPIC", "-fvisibility=hidden"])
    return check(image, several_notes=True, static_lds=True)


@pytest.mark.parametrize("callee, clobber, fault", [
    pytest.param(late('TOUCH("a40", "v_accvgpr_write_b32 a40, 0")'), "a40",
                 r"\d+ AGPRs, but late uses 41", id="agprs"),
    pytest.param(late('TOUCH("s90", "s_mov_b32 s90, 0")'), "s90",
                 r"\d+ SGPRs, but late, with \d for VCC and the like, uses 9\d", id="sgprs"),
    pytest.param(WIDE + late("wide(x); wide(x)"), "v86",
                 r"\d+ VGPRs, but wide uses 87", id="callee-of-callee"),
    pytest.param(WIDE + "void (*next)(int) = wide;\n" + late("next(x); next = 0"), "v86",
                 r"\d+ VGPRs, but wide uses 87", id="k-pointer"),
    pytest.param(WIDE + "void (*volatile next)(int);\n" + late("next = x ? wide : late"), "v86",
                 r"\d+ VGPRs, but wide uses 87", id="taken-by-callee")])
def test_kernel_that_calls_through_a_pointer_needs_every_callees_registers(link, callee, clobber,
                                                                           fault):
    faults = dispatch_faults(link, callee)
    assert re.fullmatch(rf"Kernel k is given {fault}\.", faults[0])
    assert not any(found.startswith("Kernel direct") for found in faults)
    # For an unknown callee, LLVM gives a kernel the most that any function beside it needs.
    stand_in = f'void stand_in(void) {{ USE("{clobber}", "v63", "s80"); }}\n'
    assert dispatch_faults(link, callee, stand_in) == []


@pytest.mark.parametrize("llvm", [19])
def test_vcc_of_a_callee_behind_a_pointer_is_counted(link):
    def image(code):
        # Here neither XNACK_MASK nor FLAT_SCRATCH reserves VCC's place.
        return link(TABLE + late(f'TOUCH("s78", "{code}")') + "KERNEL void k() { table[1](0); }",
                    arch="gfx942:xnack-", flags=["-fvisibility=hidden"])

    def sgprs_needed(code):
        faults = " ".join(check(patched(image(code), "k", sgpr_blocks=0)))
        return int(re.search(r"for VCC and the like, uses (\d+)", faults)[1])

    assert [sgprs_needed(f"s_mov_b32 s78, {source}") for source in ["0", "vcc_lo"]] == [79, 81]


@pytest.mark.alternating
@pytest.mark.parametrize("base, index, needed", [
    (1024, "63", 1280), (1024, "x & 63", 1028), (1000, "x % 64u", 1004), (1024, "x", 1)])
def test_kernel_that_calls_through_a_pointer_needs_every_callees_lds(link, base, index, needed):
    callee = late(f"((volatile LDS int *){base})[{index}] = x")
    image = link(DISPATCH + TABLE + callee, flags=["-fvisibility=hidden"])
    assert_finds(patched(image, "k", lds=needed - 1),
                 rf"Kernel k is given {needed - 1} bytes of LDS, but late uses at least {needed}\.",
                 static_lds=True)
    faults = check(patched(image, "k", lds=needed), static_lds=True)
    assert not any("bytes of LDS" in fault for fault in faults)


def test_call_through_a_pointer_in_a_callee_needs_a_dynamic_stack(link):
    image = link(DISPATCH + TABLE + late(""), flags=["-fvisibility=hidden"])
    assert check(image) == []
    assert_finds(patched(image, "k", dynamic_stack=0),
                 r"Kernel k has a stack of fixed size, but dispatch calls through a pointer\.")


@pytest.mark.parametrize("generate", [shapes.dispatcher, shapes.virtual_calls])
def test_stocks_image_with_calls_through_pointers_is_sound(build, stock, llvm, generate):
    program = build(shapes.HIP.recipe(llvm).with_flags("-O2"), generate(shapes.HIP, 3, {}))
    image = images.only_image(stock.link(program).output)
    assert check(image, static_lds=True, several_notes=True) == []
    assert_finds(patched(image, "_Z8kernel_0Pfj", dynamic_stack=0), ".* calls through a pointer.")


def test_lds_that_llvm_19_forgets_behind_a_pointer_is_found(link, llvm):
    """It gives a kernel the LDS that an address-taken function names, but not its callees'."""
    image = link("static volatile LDS int tile[64] __attribute__((loader_uninitialized));\n"
                 "APART void store(int x) { tile[63] = x; }\n"
                 "KERNEL void owner(int *x) { store(*x); }\n" + DISPATCH + TABLE + late("store(x)"))
    forgotten = ["Kernel k is given 0 bytes of LDS, but store uses at least 256."]
    assert check(image, static_lds=True) == (forgotten if llvm == 19 else [])


def test_what_cannot_be_followed_is_a_fault(link):
    assert_finds(link(SOUND, link_flags=["--strip-all"]),
                 r"Kernel deep cannot be checked: deep calls 0x\w+, where no function starts\.")
    image = link('KERNEL void k(void) { __asm__ volatile(".long 0xffffffff"); }')
    assert_finds(image, "Kernel k cannot be checked: k has the unknown instruction .*")
    assert_finds(written(image, image.read_bytes()[:200]), ".*patched cannot be read: .*")


@pytest.mark.alternating
@pytest.mark.parametrize("kind, flags", [("openmp", []), ("hip", []), ("hip", ["--compress"])],
                         ids=["container", "bundle", "compressed"])
def test_every_link_of_ours_is_checked(ours, llvm, pack, kind, flags):
    objects = [pack(name, PRELUDE + source, kind=kind, native=True)
               for name, source in [("caller", CALLER), ("callee", HUNGRY)]]
    with pytest.raises(AssertionError, match="Kernel k is given .* but late uses 87"):
        ours.call(llvm, *objects, *flags)
    link = ours.call(llvm, *objects, *flags, unsound_under_stock="the objects are compiled apart")
    assert len(list(images.amdgpu_images(link.bytes))) == 1
