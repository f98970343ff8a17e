"""One daemon for all users, which gives none of them its authority or another's."""

import os
import shutil
import signal
import socket
import subprocess

import pytest

from harness import toolchain
from harness.proxy import Proxy
from support.builder import PROGRAMS
from support.frames import connect, first_frame, is_answered
from support.frames import VERSION
from support.host import SERVICE, SYSTEM_SOCKET, USERS
from support.processes import eventually
from support.tools import write_script

SECRET = "the daemon's eyes only"


@pytest.fixture
def cuda(build):
    return build.for_target("cuda-sm_80-22")


@pytest.fixture
def secret(host):
    path = host.home(SERVICE) / "secret"
    path.write_text(SECRET)
    os.chown(path, USERS[SERVICE], USERS[SERVICE])
    return path


@pytest.fixture
def prying_tools(host):
    """A toolkit whose ptxas is programs/prying-tool."""
    for folder, tools in [("bin", ["nvlink", "fatbinary"]), ("lib", ["ptxas"])]:
        (host.root / folder).mkdir()
        for tool in tools:
            shutil.copy(toolchain.cuda_tool(tool), host.root / folder)
    subprocess.run(["gcc", f'-DFOLDER="{host.root}"', PROGRAMS / "prying-tool/main.c",
                    "-o", host.root / "bin/ptxas"], check=True)
    return host.root / "bin"


def with_tools(folder, *ptxas_words):
    return [f"-Wl,--cuda-path={folder.parent}", *(f"-Wl,--ptxas-arg={w}" for w in ptxas_words)]


def totals(host, user="root", *options):
    status = host.status(user, *options)
    return status["links"]["total"], status["units"]["compiled"]


@pytest.mark.parametrize("target", ["hip-gfx90a-19", "cuda-sm_80-22", "openmp-cpu-22"])
def test_second_user_gets_the_first_ones_units_and_owns_the_output(build, host, ours, target):
    program = build.for_target(target)
    server = host.serve(TOOL_DIRS=host.reachable(toolchain.CUDA / "bin"))
    outputs = {"alice": host.link("alice", program)}
    _, compiled = totals(host)
    outputs["bob"] = host.link("bob", program)

    assert (server.warnings, totals(host), totals(host, "bob", "--user")) == (
        [], (2, compiled), (0, 0))
    assert compiled > 0 == host.status("root")["links"]["retried_unsplit"]
    for user, output in outputs.items():
        assert output.stat().st_uid == USERS[user]
    if "cpu" not in target:  # whose run-time path differs here
        assert outputs["bob"].read_bytes() == ours.link(program).bytes


def test_link_uses_its_own_daemon_unless_it_may_connect_to_a_trusted_one(host, program):
    host.link("alice", program)
    assert totals(host, "alice", "--user")[0] == 1

    server = host.serve()
    host.output("root", "chmod", "600", SYSTEM_SOCKET)
    host.link("alice", program)
    assert (totals(host)[0], totals(host, "alice")[0]) == (0, 2)
    server.terminate()
    server.wait()

    host.output("root", "chown", "-R", "bob", os.path.dirname(SYSTEM_SOCKET))
    host.serve("bob")
    host.link("alice", program)
    assert (totals(host, "bob")[0], totals(host, "alice")[0]) == (0, 3)


def test_own_daemon_serves_nobody_else(host, program):
    path = host.root / "socket"
    host.serve("root", SHARED="off", SOCKET=path)
    path.chmod(0o666)
    host.link("alice", program, SOCKET=path)
    assert host.run("alice", "offload-linkd", "status", SOCKET=path).returncode == 1
    assert host.status("root", SOCKET=path)["links"]["total"] == 0


@pytest.mark.parametrize("owner, mode", [("bob", 0o755), ("alice", 0o775), ("root", 0o1777)])
@pytest.mark.parametrize("setting", ["SOCKET", "CACHE_DIR"])
def test_own_daemon_refuses_a_folder_that_another_can_write(host, program, setting, owner, mode):
    folder = host.root / "open"
    folder.mkdir()
    os.chown(folder, USERS[owner], USERS["bob"])
    folder.chmod(mode)
    settings = {setting: folder / "socket" if setting == "SOCKET" else folder}
    refusal = host.run("alice", "offload-linkd", "serve", **settings)
    assert (refusal.returncode, "another user" in refusal.stderr) == (1, True)

    link = host.run("alice", *host.link_command("alice", program), **settings)
    assert (link.returncode, link.stderr.count("another user")) == (0, 1)
    assert not list(folder.iterdir())
    host.run("alice", "offload-linkd", "stop", **settings)


