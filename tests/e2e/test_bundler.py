"""Standing in for clang-offload-bundler. The real one is the oracle, byte for byte."""

import shlex
import subprocess

import pytest

from harness import toolchain
from support.libraries import archive
from support.tools import write_script

BUNDLER = "clang-offload-bundler"
HOST = f"host-{toolchain.CPU}"
UNBUNDLE = ["-unbundle", "-allow-missing-bundles"]


def device(arch):
    return f"hip-amdgcn-amd-amdhsa--{arch}"


class Bundlers:
    def __init__(self, ours, llvm, directory):
        self.ours, self.llvm = ours, llvm
        self.real = toolchain.llvm_tool(llvm, BUNDLER)
        self.called = directory / "called"
        self.spy = write_script(
            directory / "spy" / BUNDLER,
            f'touch {shlex.quote(str(self.called))}; exec {shlex.quote(str(self.real))} "$@"')

    def agree(self, kind, file, targets, words=UNBUNDLE, **settings):
        """Requires both to end alike, and returns true if ours needed no help."""
        words = [f"-type={kind}", f"-targets={','.join(targets)}", f"-input={file}", *words,
                 *(f"-output={n}" for n in range(len(targets)))]
        env = self.ours.daemon.environment(LLVM_DIR=str(toolchain.llvm_dir(self.llvm)), **settings)
        env["COMPILER_PATH"] = str(self.spy.parent)
        self.called.unlink(missing_ok=True)
        results = []
        for tool in [self.real, self.ours.daemon.shim_dir / BUNDLER]:
            folder = self.ours.new_output().parent
            done = subprocess.run([tool, *words], cwd=folder, env=env, capture_output=True)
            results.append((done.returncode, done.stdout, done.stderr,
                            {path.name: path.read_bytes() for path in folder.iterdir()}))
        assert results[1] == results[0]
        return not self.called.exists()


@pytest.fixture(params=[19, 22, *(pytest.param(each, marks=pytest.mark.release)
                                  for each in [20, 21])], ids="llvm{}".format)
def llvm(request):
    return request.param


@pytest.fixture
def ours(new_linker, added, llvm):
    is_added = llvm not in toolchain.BUILT_IN
    return new_linker(serve=False, **{"TOOLCHAIN_DIR": added(llvm)} if is_added else {})


@pytest.fixture
def bundlers(ours, llvm, tmp_path):
    return Bundlers(ours, llvm, tmp_path)


@pytest.fixture
def objects(build, llvm):
    def compiled(archs="gfx908+gfx90a", *flags):
        recipe = toolchain.bare_hip(llvm, *archs.split("+", 1), new_driver=False)
        recipe = recipe.with_flags("-O2", f"--target={toolchain.CPU}", *flags)
        return build(recipe.compiling_with("-xhip"), "kernels").objects
    return compiled


@pytest.mark.parametrize("flags", [[], ["-g", "-ffunction-sections", "-fdata-sections"], ["-flto"]],
                         ids=" ".join)
def test_object(bundlers, objects, flags):
    for path in objects("gfx908+gfx90a", *flags):
        assert bundlers.agree("o", path, [HOST, device("gfx908"), device("gfx90a")])
        assert bundlers.agree("o", path, [HOST, device("gfx90a"), device("gfx1030")])
        assert bundlers.agree("o", path, [device("gfx90a")], ["-unbundle"])


def test_object_without_a_bundle(bundlers, pack, tmp_path):
    (tmp_path / "empty.o").touch()
    for path in [pack.host_object("plain", "int x;"), tmp_path / "empty.o"]:
        assert bundlers.agree("o", path, [HOST, device("gfx90a")])


def test_target_settings(bundlers, objects, tmp_path):
    for built in ["gfx908+gfx90a", "gfx90a:xnack-+gfx90a:xnack+"]:
        library = archive(tmp_path / "library.a", objects(built))
        for asked in ["gfx90a", "gfx90a:xnack+", "gfx90a:sramecc+:xnack-"]:
            assert bundlers.agree("o", objects(built)[0], [HOST, device(asked)])
            assert bundlers.agree("a", library, [device(asked)])


@pytest.mark.parametrize("thin", [False, True], ids=["ordinary", "thin"])
def test_archive(bundlers, objects, pack, tmp_path, thin):
    plain = pack.host_object("plain", "int x;")
    long_name = tmp_path / "a name with spaces.and.dots.cpp.o"
    long_name.write_bytes(objects()[0].read_bytes())
    words = [*UNBUNDLE, "-hip-openmp-compatible"]
    for members in [[*objects(), plain, long_name], [plain], []]:
        library = archive(tmp_path / "library.a", members, thin)
        for arch in ["gfx90a", "gfx1030"]:
            assert bundlers.agree("a", library, [device(arch)], words)


def test_archive_with_two_members_of_one_name(bundlers, objects, tmp_path):
    subprocess.run(["ar", "qcs", tmp_path / "library.a", objects()[0],
                    objects("gfx908+gfx90a", "-flto")[0]], check=True)
    assert bundlers.agree("a", tmp_path / "library.a", [device("gfx90a")])


def test_archive_of_device_code_alone(bundlers, objects, tmp_path):
    """Some builds copy just the bundle's sections out of each object."""
    members = [tmp_path / path.name for path in objects()]
    for path, member in zip(objects(), members):
        subprocess.run(["objcopy", "-j", "__CLANG_OFFLOAD_BUNDLE*", path, member], check=True)
    assert bundlers.agree("a", archive(tmp_path / "library.a", members), [device("gfx90a")])


def test_anything_else_goes_to_the_real_tool(bundlers, objects, tmp_path):
    path, targets = objects()[0], [HOST, device("gfx90a")]
    (tmp_path / "cut.o").write_bytes(path.read_bytes()[:-100])
    subprocess.run(["objcopy", path, tmp_path / "rewritten.o"], check=True)
    assert not bundlers.agree("o", tmp_path / "rewritten.o", targets)
    assert not bundlers.agree("o", tmp_path / "cut.o", targets)
    assert not bundlers.agree("o", tmp_path / "absent.o", targets)
    assert not bundlers.agree("o", path, [HOST, device("gfx1030")], ["-unbundle"])
    assert not bundlers.agree("o", path, [*targets, device("gfx90a")])
    assert not bundlers.agree("o", path, [], ["-list"])
    assert not bundlers.agree("bc", path, targets)
    assert not bundlers.agree("o", path, targets, DISABLE="on")


def test_driver_unbundles_nothing_with_the_real_tool(build, ours, llvm, tmp_path):
    program = build.for_target(f"hip-gfx908+gfx90a-{llvm}", new_driver=False)
    real = shlex.quote(str(toolchain.llvm_tool(llvm, BUNDLER)))
    write_script(tmp_path / "spy" / BUNDLER, f'echo "$@"; exec {real} "$@"')
    ours.daemon.variables["COMPILER_PATH"] = str(tmp_path / "spy")
    main, state = program.objects
    link = ours.link(program, inputs=[main, archive(tmp_path / "libstate.a", [state])])
    # That one call packs the images.
    [call] = link.stdout.splitlines()
    assert "-unbundle" not in call
