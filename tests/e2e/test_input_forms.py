"""The forms in which device code reaches a link, and which of it is taken."""

import os
import re
import shlex
import subprocess

import pytest

from harness import toolchain
from support import images
from support.builder import OPENMP_OUTPUT
from support.libraries import archive
from support.packer import (ANSWER, ASK, GFX90A, LOADER_OUTPUT, SM_80, VALUE, X86_64, amdgpu,
                            kernel, offload_entry)

pytestmark = pytest.mark.alternating

OTHER_ANSWER = "int answer(void) { return 7777; }\n"
NEEDS_MISSING = "int missing(void);\nKERNEL void unwanted(int *out) { *out = missing(); }\n"
MEMBER_PROGRAM = {
    "main.c": '#include <stdio.h>\nint offloaded(void);\n'
              'int main(void) { printf("%d\\n", offloaded()); }\n',
    "member.c": f"""\
int offloaded(void) {{
    int value = 0;
#pragma omp target map(from : value)
    value = {VALUE};
    return value;
}}
"""}


def assert_answered(link):
    assert images.amdgpu_mentions(images.only_image(link.output), VALUE)


def assert_unanswered(link):
    assert link.returncode == 1
    assert "undefined" in link.stderr and "answer" in link.stderr


@pytest.fixture
def ask(pack):
    return pack("ask", ASK)


@pytest.fixture
def answer(pack):
    return pack("answer", ANSWER)


def test_thin_archive_names_members_relative_to_itself(ours, llvm, ask, answer, tmp_path):
    (tmp_path / "lib").mkdir()
    subprocess.run(["ar", "rcsT", "lib/libanswer.a", answer.name], cwd=tmp_path, check=True)
    assert_answered(ours.call(llvm, ask, f"-L{tmp_path}/lib", "-lanswer"))


def test_bstatic_prefers_the_archive_to_the_shared_library(ours, llvm, pack, ask, answer, tmp_path):
    archive(tmp_path / "libanswer.a", [answer])
    ours.call(llvm, pack.host_object("empty", "")).output.rename(tmp_path / "libanswer.so")
    words = [ask, f"-L{tmp_path}", "-Bstatic"]
    assert_answered(ours.call(llvm, *words, "-lanswer"))
    assert_unanswered(ours.call(llvm, *words, "-Bdynamic", "-lanswer", check=False))


@pytest.mark.parametrize("script", [
    "INPUT({0}/answer.o)", "/* Two libraries. */ GROUP ( libempty.a AS_NEEDED ( -lanswer ) )",
    'INPUT("{0}/libanswer.a")'], ids=["object", "group", "quoted"])
def test_linker_script_names_inputs(ours, llvm, ask, answer, tmp_path, script):
    archive(tmp_path / "libanswer.a", [answer])
    archive(tmp_path / "libempty.a", [])
    (tmp_path / "libscript.so").write_text(script.format(tmp_path))
    assert_answered(ours.call(llvm, ask, f"-L{tmp_path}", "-lscript"))


@pytest.mark.parametrize("flags", [["-flto=full"], ["-flto=thin"], ["-flto", "-ffat-lto-objects"],
                                   ["-foffload-lto=thin"]], ids=" ".join)
def test_lto_objects_and_archives_of_them_link(build, ours, llvm, tmp_path, flags):
    program = build(build.recipe(f"openmp-cpu-{llvm}").with_flags(*flags), "openmp")
    library = tmp_path / "libhelpers.a"
    subprocess.run([toolchain.llvm_tool(llvm, "llvm-ar"), "rcs", library,
                    program.object("helpers.c")], check=True)
    link = ours.link(program, inputs=[program.object("main.c"), program.object("kernels.c"),
                                      library])
    assert link.run() == OPENMP_OUTPUT