# Each makes `above`, in which Alice's `own` then is, and says whether that is safe.
FOLDERS_ABOVE = [
    ("install -d -o bob above", False),
    ("install -d -o bob -m 1777 above", False),
    ("install -d -m 777 above", False),
    ("install -d -o alice -g 61002 -m 775 above", False),
    ("install -d -o bob far && mkdir far/near && ln -s far/near above", False),
    ("mkdir near && chmod 1777 . && ln -s near above && chown -h bob above", False),
    ("install -d -o alice -g alice -m 775 above && sed -i '/^alice:/s/$/bob/' /etc/group", False),
    ("install -d -o alice -g alice -m 775 above && sed -i '/^alice:/s/bob$//' /etc/group", True),
    ("install -d -m 1777 above", True),
    ('mkdir near && ln -s "$PWD/near/../near" above', True)]


@pytest.mark.parametrize("setting", ["SOCKET", "CACHE_DIR"])
def test_own_daemon_checks_the_folders_above_too(host, program, setting):
    host.output("root", "sh", "-c", "echo alice:x:61001: >>/etc/group")
    for number, (recipe, is_safe) in enumerate(FOLDERS_ABOVE):
        top = host.root / str(number)
        host.output("root", "sh", "-ec", f"umask 022; mkdir $0; cd $0; {recipe}; "
                    "install -d -o alice -m 700 above/own", top)
        settings = {setting: top / "above/own" / ("socket" if setting == "SOCKET" else "")}
        server = host.background("alice", "offload-linkd", "serve", **settings)
        said = server.stderr.readline()
        assert ("listening" if is_safe else f"another user owns or can write to {top}/") in said
        server.terminate()
        server.wait()

    settings = {setting: host.root / "0/above/own" / ("socket" if setting == "SOCKET" else "")}
    link = host.run("alice", *host.link_command("alice", program), **settings)
    assert (link.returncode, link.stderr.count("another user")) == (0, 1)
    assert not list((host.root / "0/above/own").iterdir())
    host.run("alice", "offload-linkd", "stop", **settings)


def test_default_cache_leaves_a_home_that_is_another_users(host):
    status = host.status("root", variables={"HOME": host.home("bob")})
    assert status["cache"]["dir"] == "/var/tmp/offload-linkd-0"


def test_rootless_container_may_use_folders_that_are_roots_outside(host):
    command = ["unshare", "--map-current-user"]
    if host.run("alice", *command, "true").returncode:
        raise toolchain.MissingTool("this machine allows its users no namespaces")
    assert host.output("alice", *command, "stat", "-c", "%u", "/") == "65534\n"
    server = host.background("alice", *command, "offload-linkd", "serve",
                             CACHE_DIR=host.home("alice") / "cache")
    assert "listening" in server.stderr.readline()


def test_only_administrators_stop_clear_or_change_it(host, program):
    server = host.serve()
    host.link("alice", program)
    before = host.status("root")
    for command in ["stop", "cache clear", "cache trim 1K", "cache verify", "zero-stats"]:
        refusal = host.run("alice", "offload-linkd", *command.split())
        assert (refusal.returncode, "only root" in refusal.stderr) == (1, True)
    host.output("alice", "offload-linkd", "flush")
    after = host.status("alice")
    assert (after["links"], after["cache"]["entries"]) == (
        before["links"], before["cache"]["entries"])

    host.output(SERVICE, "offload-linkd", "cache", "clear")
    assert host.status("alice")["cache"]["entries"] == 0
    host.output("root", "offload-linkd", "stop")
    assert server.wait() == 0


def test_users_see_their_own_links_and_only_totals_of_others(host, cuda, prying_tools):
    server = host.serve(TOOL_DIRS=prying_tools, JOBS="1", STALL_TIMEOUT="0")
    host.link("alice", cuda, *with_tools(prying_tools))
    assert "alice/program" in host.output("alice", "offload-linkd", "explain")
    for arguments in [[], [host.home("alice") / "program"]]:
        assert host.run("bob", "offload-linkd", "explain", *arguments).stdout == ""

    stuck = host.popen("alice", *host.link_command("alice", cuda, *with_tools(prying_tools, "-w")))
    assert eventually(lambda: host.status("bob")["workers"]["links"] == 1)
    for user, may_see in [("alice", True), ("root", True), ("bob", False)]:
        for form in [[], ["--json"]]:
            assert ("alice" in host.output(user, "offload-linkd", "status", *form)) == may_see
    os.killpg(stuck.pid, signal.SIGINT)
    stuck.communicate()
    server.terminate()
    assert "alice" not in server.stderr.read()


