"""A `skep gateway` process, and the metastores that it is put in front of."""

import select
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.peers import hive_metastore
from harness.proxy import Proxy
from harness.server import Skep
from harness.system import LOOPBACK

JAVA_RELEASES = ("4.0.1", "3.1.3", "2.3.10")
# Skep under another name. The gateway then follows its protocol for Java, which lets CI run that without a JVM.
STAND_IN = "stand-in"


class Gateway(Skep):
    """A gateway to the metastore servers at `ports`. It has no Thrift port."""

    def __init__(self, folder: Path, ports: Sequence[int], settings: Mapping[str, object] | None = None) -> None:
        super().__init__(folder, settings=settings)
        self.ports = ports

    def _arguments(self) -> list[str | Path]:
        return ["gateway", "--metastore", ",".join(f"thrift://{LOOPBACK}:{port}" for port in self.ports)]


def _text(text: str) -> bytes:
    return len(text).to_bytes(4) + text.encode()


class Disguise(Proxy):
    """Makes Skep pass for a Hive of some version, which lacks some methods and hangs up when one is called."""

    def __init__(self, target_port: int, version: str = "4.0.1", lacks: Sequence[str] = ()) -> None:
        super().__init__(target_port)
        self.unknown_calls = 0
        self._port_behind = target_port
        self._answers = {"getName": ("skep", "hive"), "getVersion": ("4.0.1", version)}
        self._aliases = {_text(method): _text(method.upper()) for method in lacks}

    def _relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection((LOOPBACK, self._port_behind)) as server:
            while not self.down:
                for source in select.select([client, server], [], [], 0.05)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    for method, alias in self._aliases.items():
                        data = data.replace(method, alias) if source is client else data.replace(alias, method)
                    for name, (true, false) in self._answers.items():
                        if source is server and _text(name) in data:
                            data = data.replace(_text(true), _text(false))
                    is_unknown = source is server and b"Invalid method name" in data
                    self.unknown_calls += is_unknown
                    (server if source is client else client).sendall(data)
                    if is_unknown:
                        return


@dataclass(frozen=True)
class Metastore:
    """`kind` is "skep", the stand-in, or a release of Hive."""

    kind: str
    port: int
    warehouse: Path

    @property
    def checks_the_condition(self) -> bool:
        """Whether the gateway can tell that it does."""
        return self.kind in ("skep", STAND_IN, "4.0.1")


@contextmanager
def metastore_of(
    kind: str, folder: Path, request: pytest.FixtureRequest, settings: Mapping[str, object] | None = None
) -> Iterator[Metastore]:
    if kind in JAVA_RELEASES:
        with hive_metastore(folder, request.getfixturevalue("postgres"), settings, release=kind) as hive:
            yield Metastore(kind, hive.port, folder / "warehouse")
        return
    with Skep(folder, settings=settings) as skep, Disguise(skep.thrift_port) as disguise:
        yield Metastore(kind, disguise.port if kind == STAND_IN else skep.thrift_port, skep.warehouse)


def kinds(*names: str) -> list[object]:
    """Parameters for a fixture, with the Java servers in their group."""
    return [pytest.param(name, marks=[pytest.mark.gateway] if name in JAVA_RELEASES else []) for name in names]
