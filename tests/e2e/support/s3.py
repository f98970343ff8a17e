"""A real S3 server on loopback: SeaweedFS, which checks signatures, policies and session tokens."""

import base64
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

from harness.remotes import LOOPBACK, await_port, free_port
from harness.toolchain import DEPS, environment, require, system_tool

from .processes import eventually

KEY_ID, SECRET = "BUILDERKEY", "s3cret/of+ours:1"
ROLE = "arn:aws:iam::role/ci"
PARTS = ["master", "volume", "filer", "s3"]

IDENTITIES = {"identities": [{"name": "builder", "actions": ["Admin"],
                              "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}]}]}


def allowing(**statement):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}


class S3:
    def __init__(self, directory, role_policy):
        """`role_policy` says what temporary credentials may do."""
        self.directory, self.ports = directory, set()
        while len(self.ports) < 2 * len(PARTS):
            self.ports.add(free_port())
        self.ports = dict(zip([f"{part}.port{kind}" for part in PARTS for kind in ["", ".grpc"]],
                              self.ports))
        self.port = self.ports["s3.port"]
        self.endpoint = f"http://{LOOPBACK}:{self.port}"
        (directory / "identities.json").write_text(json.dumps(IDENTITIES))
        (directory / "roles.json").write_text(json.dumps({
            "sts": {"tokenDuration": "1h", "maxSessionLength": "12h", "issuer": "test",
                    "signingKey": base64.b64encode(os.urandom(32)).decode()},
            "policy": {"defaultEffect": "Deny"},
            "policies": [{"name": "ci", "document": role_policy}],
            "roles": [{"roleName": "ci", "roleArn": ROLE, "attachedPolicies": ["ci"],
                       "trustPolicy": allowing(Principal={"AWS": "*"},
                                               Action=["sts:AssumeRole"])}]}))

    def __enter__(self):
        self._server = subprocess.Popen(
            [require(DEPS / "seaweedfs/bin/weed"), "server", "-s3", "-dir=.", f"-ip={LOOPBACK}",
             f"-ip.bind={LOOPBACK}", *(f"-{name}={port}" for name, port in self.ports.items()),
             "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
             "-volume.max=64", "-volume.minFreeSpace=0", "-filer.localSocket=filer.socket",
             "-s3.localSocket=s3.socket", "-s3.port.iceberg=0", "-s3.config=identities.json",
             "-s3.iam.config=roles.json"],
            cwd=self.directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            env=environment() | {"TMPDIR": str(self.directory)})
        try:
            await_port(self.port, self._server)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()
        # It has no option for where these go.
        for part in PARTS:
            port = self.ports[f"{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def ask(self, method, path, body="", service="s3", check=True):
        """A request of the administrator's."""
        return subprocess.run(
            [system_tool("curl"), "--disable", "--silent", "--fail", "--request", method,
             "--aws-sigv4", f"aws:amz:us-east-1:{service}", "--user", f"{KEY_ID}:{SECRET}",
             "--header", f"x-amz-content-sha256: {hashlib.sha256(body.encode()).hexdigest()}",
             *(["--data-raw", body] if body else []), f"{self.endpoint}/{path}"],
            env=environment(), check=check, capture_output=True, text=True)

    def make_bucket(self, name):
        """Returns once it takes objects. A new server takes one, and then warms up for 15 s."""
        self.ask("PUT", name)
        path = f"{name}/ready"
        for _ in range(2):
            assert eventually(lambda: self.ask("PUT", path, "x", check=False).returncode == 0)
        self.ask("DELETE", path)

    def objects(self, bucket):
        return re.findall("<Key>(.*?)</Key>", self.ask("GET", bucket).stdout)

    def temporary_credentials(self):
        answer = self.ask("POST", "", "Action=AssumeRole&Version=2011-06-15&RoleSessionName=test"
                          f"&RoleArn={ROLE}", service="sts").stdout
        return {variable: re.search(f"<{tag}>(.*?)<", answer)[1] for variable, tag in [
            ("AWS_ACCESS_KEY_ID", "AccessKeyId"), ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
            ("AWS_SESSION_TOKEN", "SessionToken")]}
