"""Several servers on one database and one warehouse."""

import signal
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.server import Skep
from harness.system import LOOPBACK


@contextmanager
def reserved_port(port: int = 0) -> Iterator[int]:
    """Keeps the kernel from giving a port to another process while its server is down. The server may still bind it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, port))
        yield holder.getsockname()[1]


def _skip_the_delay(server: Skep) -> None:
    """A second signal ends `shutdown.delay`."""
    if server.running and "shutdown.delay" in server.settings:
        server.send(signal.SIGINT)


@contextmanager
def replicas(
    folder: Path, databases: Sequence[str], settings: Mapping[str, object] | None = None, binary: Path | None = None
) -> Iterator[list[Skep]]:
    """Starts a server for each URL. The URLs lead to one database, perhaps by different proxies."""
    shared = {"warehouse": folder / "warehouse", **(settings or {})}
    with ExitStack() as stack:
        servers = [Skep(folder / f"replica-{n}", url, shared, binary=binary) for n, url in enumerate(databases)]
        for server in servers:
            server.thrift_port, server.rest_port = (stack.enter_context(reserved_port()) for _ in range(2))
            stack.enter_context(server)
            stack.callback(_skip_the_delay, server)
        yield servers