def test_users_own_ptxas_runs_as_that_user(host, cuda):
    host.serve(TOOL_DIRS=host.reachable(toolchain.CUDA / "bin"))
    log, real = host.root / "who", host.reachable(toolchain.cuda_tool("ptxas"))
    log.touch()
    log.chmod(0o666)
    own = write_script(host.root / "bin/ptxas", f'id -u >>{log}\nexec {real} "$@"')
    host.link("alice", cuda, *with_tools(own.parent))
    host.link("bob", cuda, f"-Wl,--cuda-path={host.home('bob')}", path=own.parent)

    assert set(map(int, log.read_text().split())) == {USERS["alice"], USERS["bob"]}
    status = host.status("root")
    assert (status["links"]["total"], status["service"]["declined"]) == (0, 2)
    assert totals(host, "alice", "--user")[0] == 1
    assert "compiled" in host.output("alice", "offload-linkd", "explain")


def test_job_reaches_only_its_own_folder(host, cuda, prying_tools, secret):
    def pry(user):
        link = host.run(user, *host.link_command(user, cuda, *with_tools(prying_tools, "-v")))
        return {line.split(": ")[0] for line in link.stderr.splitlines() if ": reached" in line}

    host.link(SERVICE, cuda, *with_tools(prying_tools))
    assert pry(SERVICE) >= {"cache", "secret", "secret's mode", "new file", "other jobs", "network",
                            "worker's folder", "sockets", "signals", "limits", "processes",
                            "truncation"}
    host.output(SERVICE, "offload-linkd", "stop")
    host.serve(TOOL_DIRS=prying_tools)
    assert pry("alice") == {"own folder"}


def device_source(body):
    return {"main.cu": f'#include "bare.h"\n{body}\nint main() {{}}\n'}


ATTEMPTS = {
    "incbin": ("hip-gfx90a-22", r'__global__ void k() { asm(".incbin \"PATH\""); }', []),
    "incbin-by-macro": ("hip-gfx90a-22",
                        r'__global__ void k() { asm(".irp w,bin\n.inc\\w \"PATH\"\n.endr"); }', []),
    "include-by-macro": ("hip-gfx90a-22",
                         r'__global__ void k() { asm(".irp w,lude\n.inc\\w \"PATH\"\n.endr"); }',
                         []),
    "mllvm": ("hip-gfx90a-22", "__global__ void k() {}",
              ["-Wl,-mllvm,-internalize-public-api-file=PATH",
               "-Wl,-mllvm,-forceattrs-csv-path=PATH"]),
    "ptxas-options": ("cuda-sm_80-22", "__global__ void k() {}", ["-Wl,--ptxas-arg=-optf=PATH"]),
    "debug-path": ("cuda-sm_80-22", '#line 1 "PATH"\n__global__ void k(int *x) { *x = 1; }',
                   ["-g"]),
}


@pytest.mark.parametrize("name", ATTEMPTS)
def test_daemons_file_reaches_no_output_or_message(build, host, secret, name):
    target, body, flags = ATTEMPTS[name]
    recipe = build.recipe(target).compiling_with(*{"-g"} & set(flags))
    program = build(recipe, device_source(body.replace("PATH", str(secret))))
    host.serve(TOOL_DIRS=host.reachable(toolchain.CUDA / "bin"))
    results = set()
    for contents in [SECRET, SECRET * 2]:
        secret.write_text(contents)
        host.output("root", "offload-linkd", "cache", "clear")
        link = host.run("alice", *host.link_command(
            "alice", program, "-Wl,--save-temps",
            *(flag.replace("PATH", str(secret)) for flag in flags)))
        files = [path.read_bytes() for path in host.home("alice").iterdir() if path.is_file()]
        assert not [text for text in [*files, link.stderr.encode()] if b"eyes only" in text]
        output = host.home("alice") / "program"
        results.add(output.exists() and output.read_bytes())
    links = host.status("root")["links"]
    if name == "debug-path":
        assert (links["miss"], len(results), False in results) == (2, 1, False)
    else:  # The stock wrapper runs as the user, who cannot read the file.
        assert (links["delegated"], len(results)) == (2, 1)


def test_daemon_checks_options_itself(new_linker, program):
    ours = new_linker(SHARED="on")
    address, safe = ours.daemon.settings["SOCKET"], b"-inline-threshold=123"
    with Proxy(socket.AF_UNIX, f"{address}-proxy", address) as proxy:
        ours.link(program, f"-Wl,-mllvm,{safe.decode()}", SOCKET=proxy.address)
    request = first_frame(proxy.sent)
    for word, is_allowed in [(safe, True), (b"-load=/absent".ljust(len(safe), b"x"), False)]:
        with connect(ours, request.replace(safe, word)) as client:
            assert is_answered(client) == is_allowed


def test_tool_folder_may_begin_with_two_slashes(host):
    host.serve(TOOL_DIRS=f"/{host.reachable(toolchain.CUDA / 'bin')}")
    assert host.status("root")["service"]["tools"]


