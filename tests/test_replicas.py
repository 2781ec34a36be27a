"""Several servers on one database behave as one, also while they are restarted or upgraded in turn."""

import itertools
import signal
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from harness.balancer import Balancer, readiness
from harness.commits import RestTable, appended, pointer
from harness.hive import alter, component, eventually, expecting, lock, refused, state, table, unlock
from harness.iceberg_java import java_command
from harness.load import Load
from harness.replicas import replicas
from harness.rest_api import Api, append, ok, set_properties
from harness.store import sql
from harness.thrift import Client

pytest_plugins = ["harness.replica_fixtures"]

DRAINING = {"shutdown.delay": "2s"}
_database_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def servers(shared_database, tmp_path_factory):
    with replicas(tmp_path_factory.mktemp("replicas"), [shared_database.create_database()] * 3) as started:
        yield started


@pytest.fixture
def clients(servers):
    with ExitStack() as stack:
        yield [stack.enter_context(Client(server.thrift_port)) for server in servers]


@pytest.fixture
def db(clients):
    name = f"db_{next(_database_numbers)}"
    clients[0].create_database({"name": name})
    return name


@pytest.fixture
def tables(servers, db):
    """One Iceberg table `t`, as each replica serves it."""
    views = [RestTable(server, db, "t") for server in servers]
    views[0].create()
    return views


def test_a_commit_on_one_replica_is_read_at_once_on_the_others(clients, db, tables):
    for snapshot_id, (writer, over_rest) in enumerate(itertools.product(range(3), [True, False] * 2), 1):
        known = {"If-None-Match": tables[writer].get().headers["ETag"]}
        assert [view.get(known).status_code for view in tables] == [304] * 3
        [base, *_] = [client.get_table(db, "t") for client in clients]
        if over_rest:
            location = ok(tables[writer].append(snapshot_id))["metadata-location"]
        else:
            alter(clients[writer], new := appended(base, snapshot_id))
            location = pointer(new)
        # Either read refreshes its replica's cache, so each protocol comes first on one of them.
        one, other = (writer + 1) % 3, (writer + 2) % 3
        assert pointer(clients[one].get_table(db, "t")) == location
        assert ok(tables[other].get(known))["metadata"]["current-snapshot-id"] == snapshot_id
        assert pointer(clients[other].get_table(db, "t")) == location
        assert ok(tables[one].get(known))["metadata-location"] == location


def test_a_rename_a_drop_and_a_successor_show_at_once_on_another_replica(servers, clients, db, tables):
    writer, reader = Api(servers[0], db), Api(servers[1], db)
    first = reader.load("t")["metadata"]["table-uuid"]
    assert writer.rename("t", "u").status_code == 204
    assert tables[1].get().status_code == 404 and reader.load("u")["metadata"]["table-uuid"] == first
    clients[2].drop_table(db, "u", False)
    with refused("NoSuchObject"):
        clients[1].get_table(db, "u")
    assert writer.create("u")["metadata"]["table-uuid"] == reader.load("u")["metadata"]["table-uuid"] != first


def test_locks_queue_across_replicas(clients, db):
    queue = [lock(client, component(db, "t")) for client in clients]
    assert [each.state for each in queue] == ["ACQUIRED", "WAITING", "WAITING"]
    unlock(clients[1], queue[0])
    assert [state(clients[0], queue[2]), state(clients[2], queue[1])] == ["WAITING", "ACQUIRED"]
    unlock(clients[0], queue[1])
    assert state(clients[1], queue[2]) == "ACQUIRED"


def test_a_lock_outlives_its_replica_by_heartbeats_to_another_and_then_expires(new_replicas):
    timeout = 2
    doomed, survivor = new_replicas(2, {"locks.timeout": f"{timeout}s"})
    with Client(doomed.thrift_port) as first, Client(survivor.thrift_port) as client:
        held = lock(first, component("default", "t"))
        doomed.kill()
        waiting, until = lock(client, component("default", "t")), time.monotonic() + timeout * 1.2
        while (last_heartbeat := time.monotonic()) < until:
            client.heartbeat({"lockid": held.lockid})
            assert state(client, waiting) == "WAITING"
            time.sleep(0.05)
        client.heartbeat({"lockid": held.lockid})
        eventually(lambda: state(client, waiting) == "ACQUIRED")
        assert time.monotonic() - last_heartbeat > timeout * 0.95
        with refused("NoSuchLock"):
            client.heartbeat({"lockid": held.lockid})


def test_a_rest_commit_waits_for_a_thrift_lock_on_another_replica(servers, clients, db, tables):
    held = lock(clients[0], component(db, "t"))
    with ThreadPoolExecutor(1) as pool:
        commit = pool.submit(Api(servers[1], db).commit, "t", set_properties({"waited": "yes"}))
        eventually(lambda: [each.state for each in clients[2].show_locks({"dbname": db}).locks][1:] == ["WAITING"])
        alter(clients[0], appended(clients[0].get_table(db, "t"), 1))
        assert not commit.done()
        unlock(clients[0], held)
        metadata = ok(commit.result())["metadata"]
    assert (metadata["current-snapshot-id"], metadata["properties"]["waited"]) == (1, "yes")


def key():
    return {"Idempotency-Key": str(uuid.uuid4())}


def test_a_key_resent_to_another_replica_applies_once(tables):
    first, headers = {"requirements": [], "updates": [set_properties({"by": "first"})]}, key()
    answer = ok(tables[0].commit(first, headers))
    later = ok(tables[1].commit({"requirements": [], "updates": [set_properties({"by": "later"})]}))
    assert ok(tables[2].commit(first, headers)) == answer
    assert tables[2].load() == later


