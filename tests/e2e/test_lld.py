"""HIP's old driver, its default, which runs lld for each architecture and no wrapper."""

import re
import shlex
import subprocess

import pytest

from harness import toolchain
from harness.program import Program
from support import images
from support.builder import PROGRAMS
from support.libraries import ANSWER_CALLER, archive
from support.linkers import run_link
from support.packer import ASK, NEVER_INLINE, SCALE, SCALE_CALLER, kernel
from support.tools import write_script

ARCHS = ["gfx908", "gfx90a"]


@pytest.fixture
def default_hip(build, llvm):
    return lambda sources=None, archs="gfx90a": build.for_target(f"hip-{archs}-{llvm}", sources,
                                                                 new_driver=False)


def resources(link):
    return {arch: images.kernels(image)
            for arch, image in images.device_images(link.output).items()}


def kernels_anywhere(link, tmp_path):
    """Those of a file with one image, however it is packed."""
    [image] = images.amdgpu_images(link.bytes)
    (tmp_path / "image").write_bytes(image)
    return images.kernels(tmp_path / "image")


def source(text):
    return f'#include "bare.h"\n{text}\n'


def writer(name, value=1):
    return source(f'extern "C" __global__ void {name}(int *out) {{ *out = {value}; }}')


def test_kernels_resources_and_registration_equal_stocks(default_hip, ours, stock):
    program = default_hip(archs="+".join(ARCHS))
    link, expected = ours.link(program, "-no-pie", SPLIT="max"), stock.link(program, "-no-pie")

    assert link.links["miss"] == len(ARCHS) and link.units["compiled"] > 2 * len(ARCHS)
    assert link.stderr == ""
    assert resources(link) == resources(expected) and sorted(resources(link)) == ARCHS
    assert link.registration_calls() == expected.registration_calls() != []
    assert (images.exported(images.device_images(link.output)["gfx90a"])
            == images.exported(images.device_images(expected.output)["gfx90a"]))


@pytest.mark.alternating
@pytest.mark.parametrize("flags", [["-O0"], ["-O3"], ["-O2", "-mllvm", NEVER_INLINE],
                                   ["-O2", "-foffload-lto=thin"]], ids=" ".join)
def test_one_module_has_llds_instructions(build, ours, stock, llvm, flags):
    program = build(build.recipe(f"hip-gfx90a-{llvm}", new_driver=False).with_flags(*flags),
                    "kernels")
    link = ours.link(program, SPLIT="off")
    assert images.amdgpu_code(link.output) == images.amdgpu_code(stock.link(program).output) != {}


def test_temporary_names_are_in_no_key(default_hip, ours):
    cold, warm = (ours.link(default_hip()) for _ in range(2))
    assert not cold.was_hit and warm.was_hit
    assert images.hip_bundle(warm.output) == images.hip_bundle(cold.output)


def test_edit_compiles_one_unit_for_each_architecture(build, ours, llvm, tmp_path):
    recipe = build.recipe(f"hip-{'+'.join(ARCHS)}-{llvm}", new_driver=False)
    program = Program(tmp_path / "source", recipe, {
        "bare.h": (PROGRAMS / "bare.h").read_text(), "one.cu": writer("one"),
        "two.cu": writer("two") + "int main() {}"})
    output = tmp_path / "solver"
    ours.link(program, "-o", output, SPLIT="max")
    program.update({"one.cu": writer("one", 0x4242)})
    link = ours.link(program, "-o", output, SPLIT="max")

    assert link.units["compiled"] == len(ARCHS)
    assert all(images.amdgpu_mentions(image, 0x4242)
               for image in images.device_images(output).values())
    explanation = ours.daemon.explanation()
    assert explanation["output"] == str(output)
    assert {image["arch"]: [(each["symbol"], each["cause"]) for unit in image["units"]
                            for each in unit["kernels"]]
            for image in explanation["images"]} == {arch: [("one", "code")] for arch in ARCHS}


def test_units_are_shared_with_the_wrappers_links(ours, pack):
    code = pack.code("one", kernel("one"))
    ours.call(pack.llvm, pack.carrier(pack.container(code, kind="hip")))
    link = ours.call_lld(pack.llvm, code)
    # The wrapper of 19 runs LTO itself, with other settings than lld's.
    assert link.was_hit == (pack.llvm == 22)


@pytest.mark.alternating
@pytest.mark.parametrize("flags", [["--emit-static-lib"], ["-shared"], ["--offload-compress"],
                                   ["-r"]], ids=" ".join)
