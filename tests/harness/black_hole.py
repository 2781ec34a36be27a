"""A TCP proxy between two loopback ports that can fall silent without closing anything."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from harness.system import LOOPBACK


class BlackHole:
    """Relays until `swallow`. A swallowed connection holds back what it gets, and also its end, until `release`."""

    def __init__(self, target_port: int) -> None:
        self._target = (LOOPBACK, target_port)
        self._listener = socket.create_server((LOOPBACK, 0))
        self._gates: list[threading.Event] = []
        self._swallowing = False
        self._hook: tuple[bytes, Callable[[threading.Event], object]] | None = None
        self.port: int = self._listener.getsockname()[1]

    def swallow(self) -> None:
        """Silences every connection, and new ones until `reopen`."""
        self._swallowing = True
        for gate in self._gates:
            gate.clear()

    def reopen(self) -> None:
        """Relays new connections. The others stay silent, as when an address has moved to another host."""
        self._swallowing = False

    def release(self) -> None:
        self.reopen()
        for gate in self._gates:
            gate.set()

    def before(self, marker: bytes, action: Callable[[], object]) -> None:
        """Runs `action` once, when a client sends the marker and before the server can get it."""
        self._hook = (marker, lambda _: action())

    def swallow_only(self, marker: bytes) -> None:
        """Silences the next connection whose client sends the marker."""
        self._hook = (marker, threading.Event.clear)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        gate = threading.Event()
        self._gates.append(gate)
        if not self._swallowing:
            gate.set()
        gate.wait()
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            answers = threading.Thread(target=self._copy, args=[server, client, gate, False], daemon=True)
            answers.start()
            self._copy(client, server, gate, True)
            answers.join()

    def _copy(self, source: socket.socket, sink: socket.socket, gate: threading.Event, from_client: bool) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if from_client and (hook := self._hook) and hook[0] in data:
                    self._hook = None
                    hook[1](gate)
                gate.wait()
                sink.sendall(data)
        gate.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.release()
