"""What each kind of client does, and records. Every public method of `Worker` is one step of one kind."""

import itertools
import json
import random
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from faults.catalog import COMMIT, DATABASE, HIVE_TABLE, batch, batch_names, event_of, partition_name, pointers
from faults.cluster import LEASE_SECONDS, Cluster, Door
from faults.history import ABSENT, Attempt, Grant, History, Outcome, Poll, Read
from faults.session import Reply, ServerError, Session, Surprise, Trouble
from harness.commits import pointer, repointed, with_snapshot
from harness.hive import MODIFIED, component, expecting
from harness.rest_api import Json, append, set_properties
from harness.thrift import ThriftError

LOCK_OWNER = "lock-owner"
_TABLES = f"namespaces/{DATABASE}/tables"
_SENDS = 4
_LOCK_WAIT_SECONDS = 1

Answer = tuple[Outcome, str]


@dataclass
class Shared:
    """What all workers of a run have in common."""

    cluster: Cluster
    tables: list[str]
    history: History
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    latest_batches: deque[int] = field(default_factory=lambda: deque(maxlen=3))


@dataclass(frozen=True)
class _Lock:
    id: int
    name: str
    holder: int


class Worker:
    def __init__(self, shared: Shared, door: Door, session: Session, dice: random.Random) -> None:
        self._shared, self._history = shared, shared.history
        self._session, self._dice = session, dice
        self._through = "" if door is Door.REPLICAS else f", through the {door}"
        self._cached: dict[str, tuple[str, str]] = {}
        self._last_event = 0

    # Commits

    def rest_append(self) -> None:
        name, commit = self._table(), next(self._shared.numbers)
        self._post("REST append", commit, (name,), self._append(name, commit), keyed=False)

    def keyed_append(self) -> None:
        name, commit = self._table(), next(self._shared.numbers)
        self._post("keyed append", commit, (name,), self._append(name, commit), keyed=True)

    def keyed_edit(self) -> None:
        """It has no requirement, so only its key keeps a resend from being applied again."""
        commit = next(self._shared.numbers)
        self._post("keyed edit", commit, (self._table(),), _edit(commit), keyed=True)

    def transaction(self) -> None:
        names, commit = self._dice.sample(self._shared.tables, 2), next(self._shared.numbers)
        changes = [self._append(name, commit) if self._chance(0.5) else _edit(commit) for name in names]
        for name, change in zip(names, changes, strict=True):
            change["identifier"] = {"namespace": [DATABASE], "name": name}
        self._post("transaction", commit, tuple(names), {"table-changes": changes}, keyed=self._chance(0.5))

    def lock_free_alter(self) -> None:
        self._alter("lock-free alter", self._table(), conditional=True)

    def locking_alter(self) -> None:
        name = self._table()
        with self._lock(name) as lock:
            if lock:
                # A writer that stalls until its lock has expired is stopped by the pointer fence alone.
                stalls = self._chance(0.02)
                ready = (lambda: time.sleep(LEASE_SECONDS * 1.2)) if stalls else lambda: self._heartbeat(lock)
                self._alter("locking alter", name, conditional=False, before_sending=ready)

    def add_partitions(self) -> None:
        commit = next(self._shared.numbers)
        self._shared.latest_batches.append(commit)
        send = partial(self._write, "add_partitions", batch(commit))
        self._commit("partitions", commit, batch_names(commit), send, sends=1)

    # Reads

    def rest_read(self) -> None:
        name = self._table()
        if name not in self._cached:
            self._load(name)
            return
        etag, location = self._cached[name]
        began, reply = monotonic(), self._get(name, {"If-None-Match": etag})
        if reply.status == 304:
            self._saw("REST 304", began, {name: location})
        else:
            self._loaded(name, began, reply)

    def thrift_read(self) -> None:
        began = monotonic()
        if self._chance(0.5):
            self._saw("Thrift table", began, pointers([self._session.thrift("get_table", DATABASE, self._table())]))
        else:
            found = pointers(self._session.thrift("get_table_objects_by_name", DATABASE, self._shared.tables))
            self._saw("Thrift tables", began, dict.fromkeys(self._shared.tables, ABSENT) | found)

    def partition_read(self) -> None:
        if names := [name for commit in self._shared.latest_batches.copy() for name in batch_names(commit)]:
            began, rows = monotonic(), self._session.thrift("get_partitions_by_names", DATABASE, HIVE_TABLE, names)
            found = {partition_name(row["values"]): row.sd.location for row in rows}
            self._saw("partitions", began, dict.fromkeys(names, ABSENT) | found)

    def follow_events(self) -> None:
        reply = self._session.thrift("get_next_notification", {"lastEvent": self._last_event, "maxEvents": 50})
        if events := [event_of(each) for each in reply.events]:
            self._history.polls.append(Poll(self._last_event, events))
            self._last_event = events[-1].id

    # Locks

    def take_lock(self) -> None:
        name = self._table() if self._chance(0.2) else "mutex"
        with self._lock(name, release=not self._chance(0.03)) as lock:
            if lock:
                for _ in range(self._dice.randint(1, 3)):
                    time.sleep(self._dice.uniform(0, 0.1))
                    self._heartbeat(lock)

    @contextmanager
    def _lock(self, name: str, release: bool = True) -> Iterator[_Lock | None]:
        """Gives None if the lock was not granted in time. The block ends early if the lock expires."""
        request = {"component": [component(DATABASE, name)], "user": LOCK_OWNER, "hostname": "host"}
        first = began = monotonic()
        reply = self._session.thrift("lock", request)
        lock = _Lock(reply.lockid, name, next(self._shared.numbers))
        self._history.lock_ids.append(lock.id)
        try:
            with _unless_expired():
                while reply.state != "ACQUIRED" and monotonic() < first + _LOCK_WAIT_SECONDS:
                    time.sleep(0.02)
                    began, reply = monotonic(), self._session.thrift("check_lock", {"lockid": lock.id})
            if granted := reply.state == "ACQUIRED":
                self._history.grants.append(Grant(lock.holder, lock.name, began, monotonic()))
            with _unless_expired():
                yield lock if granted else None
        finally:
            if release:
                self._unlock(lock)

    def _heartbeat(self, lock: _Lock) -> None:
        began = monotonic()
        self._session.thrift("heartbeat", {"lockid": lock.id})
        self._history.grants.append(Grant(lock.holder, lock.name, began, monotonic()))

    def _unlock(self, lock: _Lock) -> None:
        self._history.releases[lock.holder] = monotonic()
        for _ in range(_SENDS):
            with suppress(Trouble):
                self._session.thrift("unlock", {"lockid": lock.id})
                return

    # What the steps share

    def _table(self) -> str:
        return self._dice.choice(self._shared.tables)

    def _chance(self, probability: float) -> bool:
        return self._dice.random() < probability

    def _saw(self, kind: str, began: float, states: Mapping[str, str]) -> None:
        self._history.reads.append(Read(states, began, monotonic(), kind + self._through))

    def _get(self, name: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self._session.rest("GET", f"{_TABLES}/{name}", headers=headers)

    def _load(self, name: str) -> Json:
        return self._loaded(name, monotonic(), self._get(name))

    def _loaded(self, name: str, began: float, reply: Reply) -> Json:
        if reply.status != 200 or not reply.etag:
            raise (Trouble if reply.status >= 500 else Surprise)(f"loading {name}: {reply}")
        self._saw("REST load", began, {name: reply.body["metadata-location"]})
        self._cached[name] = reply.etag, reply.body["metadata-location"]
        metadata: Json = reply.body["metadata"]
        return metadata

    def _append(self, name: str, commit: int) -> Json:
        """It expires the older snapshots, so that the metadata stays small."""
        metadata = self._load(name)
        body = append(metadata, commit)
        older = [snapshot["snapshot-id"] for snapshot in metadata.get("snapshots", [])]
        body["updates"] += [_mark(commit), {"action": "remove-snapshots", "snapshot-ids": older}]
        return body

    def _post(self, kind: str, commit: int, names: tuple[str, ...], body: Json, keyed: bool) -> None:
        def send() -> Answer:
            reply = self._session.rest("POST", path, body, headers)
            if reply.status == 200:
                self._saw("commit's reply", began, {names[0]: reply.body["metadata-location"]})
            return _rest_outcome(reply), f"{reply.status} {reply.body.get('error', '')}"

        path = f"{_TABLES}/{names[0]}" if len(names) == 1 else "transactions/commit"
        began, headers = monotonic(), {"Idempotency-Key": str(uuid.uuid4())} if keyed else {}
        self._commit(kind, commit, names, send, _SENDS if keyed else 1, waits_for_locks=True)

    def _alter(self, kind: str, name: str, conditional: bool, before_sending: Callable[[], None] | None = None) -> None:
        warehouse, commit, began = self._shared.cluster.warehouse, next(self._shared.numbers), monotonic()
        row = self._session.thrift("get_table", DATABASE, name)
        self._saw("Thrift table", began, pointers([row]))
        base = json.loads(warehouse.read(pointer(row)))
        location, metadata = with_snapshot(base | {"snapshots": [], "snapshot-log": []}, commit)
        metadata["properties"][COMMIT] = str(commit)
        metadata["metadata-log"] = [{"metadata-file": pointer(row), "timestamp-ms": base["last-updated-ms"]}]
        warehouse.write(location, json.dumps(metadata).encode())
        new = repointed(row, location)
        context = {"properties": {"DO_NOT_UPDATE_STATS": "true", **(expecting(pointer(row)) if conditional else {})}}
        if before_sending:
            before_sending()
        send = partial(self._write, "alter_table_with_environment_context", DATABASE, name, new, context)
        self._commit(kind, commit, (name,), send, _SENDS, rewrites=not conditional)

    def _write(self, method: str, *arguments: object) -> Answer:
        try:
            self._session.thrift(method, *arguments)
        except ServerError as error:
            return _thrift_outcome(str(error)), str(error)
        return Outcome.ACKNOWLEDGED, ""

    def _commit(
        self,
        kind: str,
        commit: int,
        subjects: tuple[str, ...],
        send: Callable[[], Answer],
        sends: int,
        waits_for_locks: bool = False,
        rewrites: bool = False,
    ) -> None:
        """Mostly resends until the outcome is known, and now and then once more, as if that reply had been lost."""
        kind += self._through
        for _ in range(sends):
            began, outcome, answer = monotonic(), Outcome.UNKNOWN, "a surprise"
            try:
                outcome, answer = send()
            except Trouble as trouble:
                answer = str(trouble)
            finally:
                attempt = Attempt(
                    commit, subjects, began, monotonic(), outcome, kind, waits_for_locks, rewrites, answer
                )
                self._history.attempts.append(attempt)
            if not self._chance(0.15 if outcome in (Outcome.ACKNOWLEDGED, Outcome.CONFLICT) else 0.9):
                return
            time.sleep(self._dice.uniform(0, 0.2))


def _mark(commit: int) -> Json:
    return set_properties({COMMIT: str(commit)})


def _edit(commit: int) -> Json:
    return {"requirements": [], "updates": [_mark(commit)]}


def _rest_outcome(reply: Reply) -> Outcome:
    """By the table in docs/rest.md."""
    if reply.status in (200, 204):
        return Outcome.ACKNOWLEDGED
    if reply.status == 409:
        return Outcome.CONFLICT
    if reply.status < 500:
        raise Surprise(f"committing: {reply}")
    return Outcome.UNKNOWN if reply.body["error"]["type"] == "CommitStateUnknownException" else Outcome.FAILED


def _thrift_outcome(message: str) -> Outcome:
    if MODIFIED in message:
        return Outcome.CONFLICT
    if "since this same change" in message:
        return Outcome.ACKNOWLEDGED
    return Outcome.UNKNOWN if "may or may not have been applied" in message else Outcome.FAILED


@contextmanager
def _unless_expired() -> Iterator[None]:
    try:
        yield
    except ThriftError as error:
        if error.kind != "NoSuchLockException":
            raise
