"""The faults. Each heals before it returns, and tells whether it struck: whether it met a call or a statement."""

import random
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial

from faults.clients import LOCK_OWNER
from faults.cluster import LEASE_SECONDS, Cluster, Door, Node
from harness.commits import POINTER_SWAP
from harness.http_proxy import Failure
from harness.proxy import Proxy
from harness.server import Skep

Fault = Callable[[Cluster, random.Random], bool]
_Links = Callable[[Cluster], list[Proxy]]

_PATIENCE_SECONDS = 2
_STARTS = 10
_LOCK_GRANT = (LOCK_OWNER.encode(), b"COMMIT")
_PARTITIONS = (b"ADD_PARTITION", b"COMMIT")


def _soon(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.005)
    return holds


def _is_called(nodes: Sequence[Node]) -> bool:
    return _soon(lambda: any(node.callers for node in nodes))


def _start(node: Node) -> None:
    """Another fault may cut the start short, and a supervisor would try again."""
    for remaining in reversed(range(_STARTS)):
        try:
            node.server.start()
            return
        except RuntimeError:
            if not remaining:
                raise


def _at_commit(node: Node, action: Callable[[], object]) -> bool:
    """Acts when the database has been sent the COMMIT of a pointer swap, and the replica has no reply."""
    [link] = node.onward
    return link.has_sprung(link.cut_at(*POINTER_SWAP, delivered=True, meanwhile=action), _PATIENCE_SECONDS)


def _end(doors: Sequence[Door], end: Callable[[Skep], object], cluster: Cluster, dice: random.Random) -> bool:
    node = dice.choice(cluster.doors[dice.choice(doors)])
    if struck := _is_called([node]):
        end(node.server)
        _start(node)
    return struck


def _kill_at_commit(cluster: Cluster, dice: random.Random) -> bool:
    node = dice.choice(cluster.replicas)
    if struck := _at_commit(node, node.server.kill):
        _start(node)
    return struck


def _freeze(cluster: Cluster, dice: random.Random) -> bool:
    node, seconds = dice.choice(cluster.replicas), dice.uniform(0.2, LEASE_SECONDS * 1.5)
    if struck := _is_called([node]):
        node.server.send(signal.SIGSTOP)
        time.sleep(seconds)
        node.server.send(signal.SIGCONT)
    return struck


def _end_database(cluster: Cluster, _: random.Random, *, crash: bool) -> bool:
    if struck := _is_called(cluster.replicas):
        (cluster.database.crash if crash else cluster.database.shut_down)()
        cluster.database.resume()
    return struck


def _freeze_database(cluster: Cluster, dice: random.Random) -> bool:
    """The longer freezes outlast a replica's patience, which is four seconds at most."""
    seconds = dice.uniform(0.2, 5)
    if struck := _is_called(cluster.replicas):
        with cluster.database.frozen():
            time.sleep(seconds)
    return struck


def _crash_database_at_commit(cluster: Cluster, dice: random.Random) -> bool:
    if struck := _at_commit(dice.choice(cluster.replicas), cluster.database.crash):
        cluster.database.resume()
    return struck


def _cut(links: _Links, *choices: tuple[bytes, ...], delivered: bool, late: bool = False) -> Fault:
    """Lies in wait on all of the links, since only some may be in use. Two cuts at one instant count as one."""

    def fault(cluster: Cluster, dice: random.Random) -> bool:
        markers, delay = dice.choice(choices), dice.uniform(0.05, 0.5) if late else 0
        traps = {link: link.cut_at(*markers, delivered=delivered, late=delay) for link in links(cluster)}
        _soon(lambda: any(trap.sprung for trap in traps.values()))
        waiting_first = sorted(traps.items(), key=lambda pair: pair[1].sprung)
        return sum(link.has_sprung(trap, 0) for link, trap in waiting_first) > 0

    return fault


def _rest(cluster: Cluster) -> list[Proxy]:
    return [node.rest for node in [*cluster.replicas, *cluster.gateways]]


