"""The folder that scripts/gpu-check builds. Its GPU programs run only where there is a GPU."""

import os
import re
import shutil
import subprocess

import pytest

from harness import toolchain
from support import images
from support.builder import PROGRAMS
from support.tools import write_script

GPU_CHECK = toolchain.REPO / "scripts/gpu-check"
CPU_CASE = "openmp-state-19"
CASES = [CPU_CASE, "cuda-pointers-19", "cuda-callees-22", "nvcc-library-22"]
COREUTILS = ["dirname", "mktemp", "rm", "sha256sum", "tail", "timeout"]


def gpu_check(folder, *words):
    # The script would report a missing tool as any other failure.
    toolchain.openmp_libraries(19)
    toolchain.cuda_tool("nvcc")
    return subprocess.run([GPU_CHECK, folder, *words], capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It is no longer where it was built."""
    parent = tmp_path_factory.mktemp("gpu-check")
    built = gpu_check(parent / "built", "--arch=cpu", "--arch=sm_80",
                      *(f"--case={case}" for case in CASES))
    assert built.returncode == 0, built.stderr
    return (parent / "built").rename(parent / "moved here")


@pytest.fixture
def run(tmp_path):
    """Runs a folder's script with nothing but coreutils, and any other variables."""
    (tmp_path / "coreutils").mkdir()
    for name in COREUTILS:
        (tmp_path / "coreutils" / name).symlink_to(toolchain.system_tool(name))
    return lambda folder, *words, **variables: subprocess.run(
        [folder / "run", *words], capture_output=True, text=True, cwd=tmp_path,
        env={"PATH": tmp_path / "coreutils", "TMPDIR": tmp_path, **variables})


@pytest.fixture
def copy(folder, tmp_path):
    """Its files are hard links, which a test may replace but not write to."""
    return shutil.copytree(folder, tmp_path / "copy", copy_function=os.link)


@pytest.fixture
def mock_driver(folder, tmp_path):
    """A folder with a libcuda.so.1, whose other functions do nothing."""
    runtime = next(folder.glob("lib/libomptarget.*")).read_bytes()
    names = set(re.findall(r"(?<=\0)cu[A-Z]\w+", runtime.decode("latin-1")))
    (tmp_path / "driver").mkdir()
    subprocess.run([toolchain.llvm_tool(19, "clang"), "-shared", "-fPIC",
                    PROGRAMS / "mock-driver/driver.c", "-xc", "-",
                    "-o", tmp_path / "driver/libcuda.so.1"], check=True, text=True,
                   input="".join(f"__attribute__((weak)) int {name}() {{ return 0; }}\n"
                                 for name in names))
    return tmp_path / "driver"


def replace(program, script):
    program.unlink()
    write_script(program, script)


def test_programs_load_nothing_from_outside_the_folder_but_glibc(folder):
    programs = [folder / "bin/find-gpu", *folder.glob("*/*/*")]
    assert len(programs) == 1 + 3 * (1 + len(CASES))
    for program in programs:
        listing = subprocess.check_output([program], env={"LD_TRACE_LOADED_OBJECTS": "1"},
                                          text=True)
        outside = {name for name, path in re.findall(r"(\S+) => (.*)", listing)
                   if not path.startswith(str(folder))}
        assert {"libc.so.6"} <= outside <= {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1",
                                            "libpthread.so.0"}


def test_programs_are_compared_and_timed_on_the_cpu_device(folder, run):
    done = run(folder, "cpu")
    assert done.returncode == 0, done.stdout + done.stderr
    row = re.search(rf"^{CPU_CASE} +\d+ +(\d+)( +[1-9]\d*){{3}}  same$", done.stdout, re.M)
    assert int(row[1]) > 1


@pytest.mark.parametrize("linker, script, verdict", [
    ("max", "echo other", "max differs from stock"),
    ("on", '"${0%/*}/stock"; exit 3', "on failed with status 3"),
    ("stock", "", "stock printed nothing, on differs from stock, max differs from stock")],
    ids=["differs", "fails", "silent"])
def test_run_fails_with_any_program(copy, run, linker, script, verdict):
    replace(copy / "cpu" / CPU_CASE / linker, script)
    done = run(copy, "cpu")
    assert done.returncode == 1
    assert f"FAILED: {verdict}\n" in done.stdout


@pytest.mark.parametrize("finder, message", [
    ("echo no driver; exit 1", "found no NVIDIA GPU: no driver"),
    ("echo 7 5 Old GPU", "no programs for Old GPU")], ids=["none", "other"])
def test_run_fails_without_a_gpu_that_it_has_programs_for(copy, run, finder, message):
    replace(copy / "bin/find-gpu", finder)
    done = run(copy)
    assert done.returncode == 2
    assert message in done.stderr


def test_openmp_runtime_gives_the_driver_the_image_as_it_was_linked(copy, run, mock_driver,
                                                                    tmp_path):
    (copy / "sm_80/cases").unlink()
    (copy / "sm_80/cases").write_text(f"{CPU_CASE} 1 1\n")
    done = run(copy, LD_LIBRARY_PATH=mock_driver)
    assert "for sm_80 on mock GPU 0" in done.stdout
    assert "max failed with status 42" in done.stdout, done.stderr

    loaded = tmp_path / "loaded.image"
    [container] = images.containers((copy / "sm_80" / CPU_CASE / "max").read_bytes())
    assert loaded.read_bytes()[64:] == container.image[64:]
    nvlink_header = images.only_image(shutil.copy(copy / "sm_80/cuda-pointers-19/max",
                                                  tmp_path / "cuda")).read_bytes()
    for field in [slice(0, 24), slice(48, 52)]:  # The identification, and the flags.
        assert loaded.read_bytes()[field] == nvlink_header[field]
    assert len(images.kernels(loaded)) == 3


def test_folder_that_is_too_large_is_an_error(tmp_path):
    done = gpu_check(tmp_path / "folder", "--arch=sm_80", "--case=cuda-state-22", "--max-mb=0.5")
    assert done.returncode == 1
    assert "must stay under 0.5" in done.stderr
    assert not (tmp_path / "folder").exists()


def test_programs_agree_on_a_gpu(folder, run, tmp_path):
    found = subprocess.run([folder / "bin/find-gpu"], capture_output=True, text=True)
    if found.returncode:
        pytest.skip(f"linked, but there is no NVIDIA GPU to run on: {found.stdout.strip()}")
    major, minor, *_ = found.stdout.split()
    built = gpu_check(tmp_path / "folder", f"--arch=sm_{major}{minor}", "--random=1")
    assert built.returncode == 0, built.stderr
    done = run(tmp_path / "folder", LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH", ""))
    assert done.returncode == 0, done.stdout + done.stderr