def test_tool_under_another_users_folder_is_not_run(host):
    folder = host.home("alice") / "toolkit/bin"
    folder.mkdir(parents=True)
    host.home("alice").chmod(0o755)
    shutil.copy(toolchain.cuda_tool("fatbinary"), folder)
    [warning] = host.serve(TOOL_DIRS=folder).warnings
    assert "another user can replace it" in warning
    assert host.status("root")["service"]["tools"] == []


@pytest.mark.parametrize("flags", [[], ["-Wl,--device-linker=--lto-partitions=2"]])
def test_confined_link_prints_nothing(new_linker, program, flags):
    assert new_linker(SHARED="on").link(program, *flags, SPLIT="off").stderr == ""


def test_long_output_names_do_not_fill_the_cache(new_linker, program, tmp_path):
    ours = new_linker(SHARED="on", MAX_SIZE="2M")
    for letter in "abc":
        (tmp_path / "name.rsp").write_text(f"-o {letter * (1 << 20)}")
        ours.link(program, f"-Wl,@{tmp_path}/name.rsp", check=False)
    assert ours.link(program).was_hit


# Prints how many frames come back, other than signs of life, which are of type 8.
SEND = """\
import socket, struct, sys
with socket.socket(socket.AF_UNIX) as daemon:
    daemon.connect(sys.argv[1])
    daemon.sendall(struct.pack("<4sHHQ", b"OLKD", *map(int, sys.argv[2:]), 64) + bytes(64))
    stream, answers = daemon.makefile("rb"), 0
    while not answers and (header := stream.read(16)):
        _, _, kind, size = struct.unpack("<4sHHQ", header)
        stream.read(size)
        answers += kind != 8
    print(answers)
"""


def test_nobody_can_store_a_result_under_a_key_of_their_choosing(build, host, program):
    host.serve()
    job_frame = 7
    assert host.output("alice", "python3", "-c", SEND, SYSTEM_SOCKET, VERSION, job_frame) == "0\n"
    assert host.run("alice", "ls", host.home(SERVICE) / ".cache/offload-linkd").returncode != 0
    assert host.status("alice")["cache"]["entries"] == 0

    # Only the bytes make a key: not names, paths or outputs, which are all that a client chooses.
    honest, crooked = (build.for_target("hip-gfx90a-22", device_source(
        f"__global__ void k(int *x) {{ *x = {value}; }}")) for value in [1, 2])
    expected = host.link("root", honest, SOCKET=host.home("root") / "socket").read_bytes()
    host.run("root", "offload-linkd", "stop", SOCKET=host.home("root") / "socket")
    assert host.link("alice", crooked).read_bytes() != expected
    assert host.link("bob", honest).read_bytes() == expected


@pytest.mark.parametrize("memory", ["8G", "900M"])
def test_one_users_flood_does_not_stall_anothers_link(build, host, program, prying_tools, memory):
    host.serve(TOOL_DIRS=prying_tools, JOBS="2", STALL_TIMEOUT="0", USER_MAX_CONNECTIONS="6",
               MAX_MEMORY=memory)
    flood = host.link_command("alice", build.many_kernels("cuda-sm_80-22", 24),
                              *with_tools(prying_tools, "-w"))
    links = [host.popen("alice", *flood, SPLIT="max", JOBS="1") for _ in range(8)]
    assert eventually(
        lambda: host.status("root")["workers"].items() >= {"busy": 2, "links": 6}.items())
    assert eventually(lambda: host.status("alice", "--user", JOBS="1")["workers"]["links"] == 2)

    host.link("bob", program)
    assert totals(host)[0] == 1
    for link in links:
        os.killpg(link.pid, signal.SIGINT)
        link.communicate()
    host.output("alice", "offload-linkd", "--user", "stop", JOBS="1")


def test_user_past_the_limit_on_queued_bytes_gets_their_own_daemon(host, program):
    host.serve(USER_MAX_QUEUED="1K")
    host.link("alice", program)
    assert (totals(host)[0], totals(host, "alice", "--user")[0]) == (0, 1)


@pytest.mark.parametrize("call, name",
                         [("landlock_create_ruleset", "Landlock"), ("seccomp", "seccomp")])
def test_shared_mode_refuses_a_kernel_that_cannot_confine(host, call, name):
    refusal = host.run(SERVICE, toolchain.system_tool("strace"), "-f", "-o", "/dev/null", "-e",
                       f"inject={call}:error=ENOSYS", "offload-linkd", "serve", SHARED="on")
    assert (refusal.returncode, "cannot be confined" in refusal.stderr) == (1, True)
    assert name in refusal.stderr


def test_shared_mode_refuses_a_cache_that_jobs_could_read(host):
    refusal = host.run("root", "offload-linkd", "serve", SHARED="on", CACHE_DIR="/usr/lib/cache")
    assert (refusal.returncode, "jobs could read /usr/lib/cache" in refusal.stderr) == (1, True)
