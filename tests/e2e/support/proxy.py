"""Stands between a client and a server, and misbehaves on request."""

import socket
import threading
import time
from contextlib import suppress


class Proxy:
    """Passes on `limit` bytes of each connection, both ways together, and then hangs up or, with
    `stalls`, falls silent. Each answer is held back for `latency_s`."""

    def __init__(self, family, address, upstream, limit=None, stalls=False, latency_s=0):
        self.listener = socket.create_server(address, family=family, backlog=1024)
        self.address = self.listener.getsockname()
        self.upstream, self.limit, self.stalls, self.latency_s = upstream, limit, stalls, latency_s
        self.sent, self.answered = bytearray(), bytearray()
        self._sockets = [self.listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _hang_up(*self._sockets)
        for each in self._sockets:
            each.close()

    @property
    def connections(self):
        return len(self._sockets) // 2

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.socket(self.listener.family)
                self._sockets += [client, server]
                server.connect(self.upstream)
                passed = [0]
                for arguments in [(client, server, self.sent, 0),
                                  (server, client, self.answered, self.latency_s)]:
                    threading.Thread(target=self._pass, args=[*arguments, passed],
                                     daemon=True).start()

    def _pass(self, source, sink, record, latency_s, passed):
        with suppress(OSError):
            while data := source.recv(1 << 22):
                allowed = data if self.limit is None else data[:self.limit - passed[0]]
                passed[0] += len(allowed)
                record += allowed
                time.sleep(latency_s)
                sink.sendall(allowed)
                if allowed != data and self.stalls:
                    return
                if allowed != data:
                    break
        _hang_up(source, sink)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
