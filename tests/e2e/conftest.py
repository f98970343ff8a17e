"""Fixtures: compiled programs, a private daemon, and the two linkers under comparison."""

import fcntl
import os
import re
import signal
import subprocess
from collections import defaultdict
from contextlib import ExitStack

import pytest

from harness import remotes, toolchain
from harness.daemon import BUILD_DIR, Daemon

pytest.register_assert_rewrite("support")

from support.builder import Builder  # noqa: E402
from support.host import Host  # noqa: E402
from support.linkers import Ours, Stock  # noqa: E402
from support.packer import Packer  # noqa: E402
from support.processes import ending_descendants  # noqa: E402
from support.toolchains import add_once  # noqa: E402
from support.tools import RecordingLinker  # noqa: E402
from support.toolkit import RecordingToolkit  # noqa: E402
from support.trap import TrappedLink  # noqa: E402


def pytest_configure(config):
    # xdist's processes inherit this from their parent. They may be here on another thread than
    # their main one, where Python lets no signal be set.
    if hasattr(config, "workerinput"):
        return
    # A shell's background job ignores SIGINT, and nohup SIGHUP. The tests' children would inherit
    # that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true",
                     help="run every case under both LLVM versions, and workloads at full size")


def pytest_collection_modifyitems(config, items):
    # CI gives each process a file at a time. Started late, the longest would leave a core idle.
    items.sort(key=lambda item: item.path.name != "test_soundness.py")
    cases = defaultdict(list)
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if item.get_closest_marker("alternating") and len(parameters) > 1:
            cases[re.sub(r"llvm\d+", "", item.nodeid)].append(item)
    spare = [item for turn, versions in enumerate(cases.values()) for item in versions
             if item is not versions[turn % len(versions)]]
    if not config.getoption("exhaustive"):
        config.hook.pytest_deselected(items=spare)
        items[:] = [item for item in items if item not in spare]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing tool skips the test on a user's machine, and fails it in CI."""
    report = (yield).get_result()
    lacks_tool = call.excinfo and call.excinfo.errisinstance(toolchain.MissingTool)
    if lacks_tool and os.environ.get("CI") != "true":
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))


@pytest.fixture(autouse=True)
def no_sanitizer_report():
    yield
    for report in BUILD_DIR.glob("sanitizer-report.*"):
        pytest.fail(report.rename(report.with_name(f"seen-{report.name}")).read_text())


@pytest.fixture(autouse=True)
def no_process_left(no_sanitizer_report):
    """Other fixtures stop what they can in good order. This ends the rest, however a test ends."""
    with ending_descendants():
        yield


@pytest.fixture(params=[19, 22], ids="llvm{}".format)
def llvm(request):
    return request.param


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles each distinct program once, for all of the session's processes."""
    root = tmp_path_factory.getbasetemp()
    return Builder((root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "programs")


@pytest.fixture(scope="session")
def added(build):
    """Gives a TOOLCHAIN_DIR in which conda-forge's clang of that version has been added."""
    return lambda llvm: add_once(build.root / f"added-{llvm}", toolchain.llvm_tool(llvm, "clang++"))


@pytest.fixture
def new_remote(tmp_path):
    with ExitStack() as servers:
        yield lambda kind, *rest, **options: servers.enter_context(
            remotes.KINDS[kind](tmp_path / f"remote-{kind}", *rest, **options))


@pytest.fixture
def new_linker(tmp_path, new_remote):
    """Makes an offload-linkd with an empty cache, serving unless `serve` is false. It stops
    before any remote does."""
    with ExitStack() as daemons:
        def make(executable=BUILD_DIR / "bin/offload-linkd", serve=True, **settings):
            daemon = daemons.enter_context(Daemon(executable, **settings))
            return Ours(daemon.start() if serve else daemon, tmp_path)
        yield make


@pytest.fixture
def ours(new_linker):
    return new_linker()


@pytest.fixture
def installed(tmp_path):
    """A prefix that the test may change."""
    prefix = tmp_path / "prefix 100%"
    # An installation fills in files of the build tree.
    with open(BUILD_DIR / "install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["cmake", "--install", BUILD_DIR, "--prefix", prefix], check=True,
                       stdout=subprocess.DEVNULL)
    return prefix


@pytest.fixture
def bare_host():
    with Host() as machine:
        yield machine


@pytest.fixture
def host(bare_host):
    """It has our programs in its prefix."""
    bare_host.install()
    return bare_host


@pytest.fixture
def stock(tmp_path):
    return Stock(tmp_path)


@pytest.fixture
def pack(llvm, tmp_path):
    return Packer(llvm, tmp_path)


@pytest.fixture
def recorder(tmp_path):
    return RecordingLinker(tmp_path / "recording-linker")


@pytest.fixture
def toolkit(tmp_path):
    return RecordingToolkit(tmp_path / "toolkit")


@pytest.fixture
def trapped(build, toolkit, tmp_path, new_linker):
    """It asks for `new_linker` so that its links end before their daemons are stopped."""
    with TrappedLink(build.for_target("cuda-sm_80-22"), toolkit, tmp_path) as link:
        yield link


@pytest.fixture
def program(build):
    """A small one that links quickly."""
    return build.for_target("hip-gfx90a-22")
