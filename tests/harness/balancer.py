"""A load balancer for connections, which follows /health/ready."""

import itertools
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPException
from typing import Self

from harness.proxy import Proxy
from harness.server import Skep
from harness.system import LOOPBACK

_PROBE_SECONDS = 0.05


def readiness(server: Skep) -> int | None:
    """The status of /health/ready, or None without an answer."""
    with closing(HTTPConnection(LOOPBACK, server.rest_port, 30)) as connection:
        try:
            connection.request("GET", "/health/ready")
            return connection.getresponse().status
        except (OSError, HTTPException):
            return None


class Balancer:
    """Gives each new connection to the next ready server. It never retries, and never moves or closes a connection."""

    def __init__(self, servers: Sequence[Skep]) -> None:
        self.ready = list(servers)
        self._servers = servers
        self._turns = itertools.count()
        self._stop = threading.Event()
        self._stack = ExitStack()
        self.rest_port = self._stack.enter_context(Proxy(lambda: self._next().rest_port)).port
        self.thrift_port = self._stack.enter_context(Proxy(lambda: self._next().thrift_port)).port
        self.rest_uri = f"http://{LOOPBACK}:{self.rest_port}"
        self.thrift_uri = f"thrift://{LOOPBACK}:{self.thrift_port}"

    def _next(self) -> Skep:
        if not (ready := self.ready):
            raise ConnectionRefusedError("no server is ready")
        return ready[next(self._turns) % len(ready)]

    def _probe(self) -> None:
        while not self._stop.wait(_PROBE_SECONDS):
            self.ready = [server for server in self._servers if readiness(server) == 200]

    def __enter__(self) -> Self:
        prober = threading.Thread(target=self._probe)
        prober.start()
        self._stack.callback(prober.join)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._stack.close()
