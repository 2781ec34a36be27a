"""Three replicas, with a proxy on every link."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from faults.warehouse import Bucket, Folder, Warehouse
from harness.database_server import DatabaseServer
from harness.http_proxy import HttpProxy
from harness.minio import Minio
from harness.proxy import Proxy
from harness.replicas import replicas, reserved_port
from harness.server import Skep

REPLICAS = 3
LEASE_SECONDS = 2
_SETTINGS = {"locks.timeout": f"{LEASE_SECONDS}s", "rest.lock_wait": "500ms"}


@dataclass(eq=False)
class Node:
    """A replica, the proxies that clients reach it through, and the one that it reaches the database through."""

    server: Skep
    rest: Proxy
    thrift: Proxy
    database: Proxy
    callers: set[object] = field(default_factory=set)
    """The clients that are waiting for its reply."""


@dataclass
class Cluster:
    nodes: list[Node]
    database: DatabaseServer
    warehouse: Warehouse
    storage: HttpProxy | None
    """Between the replicas and the object store, if the warehouse is in one."""


@contextmanager
def start_cluster(
    folder: Path,
    database: DatabaseServer,
    minio: Minio | None = None,
    settings: Mapping[str, object] | None = None,
    binary: Path | None = None,
) -> Iterator[Cluster]:
    """Starts `database` too, which must be the cluster's own, since faults crash it."""
    with ExitStack() as stack:
        stack.enter_context(reserved_port(database.port))
        stack.enter_context(database).create_database("faults")
        links = [stack.enter_context(Proxy(database.port)) for _ in range(REPLICAS)]
        storage = stack.enter_context(HttpProxy(minio.port)) if minio else None
        warehouse = Bucket(minio) if minio else Folder(folder / "warehouse")
        settings = {**_SETTINGS, "warehouse": warehouse.root, **(settings or {})}
        if minio and storage:
            settings = {**settings, **minio.settings(storage.port)}
        urls = [database.url("faults", link.port) for link in links]
        nodes = []
        for server, link in zip(stack.enter_context(replicas(folder, urls, settings, binary)), links, strict=True):
            rest, thrift = (stack.enter_context(Proxy(port)) for port in (server.rest_port, server.thrift_port))
            nodes.append(Node(server, rest, thrift, link))
        yield Cluster(nodes, database, warehouse, storage)
