"""A link's units spread over a real Slurm cluster, which can only make it quicker."""

import os
import signal

import pytest

from harness.daemon import BUILD_DIR
from support.linkers import TIMEOUT_S
from support.processes import eventually
from support.slurm import NODES, Slurm
from support.tools import make_other_job_source
from support.trap import TRAP

UNITS = 24

# On a node, a ptxas notes the node's name, and waits while a file tells it to. The task is the
# parent of its job's worker.
ON_A_NODE = """\
task=$$
for _ in job worker task; do task=$(cut -d' ' -f4 /proc/$task/stat); done
node=$(tr '\\0' '\\n' </proc/$task/environ | sed -n 's/^SLURMD_NODENAME=//p')
if [ -n "$node" ]; then
    touch "ran-on-$node"
    while [ -e "hold-$node" ]; do sleep 0.05; done
fi
"""


@pytest.fixture
def slurm():
    with Slurm() as cluster:
        yield cluster


@pytest.fixture
def shared(tmp_path):
    folder = tmp_path / "shared 100% $(touch pwned); 'x'"
    folder.mkdir()
    return folder


@pytest.fixture
def new_submitter(slurm, new_linker, shared):
    def make(executable=BUILD_DIR / "bin/offload-linkd", **settings):
        linker = new_linker(executable, serve=False, **{
            "JOBS": "1", "STALL_TIMEOUT": "0", "SLURM_DIR": str(shared), "SLURM_THRESHOLD": "0",
            "SLURM_PARTITION": "builds", "SLURM_BATCH": "0", "SLURM_MAX_TASKS": "2"} | settings)
        linker.daemon.variables = slurm.variables
        return linker
    return make


@pytest.fixture
def held(build, trapped):
    """The one local worker is caught in its first unit, so that the cluster wins the others."""
    trapped.program = build.many_kernels("cuda-sm_80-22", UNITS)
    trapped.install_ptxas(ON_A_NODE + TRAP)
    return trapped


def slurm_status(linker):
    return linker.daemon.status()["slurm"]


def hold_both_nodes(held, ours):
    for node in NODES:
        (held.directory / f"hold-{node}").touch()
    clang, output, _ = held.start(ours)
    assert eventually(lambda: all((held.directory / f"ran-on-{node}").exists() for node in NODES))
    return clang, output


def finish(held, clang, output, new_linker):
    held.release()
    assert clang.wait(TIMEOUT_S) == 0
    assert output.read_bytes() == held.link(new_linker()).bytes


@pytest.mark.threads
def test_units_from_both_nodes_give_a_local_links_bytes(new_submitter, new_remote, new_linker, held,
                                                        slurm, shared, ours):
    remote = new_remote("file").settings | {"SIGNING_KEY": ours.daemon.new_key()}
    submitter = new_submitter(SLURM_OPTIONS="--comment='a; $(b)' --time=5", **remote)
    clang, output = hold_both_nodes(held, submitter)
    assert slurm.queue("-o", "%P %k") == ["builds a; $(b)"] * 2
    for node in NODES:
        (held.directory / f"hold-{node}").unlink()
    assert eventually(lambda: submitter.daemon.status()["workers"]["queued"] == 0)
    finish(held, clang, output, new_linker)

    status = submitter.daemon.status()
    assert (status["slurm"]["tasks"], status["slurm"]["errors"]) == (2, 0)
    assert status["slurm"]["units"] == status["units"]["compiled"] - 1 >= UNITS - 1
    assert "compiled on Slurm" in submitter.daemon.command("explain")
    submitter.daemon.command("stop")
    assert not list(shared.iterdir())
    assert status["units"]["compiled"] + 1 == submitter.daemon.status()["remote"]["uploads"]


def test_killed_nodes_units_are_compiled_locally(new_submitter, new_linker, held, slurm):
    submitter = new_submitter()
    clang, output = hold_both_nodes(held, submitter)
    slurm.kill("two")
    (held.directory / "hold-one").unlink()
    assert eventually(lambda: submitter.daemon.status()["workers"]["queued"] <= UNITS // 2 + 1)
    finish(held, clang, output, new_linker)
    assert 0 < slurm_status(submitter)["units"] < UNITS - 1


def test_tasks_that_nobody_needs_are_cancelled(new_submitter, new_linker, held, slurm, shared):
    # The cluster is busy, and the link does all the work itself.
    submitter = new_submitter(SLURM_OPTIONS="--hold")
    clang, output, _ = held.start(submitter)
    assert eventually(lambda: len(slurm.queue()) == slurm_status(submitter)["open_tasks"] == 2)
    finish(held, clang, output, new_linker)
    assert eventually(lambda: not slurm.queue() and not list(shared.iterdir()))
    assert slurm_status(submitter)["units"] == 0

    # The tasks are running, and the link is interrupted.
    clang, _ = hold_both_nodes(held, new_submitter())
    os.killpg(clang.pid, signal.SIGINT)
    clang.wait(TIMEOUT_S)
    assert eventually(lambda: not slurm.queue() and not list(shared.iterdir()))


def test_cluster_that_is_no_help_does_not_hold_up_a_link(new_submitter, new_linker, held, slurm):
    expected = held.link(new_linker()).bytes
    small = new_submitter(SLURM_THRESHOLD="60")
    assert held.link(small).bytes == expected
    assert slurm_status(small)["tasks"] == 0

    refused = new_submitter(SLURM_PARTITION="absent")
    assert held.link(refused).bytes == expected
    assert eventually(lambda: "partition" in (slurm_status(refused)["fault"] or ""))

    controller = slurm.servers["controller"]
    controller.send_signal(signal.SIGSTOP)
    unanswered = new_submitter()
    link = held.link(unanswered)
    controller.send_signal(signal.SIGCONT)
    assert (link.bytes, link.stderr) == (expected, "")


def test_node_with_another_toolchain_compiles_nothing(new_submitter, new_linker, held, installed):
    program = installed / "bin/offload-linkd"
    submitter = new_submitter(program)
    submitter.daemon.start()
    make_other_job_source(program)

    clang, output, _ = held.start(submitter)
    assert eventually(lambda: slurm_status(submitter)["errors"] == 2)
    finish(held, clang, output, new_linker)
    assert "toolchain differs" in slurm_status(submitter)["fault"]
    assert not list(held.directory.glob("ran-on-*"))


@pytest.mark.release
def test_tasks_find_an_added_toolchains_worker(build, new_submitter, held, added):
    held.program = build.many_kernels("cuda-sm_80-21", UNITS)
    ours = new_submitter(TOOLCHAIN_DIR=added(21))
    clang, _, _ = held.start(ours)
    assert eventually(lambda: all((held.directory / f"ran-on-{node}").exists() for node in NODES))
    assert eventually(lambda: ours.daemon.status()["workers"]["queued"] == 0)
    held.release()
    assert clang.wait(TIMEOUT_S) == 0
    assert slurm_status(ours)["units"] >= UNITS - 1