def test_a_key_sent_to_every_replica_at_the_same_moment_applies_once(tables):
    def send(body, headers, view):
        start.wait()
        return ok(view.commit(body, headers))["metadata-location"]

    start, rounds = threading.Barrier(len(tables), timeout=60), range(1, 16)
    with ThreadPoolExecutor(len(tables)) as pool:
        for snapshot_id in rounds:
            answers = set(pool.map(partial(send, append(tables[0].load()["metadata"], snapshot_id), key()), tables))
            assert answers == {tables[0].load()["metadata-location"]}
    assert tables[0].history() == list(rounds)


def test_a_follower_sees_each_event_once_and_no_gap_under_writers_on_every_replica(servers, clients, db):
    def create(index, number):
        name = f"t_{index}_{number}"
        clients[index].create_table(table(db, name))
        with refused("AlreadyExists"):
            clients[index].create_table(table(db, name))

    def follow(number):
        with Client(servers[number % 3].thrift_port) as client:
            seen.extend(client.get_next_notification({"lastEvent": seen[-1].eventId if seen else first}).events)

    first, seen = clients[0].get_current_notificationEventId().eventId, []
    with Load(*(partial(create, index) for index in range(3)), follow) as load:
        load.advance(20)
    follow(0)
    created = [f"t_{index}_{number}" for index in range(3) for number in range(1, load.done[index] + 1)]
    assert [event.eventId for event in seen] == list(range(first + 1, first + 1 + len(created)))
    assert sorted(event.tableName for event in seen) == sorted(created)


class Traffic(Load):
    """Clients of `front`, a server or a balancer. None repeats a call, and each reads its own writes."""

    def __init__(self, front, *more):
        self._port = front.thrift_port
        self._over_rest, self._over_thrift = (RestTable(front, "default", name) for name in ("rest", "thrift"))
        self._over_rest.create(), self._over_thrift.create()
        super().__init__(self._append_over_rest, self._append_over_thrift, *more)

    def _append_over_rest(self, number):
        """On a connection that is kept alive for as long as the server lets it."""
        assert ok(self._over_rest.append(number))["metadata"]["last-sequence-number"] == number

    def _append_over_thrift(self, number):
        """On a new connection for each call, as Trino does."""
        with Client(self._port) as client:
            base = client.get_table("default", "thrift")
        with Client(self._port) as client:
            alter(client, appended(base, number), **expecting(pointer(base)))

    def check(self):
        assert self._over_rest.history() == list(range(1, self.done[0] + 1))
        assert self._over_thrift.history() == list(range(1, self.done[1] + 1))


def roll(servers, balancer, advance):
    for server in servers:
        advance()
        server.send(signal.SIGTERM)
        eventually(lambda server=server: readiness(server) != 200)
        assert readiness(server) == 503
        ok(Api(server).send("GET", "namespaces"))
        with Client(server.thrift_port) as client:
            assert client.get_database("default").name == "default"
        eventually(lambda server=server: not server.running, timeout=60)
        advance()
        server.restart()
        eventually(lambda: balancer.ready == servers)
    advance()


def test_a_rolling_restart_under_load_fails_no_call(new_replicas):
    def create_on_a_kept_connection(number):
        """When its connection is closed it connects again and resends, once. A call that had run would now fail."""
        time.sleep(0.15)  # long enough to count as idle
        try:
            kept[-1].create_table(table("default", f"kept_{number}"))
        except ConnectionError:
            kept.append(stack.enter_context(Client(balancer.thrift_port)))
            kept[-1].create_table(table("default", f"kept_{number}"))

    servers = new_replicas(3, DRAINING)
    with Balancer(servers) as balancer, ExitStack() as stack:
        kept = [stack.enter_context(Client(balancer.thrift_port))]
        with Traffic(balancer, create_on_a_kept_connection) as traffic:
            roll(servers, balancer, traffic.advance)
        traffic.check()
        assert len(kept) > 1
        assert len(kept[-1].get_tables("default", "kept_*")) == traffic.done[2]


@pytest.mark.faults
def test_hives_retrying_client_sees_no_failure_in_a_rolling_restart(new_replicas, tmp_path):
    def made():
        with Client(balancer.thrift_port) as client:
            return len(client.get_databases("java_*"))

    def advance():
        goal = made() + 3
        eventually(lambda: jvm.poll() is not None or made() >= goal, timeout=120)

    servers, stop = new_replicas(3, DRAINING), tmp_path / "stop"
    with Balancer(servers) as balancer:
        command = java_command("RetryingClient", [balancer.thrift_uri, stop])
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as jvm:
            try:
                roll(servers, balancer, advance)
            finally:
                stop.touch()
                output, log = jvm.communicate(timeout=60)
        assert jvm.returncode == 0, log
        assert int(output) == made()
        assert "MetaStoreClient lost connection" in log


def test_an_older_replica_serves_and_restarts_after_an_additive_migration(new_replicas):
    busy, restarted = new_replicas(2)
    [(version, oldest_reader)] = sql(busy, "SELECT version, oldest_reader FROM store_format")
    with Traffic(busy) as traffic:
        traffic.advance()
        for name in ("catalog_tables", "events", "counters"):
            sql(busy, f"ALTER TABLE {name} ADD COLUMN novelty BIGINT NOT NULL DEFAULT 7")
        sql(busy, "CREATE TABLE novelties (id BIGINT PRIMARY KEY)")
        sql(busy, "UPDATE store_format SET version = version + 1")
        traffic.advance()
        RestTable(restarted.restart(), "default", "later").create()
        traffic.advance()
    traffic.check()
    assert RestTable(restarted, "default", "rest").history() == list(range(1, traffic.done[0] + 1))
    assert list(sql(busy, "SELECT version, oldest_reader FROM store_format")) == [(version + 1, oldest_reader)]