def test_kind_of_output(build, ours, stock, llvm, tmp_path, flags):
    recipe = toolchain.bare_hip(llvm, "gfx90a", new_driver=False).with_flags("-O2")
    recipe = recipe.compiling_with("-xhip", "-fPIC")
    program = build(recipe.linking_with("-Wl,--unresolved-symbols=ignore-all"), "kernels")
    link = ours.link(program, *flags)
    assert link.links["miss"] == 1
    assert kernels_anywhere(link, tmp_path) == kernels_anywhere(stock.link(program, *flags),
                                                                tmp_path)


@pytest.mark.parametrize("lto, links", [("-foffload-lto", 1), ("-fno-offload-lto", 0)])
def test_single_file_without_relocatable_code(ours, llvm, tmp_path, lto, links):
    """Without LTO, clang has generated the code by the time that it runs lld."""
    (tmp_path / "one.hip").write_text(writer("one"))
    command = [str(toolchain.llvm_tool(llvm, "clang")), "-nogpuinc", "-nogpulib", lto, "-O2",
               "--offload-arch=gfx90a", f"-I{PROGRAMS}", "-c", str(tmp_path / "one.hip")]
    output, expected = (ours.new_output().with_name("one.o") for _ in range(2))
    run_link(ours.daemon.through_shim(command), output, ours.daemon.environment())
    run_link(command, expected, toolchain.environment())

    assert images.amdgpu_code(output) == images.amdgpu_code(expected) != {}
    counts = ours.daemon.status()["links"]
    assert (counts["total"], counts["miss"]) == (links, links)
    if links:
        assert ours.daemon.explanation()["output"] == str(output)


@pytest.mark.parametrize("form", ["path", "-l", "thin"])
@pytest.mark.alternating
def test_static_library_of_bundles(default_hip, ours, stock, tmp_path, form):
    program = default_hip({**ANSWER_CALLER, "unused.cu": writer("unused"), "answer.cu": source(
        'extern "C" __device__ int answer() { return 0x4242; }\nint anchor;')})
    main, *members = program.objects
    library = archive(tmp_path / "libanswer.a", members, thin=form == "thin")
    inputs = [main, *([f"-L{tmp_path}", "-lanswer"] if form == "-l" else [library])]
    link = ours.link(program, inputs=inputs, SPLIT="max")
    assert resources(link) == resources(stock.link(program, inputs=inputs))
    assert images.amdgpu_mentions(images.only_image(link.output), 0x4242)


MEMBERS = {
    "ask": ASK,
    "first": kernel("first") + "int deep(void);\nint answer(void) { return deep() + 0x1000; }",
    "second": kernel("second") + "int answer(void) { return 0x2222; }",
    "deep": kernel("with_deep") + "int deep(void) { return 0x333; }",
    "weak": "__attribute__((weak)) int answer(void) { return 0x4444; }",
    "maybe": ("__attribute__((weak)) int deep(void);\n"
              "KERNEL void maybe(int *out) { *out = deep ? 0x5555 : 0x6666; }"),
    "spare": kernel("spare")}


@pytest.mark.alternating
@pytest.mark.parametrize("line", [
    "ask.bc [first,second,deep,spare]",
    "ask.bc [second,first,deep]",
    "[deep,first] [second] ask.bc",
    "ask.bc [deep] [first] [second]",
    "ask.bc weak.bc [second]",
    "ask.bc [second] weak.bc",
    "maybe.bc [deep]",
    "ask.bc --whole-archive [second,spare] --no-whole-archive [deep]",
    "ask.bc --start-lib first.bc deep.bc spare.bc --end-lib",
    "--whole-archive ask.bc --start-lib second.bc first.bc spare.bc --end-lib",
    "ask.bc -L. -lsecond",
    "ask.bc -L. -l:libsecond.a",
    "empty ask.bc [] second.bc empty",
    "ask.bc @second"])
def test_members_are_chosen_as_lld_chooses_them(ours, stock, pack, tmp_path, line):
    """[A,B] is an archive. Each member has a kernel, which shows whether it was taken."""
    code = {name: pack.code(name, text) for name, text in MEMBERS.items() if name in line}
    (tmp_path / "empty").touch()
    if "second" in code:
        archive(tmp_path / "libsecond.a", [code["second"]])
        (tmp_path / "second").write_text(f'"{code["second"]}"\r\n')
    words = []
    for at, word in enumerate(line.split()):
        if word.startswith("["):
            words.append(archive(tmp_path / f"{at}.a",
                                 [code[name] for name in re.findall(r"\w+", word)]))
        else:
            words.append(re.sub(r"^(@|-L|(?!-))", lambda start: f"{start[0]}{tmp_path}/", word))

    link = ours.call_lld(pack.llvm, *words, SPLIT="max")
    expected = stock.call_lld(pack.llvm, *words)
    assert link.links["miss"] == 1
    assert images.amdgpu_instructions(link.output) == images.amdgpu_instructions(expected.output)


