"""The host linker's own options, and what it is given."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import toolchain
from support import images
from support.builder import OPENMP_OUTPUT
from support.libraries import archive
from support.linkers import lld_path
from support.packer import ANSWER, ASK, GFX90A, LOADER_OUTPUT, VALUE, X86_64, kernel, offload_entry

pytestmark = pytest.mark.alternating

LINKERS = ["bfd", "gold", "lld", "mold"]
WINDOWS = "x86_64-pc-windows-msvc"
WINDOWS_RUNTIME = """\
void __tgt_register_lib(void *descriptor) {}
void __tgt_unregister_lib(void *descriptor) {}
int atexit(void (*function)(void)) { return 0; }
"""


def use(linker):
    if linker != "lld":
        toolchain.system_tool(f"ld.{linker}")
    return f"-fuse-ld={linker}"


@pytest.fixture
def answering(build, llvm, pack):
    """The loader, and inputs with which it prints LOADER_OUTPUT."""
    loader = build.loader(llvm)
    return loader, [*loader.objects, pack("answer", ANSWER, X86_64)]


@pytest.mark.parametrize("linker", LINKERS)
def test_program_runs_with_unused_sections_collected(build, ours, llvm, linker):
    link = ours.link(build.for_target(f"openmp-cpu-{llvm}"), use(linker), "-Wl,--gc-sections")
    assert link.run() == OPENMP_OUTPUT


def test_other_words_arrive_as_typed_and_in_order(ours, llvm, pack, recorder, tmp_path):
    archive(tmp_path / "libspare.a", [pack.host_object("spare", "")])
    first = ["-z", "now", f"-L{tmp_path}", "-L", "", "--library-path=a b", "-lspare", "-l", "spare",
             "--library=spare", "-l:libspare.a", "-lnowhere", "-rpath", "$ORIGIN", "--rpath=x"]
    second = ["-omagic", "-orphan-handling=warn", "-v", "--whole-archive", "-no-whole-archive",
              "--sysroot=/", "--unheard-of=\"'\\", os.fsdecode(b"--defsym=\xff=0"), "-Bstatic",
              str(pack("one", kernel("one"))), "--output=program"]
    ours.call_exactly(llvm, *first, recorder.option, "--opt-level=O1", *second[:3], "--arch=gfx90a",
                      f"--triple={GFX90A.triple}", "--whole-program", "--linker-arg=--gc-sections",
                      "--compiler-arg=-O1", "--wrapper-jobs=2", *second[3:], "--compress")
    typed = first + second
    [registration] = [word for word in recorder.words if word not in typed]
    assert [word for word in recorder.words if word != registration] == typed


def test_link_without_device_code_is_passed_on_unchanged(ours, llvm, pack, recorder):
    words = ["-o", "program", str(pack.host_object("plain", "")), "-l", "m", "-r"]
    ours.call_exactly(llvm, recorder.option, *words)
    assert recorder.words == words


def test_linker_path_is_required(ours, llvm, pack):
    link = ours.call_exactly(llvm, "-o", "program", pack("one", kernel("one")), check=False)
    assert link.returncode == 1
    assert "linker-path" in link.stderr


@pytest.mark.parametrize("words, name", [
    (["-o", "named"], "named"), (["-onamed"], "named"), (["--output", "named"], "named"),
    (["--output=named"], "named"), ([], "a.out"), (["-o", "first", "-o", "second"], "second")],
    ids=["-o", "joined", "--output", "--output=", "none", "twice"])
def test_image_is_registered_once_however_the_output_is_named(ours, llvm, pack, words, name):
    link = ours.call_exactly(llvm, lld_path(llvm), "-shared", *words, pack("one", kernel("one")))
    assert link.files == {name}
    assert len(images.containers(link.output.with_name(name).read_bytes())) == 1


@pytest.mark.parametrize("spelling", [
    "-L{0}/lib -lanswer", "-L {0}/lib -l answer", "--library-path={0}/lib --library=answer",
    "--library-path {0}/lib --library answer", "-lanswer -L{0}/lib", "-L{0}/lib -l:libanswer.a",
    "--sysroot={0} -L=/lib -lanswer"])
def test_library_search_finds_device_code(ours, llvm, pack, tmp_path, spelling):
    (tmp_path / "lib").mkdir()
    archive(tmp_path / "lib/libanswer.a", [pack("answer", ANSWER)])
    link = ours.call(llvm, pack("ask", ASK), *(word.format(tmp_path) for word in spelling.split()))
    assert images.amdgpu_mentions(images.only_image(link.output), VALUE)


def test_rpath_lets_a_cpu_image_find_its_shared_library(build, ours, llvm, pack, tmp_path):
    subprocess.run([toolchain.llvm_tool(llvm, "ld.lld"), "-shared", "-o", tmp_path / "libdeep.so",
                    pack.host_object("deep", ANSWER.replace("answer", "deep"))], check=True)
    loader = build.loader(llvm)
    code = pack("answer", "int deep(void);\nint answer(void) { return deep(); }", X86_64)
    link = ours.link(loader, inputs=[*loader.objects, code, f"-L{tmp_path}", "-ldeep",
                                     f"-Wl,-rpath,{tmp_path}"])
    assert f"[{tmp_path}]" in images.readelf(link.output, "--dynamic")
    assert link.run() == LOADER_OUTPUT


def test_no_whole_archive_ends_whole_archive(ours, llvm, pack, tmp_path):
    taken, left = (archive(tmp_path / f"lib{name}.a", [pack(name, kernel(name), target)])
                   for name, target in [("taken", GFX90A), ("left", X86_64)])
    link = ours.call(llvm, "--whole-archive", taken, "--no-whole-archive", left)
    assert images.kernel_names(link.output) == {"gfx90a": {"taken"}}


@pytest.mark.parametrize("linker, word", [("lld", "-v"), ("bfd", "-orphan-handling=place"),
                                          ("lld", "--library=m")])
def test_word_that_resembles_a_wrapper_option_links(ours, answering, linker, word):
    loader, inputs = answering
    link = ours.link(loader, use(linker), f"-Wl,{word}", inputs=inputs)
    assert link.files == {"program"}
    assert link.run() == LOADER_OUTPUT
    assert ("LLD" in link.stdout) == (word == "-v")


@pytest.mark.parametrize("linker", LINKERS)
def test_dependency_file_lists_only_lasting_files(ours, answering, linker):
    loader, inputs = answering
    link = ours.link(loader, use(linker), "-Wl,--dependency-file=program.d", inputs=inputs)
    rules = link.output.with_name("program.d").read_text().replace("\\\n", " ")
    listed = {Path(word.rstrip(":")) for word in rules.split()}
    assert set(inputs) <= listed
    assert [path for path in listed if not path.exists()] == []


@pytest.mark.parametrize("source, words", [(ASK, []), (ASK + ANSWER, ["--defsym=alias=absent"])],
                         ids=["device", "host"])
def test_failed_link_leaves_no_temporaries(new_linker, llvm, pack, tmp_path, monkeypatch, source,
                                           words):
    temporaries = tmp_path / "temporaries"
    temporaries.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporaries))
    link = new_linker().call(llvm, pack("gpu", source), pack("cpu", ANSWER, X86_64), *words,
                             check=False)
    assert link.returncode == 1
    assert link.files == set()
    assert list(temporaries.iterdir()) == []


def link_dll(linker, pack, *words):
    runtime = pack.host_object("runtime", WINDOWS_RUNTIME + offload_entry(pack.llvm, "$OE"),
                               WINDOWS)
    link = linker.call_exactly(pack.llvm, f"--host-triple={WINDOWS}",
                               f"--linker-path={toolchain.llvm_tool(pack.llvm, 'lld-link')}",
                               "/dll", "/noentry", "/nodefaultlib", "/out:program", runtime, *words)
    assert link.bytes.startswith(b"MZ")
    return images.contained_images(link.output)["gfx90a"]


def test_coff_objects_link_with_lld_link(ours, stock, pack):
    inputs = [pack("ask", ASK, host=WINDOWS), pack("answer", ANSWER, host=WINDOWS)]
    assert (images.amdgpu_instructions(link_dll(ours, pack, *inputs))
            == images.amdgpu_instructions(link_dll(stock, pack, *inputs)))


def test_libpath_finds_a_coff_library(ours, pack, tmp_path):
    archive(tmp_path / "answer.lib", [pack("answer", ANSWER, host=WINDOWS)])
    image = link_dll(ours, pack, pack("ask", ASK, host=WINDOWS), f"/libpath:{tmp_path}",
                     "answer.lib")
    assert images.amdgpu_mentions(image, VALUE)


@pytest.mark.parametrize("spelling", ["/wholearchive {}", "/wholearchive:{}"])
def test_wholearchive_takes_every_coff_member(ours, pack, tmp_path, spelling):
    library = archive(tmp_path / "one.lib", [pack("one", kernel("one"), host=WINDOWS)])
    image = link_dll(ours, pack, *(word.format(library) for word in spelling.split()))
    assert set(images.kernels(image)) == {"one"}
