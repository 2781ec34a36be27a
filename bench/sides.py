"""The servers that are compared. Each runs with a new database and warehouse."""

import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.peers import hive_metastore, reference_rest_server
from harness.postgres import Postgres
from harness.server import Skep
from harness.system import accepts, free_port, wait_until_ready
from harness.thrift import Client
from measuring import memory
from programs import Arguments, load_command, skep_binary

_STARTS = 5
_START_TIMEOUT = 120
_SETTLING_SECONDS = 2


@dataclass(frozen=True)
class Side:
    thrift_port: int
    rest_port: int
    folder: Path
    metastore_pid: int
    rest_pid: int

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    @property
    def pids(self) -> list[int]:
        return sorted({self.metastore_pid, self.rest_pid})


def skep(folder: Path, database: str | None, settings: Mapping[str, object] | None = None) -> Skep:
    return Skep(folder, database, {"warehouse": folder / "warehouse", **(settings or {})}, binary=skep_binary())


def side_of(server: Skep) -> Side:
    return Side(server.thrift_port, server.rest_port, server.folder, server.pid, server.pid)


@contextmanager
def java(folder: Path, postgres: Postgres) -> Iterator[Side]:
    with hive_metastore(folder, postgres) as metastore, reference_rest_server(folder, metastore) as rest:
        yield Side(metastore.port, rest.port, folder, metastore.pid, rest.pid)


@contextmanager
def canned(work: Arguments, log: Path) -> Iterator[tuple[int, int]]:
    """Gives the port and the process of a server of canned replies."""
    port = free_port()
    with log.open("wb") as output, subprocess.Popen(load_command(port, work), stderr=output) as process:
        try:
            wait_until_ready(process, log, lambda: accepts(port))
            yield port, process.pid
        finally:
            process.kill()


@dataclass(frozen=True)
class Launch:
    """How a running metastore was started, so that its start can be timed once it has stopped."""

    command: list[bytes]
    environment: dict[bytes, bytes]
    side: Side

    @classmethod
    def of(cls, side: Side) -> "Launch":
        command, variables = (
            Path(f"/proc/{side.metastore_pid}/{file}").read_bytes().split(b"\0")[:-1] for file in ("cmdline", "environ")
        )
        return cls(command, {name: value for name, _, value in (each.partition(b"=") for each in variables)}, side)

    def _answers(self) -> bool:
        with suppress(OSError), Client(self.side.thrift_port) as client:
            return "default" in client.get_all_databases()
        return False

    def _start_once(self) -> tuple[float, int]:
        quiet = subprocess.DEVNULL
        started = time.perf_counter()
        with subprocess.Popen(
            self.command, env=self.environment, cwd=self.side.folder, stdout=quiet, stderr=quiet
        ) as process:
            try:
                while not self._answers():
                    assert process.poll() is None and time.perf_counter() < started + _START_TIMEOUT, "no start"
                    time.sleep(0.002)
                seconds = time.perf_counter() - started
                time.sleep(_SETTLING_SECONDS)
                return seconds, memory(process.pid)
            finally:
                os.kill(process.pid, signal.SIGKILL)

    def measure(self) -> tuple[float, int]:
        """The seconds from start to first answer, and the memory when idle after that. Each is a median."""
        times, sizes = zip(*(self._start_once() for _ in range(_STARTS)), strict=True)
        return statistics.median(times), statistics.median(sizes)
