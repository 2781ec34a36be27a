"""Three replicas and two gateways, with a proxy on every link."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from faults.warehouse import Bucket, Folder, Warehouse
from harness.database_server import DatabaseServer
from harness.gateway import Disguise, Gateway
from harness.http_proxy import HttpProxy
from harness.minio import Minio
from harness.proxy import Proxy
from harness.replicas import replicas, reserved_port
from harness.server import Skep

REPLICAS = 3
LEASE_SECONDS = 2
_LOCK_WAIT = {"rest.lock_wait": "500ms"}


class Door(StrEnum):
    """What a client talks to."""

    REPLICAS = "replicas"
    GATEWAY = "gateway"
    HIVE_GATEWAY = "Hive gateway"
    """It takes the replicas for Hive 4.0.1, so it locks, alters and reads back as it does in front of Java."""


@dataclass(eq=False)
class Node:
    """A server, and the proxies through which clients reach it."""

    server: Skep
    rest: Proxy
    thrift: Proxy | None
    onward: list[Proxy]
    """From a replica to the database, or from a gateway to each replica."""
    callers: set[object] = field(default_factory=set)
    """The clients that are waiting for its reply."""


@dataclass
class Cluster:
    doors: Mapping[Door, list[Node]]
    database: DatabaseServer
    warehouse: Warehouse
    storage: HttpProxy | None
    """Between the servers and the object store, if the warehouse is in one."""

    @property
    def replicas(self) -> list[Node]:
        return self.doors[Door.REPLICAS]

    @property
    def gateways(self) -> list[Node]:
        return [*self.doors[Door.GATEWAY], *self.doors[Door.HIVE_GATEWAY]]


@contextmanager
def _gateway(folder: Path, door: Door, servers: list[Skep], settings: Mapping[str, object]) -> Iterator[Node]:
    with ExitStack() as stack:
        ports = [server.thrift_port for server in servers]
        if door is Door.HIVE_GATEWAY:
            ports = [stack.enter_context(Disguise(port)).port for port in ports]
        links = [stack.enter_context(Proxy(port)) for port in ports]
        gateway = Gateway(folder / door.name.lower(), [link.port for link in links], settings)
        gateway.rest_port = stack.enter_context(reserved_port())
        stack.enter_context(gateway)
        yield Node(gateway, stack.enter_context(Proxy(gateway.rest_port)), None, links)


@contextmanager
def start_cluster(
    folder: Path,
    database: DatabaseServer,
    minio: Minio | None = None,
    settings: Mapping[str, object] | None = None,
    binary: Path | None = None,
) -> Iterator[Cluster]:
    """Starts `database` too: it is the cluster's own, since faults crash it. The rest is for the replicas."""
    with ExitStack() as stack:
        stack.enter_context(reserved_port(database.port))
        stack.enter_context(database).create_database("faults")
        links = [stack.enter_context(Proxy(database.port)) for _ in range(REPLICAS)]
        storage = stack.enter_context(HttpProxy(minio.port)) if minio else None
        warehouse = Bucket(minio) if minio else Folder(folder / "warehouse")
        common = {**_LOCK_WAIT, **(minio.settings(storage.port) if minio and storage else {})}
        settings = {**common, "locks.timeout": f"{LEASE_SECONDS}s", "warehouse": warehouse.root, **(settings or {})}
        urls = [database.url("faults", link.port) for link in links]
        servers = stack.enter_context(replicas(folder, urls, settings, binary))
        doors: dict[Door, list[Node]] = {Door.REPLICAS: []}
        for server, link in zip(servers, links, strict=True):
            rest, thrift = (stack.enter_context(Proxy(port)) for port in (server.rest_port, server.thrift_port))
            doors[Door.REPLICAS].append(Node(server, rest, thrift, [link]))
        for door in (Door.GATEWAY, Door.HIVE_GATEWAY):
            doors[door] = [stack.enter_context(_gateway(folder, door, servers, common))]
        yield Cluster(doors, database, warehouse, storage)
