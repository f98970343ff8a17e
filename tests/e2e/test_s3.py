"""An s3:// remote. Every test names an endpoint on loopback, so none can reach AWS."""

import hashlib
import json
import re
import socket
from pathlib import Path

import pytest

from harness.proxy import Proxy
from harness.remotes import LOOPBACK
from support.doctor import doctors_line
from support.linkers import OTHER_ENTRIES
from support.manual import recipe
from support.s3 import KEY_ID, S3, SECRET

# The manual's policies are for this bucket.
BUCKET = "builds"
LASTING = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3"), json.loads(recipe("farm.md", "s3:PutObject"))) as server:
        server.make_bucket(BUCKET)
        yield server


@pytest.fixture
def key(new_linker):
    return new_linker(serve=False).daemon.new_key()


@pytest.fixture
def new_machine(new_linker, s3, key):
    """Its daemon is one that a link starts, on the default socket."""
    def make(variables, **settings):
        linker = new_linker(serve=False, **{"REMOTE": f"s3://{BUCKET}/linkd", "SIGNING_KEY": key,
                                            "S3_ENDPOINT": s3.endpoint} | settings)
        daemon = linker.daemon
        del daemon.settings["SOCKET"]
        daemon.settings["SYSTEM_SOCKET"] = str(daemon.directory / "no-service")
        daemon.variables = variables | {"XDG_RUNTIME_DIR": str(daemon.directory)}
        return linker
    return make


@pytest.mark.threads
def test_requests_are_signed_as_s3_demands_whatever_the_prefix(new_machine, s3, program, tmp_path):
    prefix = "a b+c/100% \u00e9=(x)"
    (tmp_path / "credentials").write_text(f"{KEY_ID}:{SECRET}\r\n")
    remote = f"s3://{BUCKET}/{prefix}/"
    writer = new_machine({"AWS_ACCESS_KEY_ID": "not", "AWS_SECRET_ACCESS_KEY": "used"},
                         REMOTE=remote, REMOTE_CREDENTIALS=str(tmp_path / "credentials"))
    with Proxy(socket.AF_INET, (LOOPBACK, 0), (LOOPBACK, s3.port)) as proxy:
        writer.daemon.settings |= {"S3_ENDPOINT": f"http://{LOOPBACK}:{proxy.address[1]}",
                                   "S3_REGION": "eu-west-1"}
        first = writer.link(program, SPLIT="max")
        writer.daemon.command("flush")
    names = [name for name in s3.objects(BUCKET) if not name.startswith("linkd/")]
    assert len(names) == first.units["compiled"] + OTHER_ENTRIES
    assert all(re.fullmatch(re.escape(prefix) + "/v1/[0-9a-f]{2}/[0-9a-f]{62}", name)
               for name in names)
    # This server would also take a request without the payload's hash, which AWS refuses.
    signatures = re.findall(rb"Credential=\S+?/\d+/(\S+), SignedHeaders=(\S+),", proxy.sent)
    assert set(signatures) == {(b"eu-west-1/s3/aws4_request",
                                b"host;x-amz-content-sha256;x-amz-date")}
    hashes = re.findall(rb"x-amz-content-sha256: (\w+)", proxy.sent)
    assert len(set(hashes) - {hashlib.sha256().hexdigest().encode()}) == len(names)

    link = new_machine(LASTING, REMOTE=remote).link(program, SPLIT="max")
    assert (link.bytes, link.was_hit, link.stderr) == (first.bytes, True, "")


def test_ci_writes_with_a_session_token_and_anyone_reads(new_machine, s3, key, program):
    variables = s3.temporary_credentials()
    writer = new_machine({name: f"{value}\n" for name, value in variables.items()})
    first = writer.link(program)
    writer.daemon.command("flush")
    assert first.stderr == ""

    def new_reader():
        return new_machine({}, SIGNING_KEY="", TRUSTED_KEYS=f"{key}.pub")

    assert "403 AccessDenied; reading needs" in new_reader().link(program).stderr
    s3.ask("PUT", f"{BUCKET}?policy=", recipe("farm.md", '"Principal"'))
    reader = new_reader()
    assert reader.link(program).was_hit
    miss = reader.link(program, "-O1")
    assert (miss.was_hit, miss.stderr) == (False, "")
    s3.ask("DELETE", f"{BUCKET}?policy=")


def test_renewed_credentials_in_a_file_count_at_once(new_machine, s3, program, tmp_path):
    def write(variables):
        (tmp_path / "aws").write_text("".join(f"export {name}={value}\n"
                                              for name, value in variables.items()))

    variables = s3.temporary_credentials()
    write(variables | {"AWS_SESSION_TOKEN": ""})
    writer = new_machine({}, REMOTE_CREDENTIALS=str(tmp_path / "aws"))
    assert "HTTP 403" in writer.link(program).stderr
    write(variables)
    writer.daemon.command("flush")
    assert writer.daemon.status()["remote"]["uploads"] > 0


def test_secrets_are_in_no_report_and_no_sockets_name(new_machine, s3, program):
    variables = s3.temporary_credentials()
    wrong = {name: variables[name][::-1] for name in ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]}
    ours = new_machine(variables | wrong)
    daemon = ours.daemon.start()
    shown = ours.link(program).stderr + daemon.run("flush").stderr + doctors_line(daemon, "remote")
    assert shown.count("HTTP 403") == 3
    for arguments in [["status"], ["status", "--json"], ["status", "--prometheus"], ["config"]]:
        shown += daemon.command(*arguments)
    shown += "".join(daemon.log) + Path(f"/proc/{daemon.pid}/cmdline").read_text()
    assert not [secret for secret in wrong.values() if secret in shown]

    # Another key has another daemon, and the name depends on nothing else of the credentials.
    daemon.variables |= LASTING
    assert daemon.status()["pid"] is None
    daemon.variables |= variables
    assert daemon.status()["pid"] == daemon.pid


def test_doctor_names_each_mistake(new_machine, s3):
    for variables, settings, verdict in [
            (LASTING, {}, "ok .*s3://builds/linkd"),
            (LASTING, {"REMOTE": "s3://absent"}, "FAIL .*404 NoSuchBucket"),
            (LASTING | {"AWS_SECRET_ACCESS_KEY": "x"}, {}, "FAIL .*403 SignatureDoesNotMatch"),
            ({"AWS_ACCESS_KEY_ID": KEY_ID}, {}, "FAIL .*only one of"),
            (LASTING | {"AWS_SESSION_TOKEN": "a\r\nHeader:b"}, {}, "FAIL .*control character")]:
        line = doctors_line(new_machine(variables, **settings).daemon, "remote")
        assert re.match(verdict, line), line