def test_link_that_takes_no_member_gives_llds_empty_image(ours, stock, pack, tmp_path):
    library = archive(tmp_path / "libspare.a", [pack.code("spare", kernel("spare"))])
    assert ours.call_lld(pack.llvm, library).bytes == stock.call_lld(pack.llvm, library).bytes


@pytest.mark.parametrize("new_driver", [False, True], ids=["lld", "wrapper"])
def test_program_with_no_kernels_or_variables(build, ours, stock, llvm, new_driver):
    program = build.for_target(f"hip-gfx90a-{llvm}", {"main.cu": "int main() {}"},
                               new_driver=new_driver)
    assert ours.link(program).run() == stock.link(program).run()


@pytest.mark.parametrize("words", [["-mllvm", NEVER_INLINE], [f"-mllvm={NEVER_INLINE}"],
                                   [f"-plugin-opt={NEVER_INLINE}"], ["--plugin-opt", "O0"],
                                   ["--lto-O0", "--lto-CGO0"]], ids=" ".join)
@pytest.mark.alternating
def test_option_steers_optimisation_as_in_lld(ours, stock, pack, words):
    code = [pack.code("caller", SCALE_CALLER), pack.code("scale", SCALE)]
    plain, link = (images.amdgpu_instructions(ours.call_lld(pack.llvm, *code, *more).output)
                   for more in [[], words])
    assert link != plain
    assert link == images.amdgpu_instructions(stock.call_lld(pack.llvm, *code, *words).output)


def test_extra_compile_options_reach_it(ours, pack):
    code = [pack.code("caller", SCALE_CALLER), pack.code("scale", SCALE)]
    link = ours.call_lld(pack.llvm, *code, "-plugin-opt=O3", EXTRA_COMPILE_OPTIONS="-O0")
    assert "scale" in images.amdgpu_instructions(link.output)


def test_error_names_the_source_and_the_program(default_hip, ours):
    link = ours.link(default_hip(ANSWER_CALLER), check=False)
    assert link.returncode and link.links["failed"] == 1 and link.files == set()
    assert re.search(r"undefined.*answer", link.stderr) and "main.cu" in link.stderr
    assert not re.search(r"-[0-9a-f]{6}\.", link.stderr)
    explanation = ours.daemon.explanation()
    assert (explanation["output"], explanation["result"]) == (str(link.output), "failed")


def test_error_names_the_archive(default_hip, ours, tmp_path):
    program = default_hip()
    library = archive(tmp_path / "libstate.a", program.objects[1:])
    link = ours.link(program, inputs=[*program.objects, library], check=False)
    assert re.search(r"duplicate .* in \S*state\.cu and in libstate\.a\(\S*state\.cu\)",
                     link.stderr)


def test_other_uses_go_to_the_callers_own_lld(new_linker, stock, pack):
    ours = new_linker(serve=False)
    native, host = pack.code("one", kernel("one"), native=True), pack.host_object("host", "int x;")
    assert ours.call_lld(pack.llvm, native).bytes == stock.call_lld(pack.llvm, native).bytes
    for words in [["-flavor", "gnu", "-shared", host, "-o", "program"],
                  ["-flavor", "gnu", "--version"], ["-flavor", "wasm", "absent"], []]:
        link, expected = (linker.call_exactly(pack.llvm, *words, tool="lld", check=False)
                          for linker in [ours, stock])
        assert ((link.returncode, link.stdout, link.stderr, link.files)
                == (expected.returncode, expected.stdout, expected.stderr, expected.files))
    assert ours.daemon.status()["pid"] is None


def test_lld_that_the_user_chose_gets_the_link(default_hip, ours, llvm, tmp_path):
    real = shlex.quote(str(toolchain.llvm_tool(llvm, "lld")))
    chosen = write_script(tmp_path / "tools/lld", f'echo chosen; exec {real} "$@"')
    ours.daemon.variables["COMPILER_PATH"] = str(chosen.parent)
    ours.makes_stock_images = True
    link = ours.link(default_hip(), SPLIT="max")
    assert link.units["compiled"] == 1
    assert "chosen\n" in link.stderr and f"chose {chosen} as its linker" in link.stderr


def test_disable_gives_stocks_bytes_uncounted(default_hip, ours, stock):
    link = ours.link(default_hip(), DISABLE="on", unsound_under_stock="it has several notes")
    assert link.links["total"] == 0
    assert images.hip_bundle(link.output) == images.hip_bundle(stock.link(default_hip()).output)


def test_compare(default_hip, ours):
    command = default_hip(archs="+".join(ARCHS)).link_command(ours.new_output())
    report = subprocess.check_output([ours.daemon.executable, "compare", "--", *command],
                                     env=ours.daemon.environment(), text=True)
    assert re.findall(r"HIP (\w+): the same instructions in", report) == ARCHS
