"""A TCP proxy between two loopback ports that breaks a connection at a chosen moment."""

import select
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from harness.system import LOOPBACK

_POLL_SECONDS = 0.05


@dataclass
class _Trap:
    markers: tuple[bytes, ...]
    delivered: bool
    outage: bool
    sent: dict[socket.socket, bytes] = field(default_factory=dict)

    def springs(self, client: socket.socket, data: bytes) -> bool:
        rest = self.sent[client] = self.sent.get(client, b"") + data
        for marker in self.markers:
            _, found, rest = rest.partition(marker)
            if not found:
                return False
        return True


class Proxy:
    """While `down` is true, every connection is closed at once. `cuts` counts the traps that have sprung."""

    def __init__(self, target_port: int) -> None:
        self.down = False
        self.cuts = 0
        self._target = (LOOPBACK, target_port)
        self._listener = socket.create_server((LOOPBACK, 0))
        self._trap: _Trap | None = None
        self.port: int = self._listener.getsockname()[1]

    def cut_at(self, *markers: bytes, delivered: bool, outage: bool = False) -> None:
        """Closes the next connection whose client sends the markers, in order.

        With `delivered` the server gets the last of them and its answer is lost. With `outage` the proxy goes down.
        """
        self._trap = _Trap(markers, delivered, outage)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.down:
                for source in select.select([client, server], [], [], _POLL_SECONDS)[0]:
                    data = source.recv(1 << 16)
                    if not data or self.down:
                        return
                    if source is client and (trap := self._trap) and trap.springs(client, data):
                        return self._spring(trap, server, data)
                    (server if source is client else client).sendall(data)

    def _spring(self, trap: _Trap, server: socket.socket, data: bytes) -> None:
        self._trap = None
        if trap.delivered:
            server.sendall(data)
            server.recv(1)
        self.down = trap.outage
        self.cuts += 1

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.down = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
