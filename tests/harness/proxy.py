"""A TCP proxy between two loopback ports that breaks a connection at a chosen moment."""

import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from harness.system import LOOPBACK

_POLL_SECONDS = 0.05
_ANSWER_SECONDS = 30


@dataclass(eq=False)
class Trap:
    """A cut that waits for its moment."""

    markers: tuple[bytes, ...]
    delivered: bool
    outage: bool
    late: float
    meanwhile: Callable[[], object] | None
    sprung: bool = False
    done: threading.Event = field(default_factory=threading.Event)
    sent: dict[socket.socket, bytes] = field(default_factory=dict)

    def springs(self, client: socket.socket, data: bytes) -> bool:
        rest = self.sent[client] = self.sent.get(client, b"") + data
        for marker in self.markers:
            _, found, rest = rest.partition(marker)
            if not found:
                return False
        return True


class Proxy:
    """While `down` is true, every connection is closed at once. `cuts` counts the traps that have sprung.

    A function in place of `target_port` is asked for each new connection.
    """

    def __init__(self, target_port: int | Callable[[], int]) -> None:
        self.down = False
        self.cuts = 0
        self._target_port = target_port if callable(target_port) else lambda: target_port
        self._listener = socket.create_server((LOOPBACK, 0))
        self._traps: list[Trap] = []
        self._guard = threading.Lock()
        self.port: int = self._listener.getsockname()[1]

    def cut_at(
        self,
        *markers: bytes,
        delivered: bool,
        outage: bool = False,
        late: float = 0,
        meanwhile: Callable[[], object] | None = None,
    ) -> Trap:
        """Closes the next connection whose client sends the markers, in order.

        With `delivered` the server gets the last of them and its answer is lost. With `late` it gets them that many
        seconds after the client was cut off. `meanwhile` runs while the server works on them. With `outage` the proxy
        goes down.
        """
        trap = Trap(markers, delivered, outage, late, meanwhile)
        with self._guard:
            self._traps.append(trap)
        return trap

    def has_sprung(self, trap: Trap, timeout: float) -> bool:
        """Waits for a cut to be complete. A trap that has not sprung in time is taken away."""
        trap.done.wait(timeout)
        with self._guard:
            if trap in self._traps:
                self._traps.remove(trap)
                return False
        return trap.done.wait()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection((LOOPBACK, self._target_port())) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.down:
                for source in select.select([client, server], [], [], _POLL_SECONDS)[0]:
                    data = source.recv(1 << 16)
                    if not data or self.down:
                        return
                    if source is client and (trap := self._take_trap(client, data)):
                        return self._spring(trap, client, server, data)
                    (server if source is client else client).sendall(data)

    def _take_trap(self, client: socket.socket, data: bytes) -> Trap | None:
        with self._guard:
            trap = next((trap for trap in self._traps if trap.springs(client, data)), None)
            if trap:
                self._traps.remove(trap)
                trap.sprung = True
                self.cuts += 1
            return trap

    def _spring(self, trap: Trap, client: socket.socket, server: socket.socket, data: bytes) -> None:
        try:
            if trap.late:
                client.close()
                time.sleep(trap.late)
            if trap.delivered:
                with suppress(OSError):
                    server.sendall(data)
            if trap.meanwhile:
                trap.meanwhile()
            if trap.delivered:
                server.settimeout(_ANSWER_SECONDS)
                server.recv(1)
        finally:
            self.down = self.down or trap.outage
            trap.done.set()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.down = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