def test_thin_lto_bitcode_for_nvidia_links(build, ours, llvm):
    thin = build(build.recipe(f"cuda-sm_80-{llvm}").with_flags("-foffload-lto=thin"), "kernels")
    assert "_Z5countPi" in images.kernel_names(ours.link(thin).output)["sm_80"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_objects_merged_by_a_plain_linker_link(ours, llvm, ask, answer, tmp_path, linker):
    tool = toolchain.llvm_tool(llvm, "ld.lld") if linker == "lld" else "ld.bfd"
    subprocess.run([tool, "-r", ask, answer, "-o", tmp_path / "merged.o"], check=True)
    assert_answered(ours.call(llvm, tmp_path / "merged.o"))


def test_raw_container_is_linked_and_kept_from_the_host_linker(ours, llvm, pack, ask):
    assert_answered(ours.call(llvm, ask, pack.container(pack.code("answer", ANSWER))))


@pytest.mark.parametrize("target", [GFX90A, SM_80, X86_64], ids=["amdgcn", "nvptx64", "x86_64"])
def test_device_archive_of_bitcode_is_searched_lazily(ours, llvm, pack, tmp_path, target):
    members = {"unwanted": NEEDS_MISSING, "deep": ANSWER.replace("answer", "deep"),
               "answer": "int deep(void);\nint answer(void) { return deep(); }"}
    library = archive(tmp_path / "libdevice.a",
                      [pack.code(name, source, target) for name, source in members.items()])
    link = ours.call(llvm, pack("ask", ASK, target), f"--device-linker={library}")
    defined = {name for names in images.symbols(images.only_image(link.output)).values()
               for name in names}
    assert defined & {"ask", "unwanted"} == {"ask"}


@pytest.mark.parametrize("through", ["-L", "LIBRARY_PATH"])
def test_device_library_is_found_by_name(ours, llvm, pack, ask, tmp_path, monkeypatch, through):
    archive(tmp_path / "libdeviceonly.a", [pack.code("answer", ANSWER)])
    words = [ask, "--device-linker=-ldeviceonly"]
    failed = ours.call(llvm, *words, check=False)
    assert failed.returncode == 1 and "deviceonly" in failed.stderr

    if through == "-L":
        words.append(f"--device-linker=-L{tmp_path}")
    else:
        monkeypatch.setenv("LIBRARY_PATH", str(tmp_path))
    assert_answered(ours.call(llvm, *words))


def test_archive_named_twice_gives_each_member_once(ours, llvm, ask, answer, tmp_path):
    library = archive(tmp_path / "libanswer.a", [answer])
    link = ours.call(llvm, library, ask, library, f"-L{tmp_path}", "-lanswer")
    assert_answered(link)
    assert link.bytes == ours.call(llvm, ask, library).bytes


def test_archive_member_yields_to_an_objects_definition(ours, llvm, pack, ask, answer, tmp_path):
    library = archive(tmp_path / "libother.a", [pack("other", OTHER_ANSWER)])
    assert_answered(ours.call(llvm, ask, answer, library))


def test_member_that_only_the_host_pulls_in_brings_its_device_code(build, ours, llvm, tmp_path):
    program = build.for_target(f"openmp-cpu-{llvm}", MEMBER_PROGRAM)
    host_only = build(toolchain.Recipe(llvm, ()), {"main.c": MEMBER_PROGRAM["main.c"]})
    library = archive(tmp_path / "libmember.a", [program.object("member.c")])
    assert ours.link(program, inputs=[*host_only.objects, library]).run() == f"{VALUE}\n"


def test_hidden_kernel_of_a_pulled_in_member_joins_the_image(ours, llvm, pack, tmp_path):
    member = pack("member", "__attribute__((amdgpu_kernel)) void hidden(int *out) { *out = 2; }",
                  host_source=offload_entry(llvm) + "void pulled(void) {}")
    main = pack("main", kernel("one"), host_source="void pulled(void);\nvoid f(void) { pulled(); }")
    link = ours.call(llvm, main, archive(tmp_path / "libmember.a", [member]))
    assert images.kernel_names(link.output) == {"gfx90a": {"one", "hidden"}}


def test_member_pulled_in_through_another_brings_its_device_code(build, ours, llvm, pack, tmp_path):
    entry = offload_entry(llvm)
    library = archive(tmp_path / "libchain.a", [
        pack("last", ANSWER, X86_64, host_source=entry + "void last(void) {}"),
        pack("unwanted", OTHER_ANSWER, X86_64, host_source=entry + "void unwanted(void) {}"),
        pack.host_object("middle", "void last(void);\nvoid middle(void) { last(); }")])
    loader = build.loader(llvm)
    link = ours.link(loader, inputs=[*loader.objects, "-Wl,-u,middle", library])
    assert link.run() == LOADER_OUTPUT


@pytest.mark.parametrize("feature", ["xnack", "sramecc"])
def test_plain_code_joins_each_target_id_in_any_order(ours, llvm, pack, feature):
    on, off = f"gfx90a:{feature}+", f"gfx90a:{feature}-"
    inputs = [pack(name, kernel(name), amdgpu(arch))
              for name, arch in [("plain", "gfx90a"), ("with", on), ("without", off)]]
    forward, backward = (ours.call(llvm, *order).output for order in (inputs, inputs[::-1]))
    kernels = images.kernel_names(forward)
    assert (kernels[on], kernels[off]) == ({"plain", "with"}, {"plain", "without"})
    assert images.kernel_names(backward) == kernels
    for arch, image in images.device_images(forward).items():
        assert f"amdgcn-amd-amdhsa--{arch}" in images.readelf(image, "--notes")


def test_generic_code_joins_the_processors_image(ours, llvm, pack, ask):
    generic = pack.carrier(pack.container(pack.code("answer", ANSWER), amdgpu("generic")))
    assert_answered(ours.call(llvm, generic, ask))


def test_order_of_images_does_not_depend_on_the_order_of_inputs(ours, llvm, pack):
    inputs = [pack(f"code{i}", kernel("one"), target)
              for i, target in enumerate([GFX90A, X86_64, SM_80, amdgpu("gfx908")])]
    forward, backward = (images.containers(ours.call(llvm, *order).bytes)
                         for order in (inputs, inputs[::-1]))
    assert len(forward) == len(inputs)
    assert forward == backward


@pytest.mark.parametrize("option", ["--allow-multiple-definition",
                                    "--device-linker=--allow-multiple-definition"])
def test_first_of_two_definitions_wins_when_allowed(ours, llvm, pack, ask, answer, option):
    inputs = [ask, answer, pack("other", OTHER_ANSWER)]
    failed = ours.call(llvm, *inputs, check=False)
    assert failed.returncode == 1 and "answer.o" in failed.stderr and "other.o" in failed.stderr
    assert_answered(ours.call(llvm, *inputs, option))


@pytest.mark.parametrize("language, api", [("hip-gfx90a", "hip"), ("cuda-sm_80", "cuda")])
def test_openmp_shares_a_program_with_another_language(build, ours, llvm, language, api):
    program = build.for_target(f"openmp-cpu-{llvm}")
    other = build.for_target(f"{language}-{llvm}")
    runtime = build(toolchain.Recipe(llvm, ()), "recording-runtime")
    output = ours.link(program, inputs=[*program.objects, other.object("state.cu"),
                                        *runtime.objects]).run()
    assert OPENMP_OUTPUT in output
    assert re.findall(rf"__{api}RegisterFunction\(handle\) \S+ (\S+)", output) == ["_Z5countPi"]


def test_two_languages_on_one_device_share_code_as_under_stock(ours, stock, llvm, pack, ask):
    inputs = [ask, pack("answer", ANSWER + kernel("one"), kind="hip")]
    link, expected = ours.call(llvm, *inputs), stock.call(llvm, *inputs)
    for read in images.device_images, images.contained_images:
        assert images.kernels(read(link.output)["gfx90a"]) == images.kernels(
            read(expected.output)["gfx90a"])


def test_response_files_nest_and_may_have_crlf_line_ends(ours, llvm, ask, answer, tmp_path):
    (tmp_path / "inner.rsp").write_bytes(f'"{answer}"\r\n--opt-level=O1\r\n'.encode())
    (tmp_path / "outer.rsp").write_bytes(f"{ask}\r\n@{tmp_path}/inner.rsp\r\n".encode())
    assert_answered(ours.call(llvm, f"@{tmp_path}/outer.rsp"))


@pytest.mark.parametrize("listed", [False, True], ids=["direct", "listed"])
def test_file_names_may_hold_any_bytes(ours, llvm, ask, answer, tmp_path, listed):
    odd = os.fsdecode(b"caf\xe9 \xff")
    member = answer.rename(tmp_path / f"{odd} member.o")
    words = [str(ask.rename(tmp_path / f"{odd}.o")),
             str(archive(tmp_path / f"lib{odd}.a", [member], thin=True))]
    (tmp_path / "words.rsp").write_bytes(os.fsencode(shlex.join(words)))
    link = ours.call(llvm, *([f"@{tmp_path}/words.rsp"] if listed else words), "-o", odd,
                     "--wrapper-time-trace=trace.json")
    image = images.contained_images(link.output.with_name(odd))["gfx90a"]
    assert images.amdgpu_mentions(image, VALUE)


@pytest.mark.parametrize("llvm", [22])
def test_ten_thousand_inputs_link(ours, llvm, pack, ask, answer, tmp_path):
    plain = pack.host_object("plain", "")
    weak = pack("weak", f"__attribute__((weak)) {OTHER_ANSWER}")
    fillers = [tmp_path / f"filler{i}.o" for i in range(10_000)]
    for i, path in enumerate(fillers):
        path.write_bytes((plain if i % 10 else weak).read_bytes())
    (tmp_path / "inputs.rsp").write_text("\n".join(map(str, [ask, *fillers, answer])))
    assert_answered(ours.call(llvm, f"@{tmp_path}/inputs.rsp"))
