"""Stands between a client and a server, and misbehaves on request."""

import queue
import socket
import threading
import time
from contextlib import suppress
from typing import Any, Callable

Delivery = tuple[float, bytes]  # When, and what; nothing means hanging up.


class Proxy:
    """Passes on `limit` bytes of each connection, both ways together, and then hangs up or, with
    `stalls`, falls silent. Each answer arrives `latency_s` late."""

    def __init__(self, family: socket.AddressFamily, address: Any, upstream: Any,
                 limit: int | None = None, stalls: bool = False, latency_s: float = 0) -> None:
        self.listener = socket.create_server(address, family=family, backlog=1024)
        self.address = self.listener.getsockname()
        self.upstream, self.limit, self.stalls, self.latency_s = upstream, limit, stalls, latency_s
        self.sent, self.answered = bytearray(), bytearray()
        self._sockets = [self.listener]
        _start(self._accept)

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        _hang_up(*self._sockets)
        for each in self._sockets:
            each.close()

    @property
    def connections(self) -> int:
        return len(self._sockets) // 2

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.socket(self.listener.family)
                self._sockets += [client, server]
                server.connect(self.upstream)
                passed = [0]
                for source, sink, record in [(client, server, self.sent),
                                             (server, client, self.answered)]:
                    line: queue.SimpleQueue[Delivery] = queue.SimpleQueue()
                    _start(self._read, source, line, record, passed)
                    _start(_deliver, line, source, sink)

    def _read(self, source: socket.socket, line: "queue.SimpleQueue[Delivery]", record: bytearray,
              passed: list[int]) -> None:
        def send(data: bytes) -> None:
            line.put((time.monotonic() + (self.latency_s if record is self.answered else 0), data))

        with suppress(OSError):
            while data := source.recv(1 << 20):
                allowed = data if self.limit is None else data[:max(self.limit - passed[0], 0)]
                passed[0] += len(allowed)
                record += allowed
                if allowed:
                    send(allowed)
                if allowed != data and self.stalls:
                    return
                if allowed != data:
                    break
        send(b"")


def _deliver(line: "queue.SimpleQueue[Delivery]", source: socket.socket,
             sink: socket.socket) -> None:
    with suppress(OSError):
        while True:
            when, data = line.get()
            time.sleep(max(when - time.monotonic(), 0))
            if not data:
                break
            sink.sendall(data)
    _hang_up(source, sink)


def _start(target: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=target, args=arguments, daemon=True).start()


def _hang_up(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