def _thrift(cluster: Cluster) -> list[Proxy]:
    return [node.thrift for node in cluster.replicas if node.thrift]


def _database(cluster: Cluster) -> list[Proxy]:
    return [link for node in cluster.replicas for link in node.onward]


def _from_gateways(cluster: Cluster) -> list[Proxy]:
    return [link for node in cluster.gateways for link in node.onward]


def _fail_storage(*methods: str, delivered: bool) -> Fault:
    def fault(cluster: Cluster, dice: random.Random) -> bool:
        assert cluster.storage
        # The server retries a 5xx or a broken connection, so some failures last. It never retries a 403.
        status, times = dice.choice([None, 500, 503, 403]), dice.choice([1, 1, 2, 8])
        return cluster.storage.inflict(Failure(methods, delivered, status, times), _PATIENCE_SECONDS)

    return fault


_REST_COMMIT = [(b"set-properties",), (b"Idempotency-Key", b"set-properties"), (b"table-changes",)]
_THRIFT_WRITE = [(b"alter_table",), (b"alter_table",), (b"add_partitions",)]
_LOCK_CALL = [(LOCK_OWNER.encode(),), (b"check_lock",), (b"heartbeat",), (b"unlock",)]

PROCESSES: dict[str, Fault] = {
    "replica killed": partial(_end, [Door.REPLICAS], Skep.kill),
    "replica killed at COMMIT": _kill_at_commit,
    "replica restarted": partial(_end, [Door.REPLICAS], Skep.stop),
    "replica frozen": _freeze,
    "database crashed": partial(_end_database, crash=True),
    "database crashed at COMMIT": _crash_database_at_commit,
    "database restarted": partial(_end_database, crash=False),
    "database frozen": _freeze_database,
}
CLIENT_LINKS: dict[str, Fault] = {
    "REST reply lost": _cut(_rest, *_REST_COMMIT, delivered=True),
    "REST request lost": _cut(_rest, *_REST_COMMIT, delivered=False),
    "REST request late": _cut(_rest, *_REST_COMMIT, delivered=True, late=True),
    "Thrift reply lost": _cut(_thrift, *_THRIFT_WRITE, delivered=True),
    "Thrift request lost": _cut(_thrift, *_THRIFT_WRITE, delivered=False),
    "Thrift request late": _cut(_thrift, *_THRIFT_WRITE, delivered=True, late=True),
    "lock reply lost": _cut(_thrift, *_LOCK_CALL, delivered=True),
}
DATABASE_LINKS: dict[str, Fault] = {
    "COMMIT's reply lost": _cut(_database, POINTER_SWAP, delivered=True),
    "COMMIT lost": _cut(_database, POINTER_SWAP, _PARTITIONS, delivered=False),
    "COMMIT late": _cut(_database, POINTER_SWAP, delivered=True, late=True),
    "reply lost to the COMMIT of a lock or partitions": _cut(_database, _LOCK_GRANT, _PARTITIONS, delivered=True),
    "statement's reply lost": _cut(_database, (), POINTER_SWAP[:1], delivered=True),
}
GATEWAYS: dict[str, Fault] = {
    "gateway killed": partial(_end, [Door.GATEWAY, Door.HIVE_GATEWAY], Skep.kill),
    "gateway's reply lost": _cut(_from_gateways, (b"skep_apply",), (b"alter_table",), delivered=True),
    "gateway's request lost": _cut(_from_gateways, (b"skep_apply",), (b"alter_table",), delivered=False),
    "gateway's request late": _cut(_from_gateways, (b"skep_apply",), (b"alter_table",), delivered=True, late=True),
}
STORAGE: dict[str, Fault] = {
    "storage read failed": _fail_storage("GET", "HEAD", delivered=False),
    "storage write failed before its effect": _fail_storage("PUT", "POST", "DELETE", delivered=False),
    "storage write failed after its effect": _fail_storage("PUT", "POST", "DELETE", delivered=True),
}
