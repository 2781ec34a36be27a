"""The two sides of the comparison. Each runs with a new database and warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.peers import hive_metastore, reference_rest_server
from harness.postgres import Postgres
from harness.server import Skep


@dataclass(frozen=True)
class Side:
    thrift_port: int
    rest_port: int
    warehouse: Path
    pids: tuple[int, ...]


@contextmanager
def skep(folder: Path, postgres: Postgres, binary: Path) -> Iterator[Side]:
    with Skep(folder, postgres.create_database(), {"warehouse": folder / "warehouse"}, binary=binary) as server:
        yield Side(server.thrift_port, server.rest_port, server.warehouse, (server.pid,))


@contextmanager
def java(folder: Path, postgres: Postgres) -> Iterator[Side]:
    with hive_metastore(folder, postgres) as metastore, reference_rest_server(folder, metastore) as rest:
        yield Side(metastore.port, rest.port, folder / "warehouse", (metastore.pid, rest.pid))
