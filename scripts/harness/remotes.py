"""Remote caches for tests and benchmarks: real servers on loopback, and a folder."""

import socket
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Callable

from .proxy import Proxy
from .toolchain import system_tool

LOOPBACK = "127.0.0.1"
USER, PASSWORD, TOKEN = "builder", "s3cret: pass", "t0ken.of-ours"

NGINX_CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path body; fastcgi_temp_path body; uwsgi_temp_path body; scgi_temp_path body;
    server {{
        listen {address};
        location /linkd/ {{
            root .;
            dav_methods PUT;
            create_full_put_path on;
            client_max_body_size 2g;
            {rules}
        }}
        {certificate}
    }}
}}
"""


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def await_port(port: int, server: "subprocess.Popen[bytes]") -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex((LOOPBACK, port)) == 0:
                return
        time.sleep(0.01)
    raise subprocess.CalledProcessError(server.returncode, server.args)


class Remote:
    """A folder, and the base of the servers. `settings` are those that a daemon needs for it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.root = directory / "linkd"
        self.root.mkdir(parents=True)
        self.settings = {"REMOTE": f"file://{self.root}"}
        self.port = free_port()
        self._command: list[str | Path] = []
        self._server: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Remote":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        if self._command:
            self._server = subprocess.Popen(self._command, cwd=self.directory,
                                            stdout=subprocess.DEVNULL)
            await_port(self.port, self._server)

    def stop(self) -> None:
        if self._server:
            self._server.kill()
            self._server.wait()

    def entries(self) -> list[Path]:
        return sorted(path for path in self.root.rglob("*") if path.is_file())

    def proxy(self, latency_s: float = 0, limit: int | None = None, stalls: bool = False) -> Proxy:
        return Proxy(socket.AF_INET, (LOOPBACK, 0), (LOOPBACK, self.port), limit, stalls, latency_s)

    def settings_through(self, proxy: Proxy) -> dict[str, str]:
        url = self.settings["REMOTE"].replace(f":{self.port}", f":{proxy.address[1]}")
        return self.settings | {"REMOTE": url}

    def _require_credentials(self, line: str) -> None:
        (self.directory / "credentials").write_text(f"{line}\n")
        self.settings["REMOTE_CREDENTIALS"] = str(self.directory / "credentials")


class Nginx(Remote):
    def __init__(self, directory: Path, tls: bool = False, login: str = "",
                 rules: str = "") -> None:
        """`login` is basic, bearer or certificate. `rules` are more directives for the location."""
        super().__init__(directory)
        self.settings["REMOTE"] = f"http{'s' * tls}://{LOOPBACK}:{self.port}/linkd"
        if login == "basic":
            self._require_credentials(f"{USER}:{PASSWORD}")
            digest = subprocess.check_output([system_tool("openssl"), "passwd", "-apr1", PASSWORD])
            (directory / "users").write_bytes(f"{USER}:".encode() + digest)
            rules += "auth_basic linkd; auth_basic_user_file users;"
        elif login == "bearer":
            self._require_credentials(f"Bearer {TOKEN}")
            rules += f'if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}'
        tls_rules = self._serve_tls() if tls else ""
        if login == "certificate":
            self.settings |= {"REMOTE_CLIENT_CERT": self.make_certificate("client"),
                              "REMOTE_CLIENT_KEY": str(directory / "client.key")}
            tls_rules += "ssl_client_certificate client.pem; ssl_verify_client on;"
        (directory / "nginx.conf").write_text(NGINX_CONFIG.format(
            address=f"{LOOPBACK}:{self.port}{' ssl' * tls}", rules=rules,
            certificate=tls_rules))
        self._command = [system_tool("nginx"), "-p", directory, "-c", "nginx.conf", "-e", "errors"]

    def make_certificate(self, name: str) -> str:
        """It is its own authority. Its key is NAME.key."""
        subprocess.run([system_tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes",
                        "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{LOOPBACK}",
                        "-keyout", f"{name}.key", "-out", f"{name}.pem"],
                       cwd=self.directory, check=True, capture_output=True)
        return str(self.directory / f"{name}.pem")

    def _serve_tls(self) -> str:
        self.settings["REMOTE_CA"] = self.make_certificate("tls")
        return "ssl_certificate tls.pem; ssl_certificate_key tls.key; ssl_protocols TLSv1.3;"


class Redis(Remote):
    def __init__(self, directory: Path, *options: str) -> None:
        super().__init__(directory)
        self.settings["REMOTE"] = f"redis://{LOOPBACK}:{self.port}/3"
        self._require_credentials(f"default:{PASSWORD}")
        self._command = [system_tool("redis-server"), "--bind", LOOPBACK, "--port", str(self.port),
                         "--save", "", "--requirepass", PASSWORD, *options]


KINDS: dict[str, Callable[..., Remote]] = {
    "file": Remote, "redis": Redis, "http": Nginx, "basic": partial(Nginx, login="basic"),
    "https-bearer": partial(Nginx, tls=True, login="bearer"),
    "https-certificate": partial(Nginx, tls=True, login="certificate")}
