"""Hive's locks: conflicts, the queue, expiry and restarts."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.hive import component, eventually, lock, refused, state, unlock
from harness.store import sql
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]

# What each kind of lock keeps waiting, as observed on Hive 4.0.1.
BLOCKS = {
    "SHARED_READ": {"EXCLUSIVE"},
    "SHARED_WRITE": {"EXCLUSIVE", "EXCL_WRITE"},
    "EXCL_WRITE": {"SHARED_WRITE", "EXCLUSIVE", "EXCL_WRITE"},
    "EXCLUSIVE": {"SHARED_READ", "SHARED_WRITE", "EXCLUSIVE", "EXCL_WRITE"},
}
SCOPES = {"database": (None, None), "table": ("t", None), "partition": ("t", "day=1")}
TABLE = component("default", "t")


def waits(client, *components):
    response = lock(client, *components)
    unlock(client, response)
    return response.state == "WAITING"


@pytest.mark.parametrize(("held_scope", "asked_scope"), list(itertools.product(SCOPES, SCOPES)))
def test_conflicts(client, db, held_scope, asked_scope):
    def on(scope, kind):
        name, partition = SCOPES[scope]
        return component(db, name, kind, partition)

    for held_kind, expected in BLOCKS.items():
        held = lock(client, on(held_scope, held_kind))
        assert held.state == "ACQUIRED"
        blocked = {kind for kind in BLOCKS if waits(client, on(asked_scope, kind))}
        unlock(client, held)
        # Reading a database does not stand in the way of changing a table in it.
        if (held_scope, held_kind) == ("database", "SHARED_READ") and asked_scope != "database":
            expected = set()
        if (asked_scope, held_kind) == ("database", "EXCLUSIVE") and held_scope != "database":
            expected = expected - {"SHARED_READ"}
        assert blocked == expected, held_kind


def test_names_are_compared_without_case_and_partitions_with_it(client, db):
    lock(client, component(db.upper(), "T"), component(db, "p", partition="day=a"))
    assert waits(client, component(db, "t"))
    assert waits(client, component(db, "p", partition="day=a"))
    assert not waits(client, component(db, "p", partition="day=A"))
    assert not waits(client, component(db, "other"))
    assert not waits(client, component(f"{db}_other", "t"))


def test_the_queue_is_served_in_order(client, db):
    reader, writer, late_reader = (
        lock(client, component(db, "t", kind)) for kind in ("SHARED_READ", "EXCLUSIVE", "SHARED_READ")
    )
    assert [each.state for each in (reader, writer, late_reader)] == ["ACQUIRED", "WAITING", "WAITING"]
    unlock(client, reader)
    assert (state(client, late_reader), state(client, writer)) == ("WAITING", "ACQUIRED")
    unlock(client, writer)
    assert state(client, late_reader) == "ACQUIRED"


def test_components_are_granted_together(client, db):
    holder = lock(client, component(db, "b"))
    both = lock(client, component(db, "a"), component(db, "b"))
    shown = client.show_locks({"dbname": db, "tablename": "a"}).locks
    assert (both.state, [each.state for each in shown]) == ("WAITING", ["WAITING"])
    unlock(client, holder)
    assert state(client, both) == "ACQUIRED"


def test_unknown_locks_and_transactions(client, db):
    gone = lock(client, component(db, "t"))
    unlock(client, gone)
    unlock(client, gone)
    for method in (client.check_lock, client.heartbeat):
        with refused("NoSuchLock", str(gone.lockid)):
            method({"lockid": gone.lockid})
    with refused("NoSuchTxn", "99"):
        lock(client, component(db, "t"), txnid=99)
    with refused("NoSuchTxn", "99"):
        client.heartbeat({"txnid": 99})
    assert lock(client, component(db, "t"), txnid=0).state == "ACQUIRED"


def test_show_locks(client, db):
    holder, waiter = lock(client, component(db, "T")), lock(client, component(db, "t"), agentInfo="Iceberg-1")
    lock(client, component(db, "n" * 200))
    held, waiting = client.show_locks({"dbname": db, "tablename": "t"}).locks
    assert (held.lockid, held.dbname, held.tablename, held.type) == (holder.lockid, db, "t", "EXCLUSIVE")
    assert (held.state, held.user, held.hostname, held.agentInfo) == ("ACQUIRED", "ann", "host", "Unknown")
    assert abs(held.acquiredat / 1000 - time.time()) < 600 and held.lastheartbeat >= held.acquiredat
    assert (waiting.lockid, waiting.state, waiting.agentInfo) == (waiter.lockid, "WAITING", "Iceberg-1")
    assert waiting.blockedByExtId == holder.lockid and "acquiredat" not in waiting
    assert len(client.show_locks({"dbname": db}).locks) == 3
    assert holder.lockid in [each.lockid for each in client.show_locks({}).locks]
    assert client.show_locks({"dbname": "absent"}).locks == []


def test_a_killed_writers_lock_expires_with_default_settings(skep, client, db):
    def age(seconds):
        sql(skep, f"UPDATE locks SET heartbeat_at = heartbeat_at - {seconds * 1000} WHERE id = {dead.lockid}")

    with Client(skep.thrift_port) as killed:
        dead = lock(killed, component(db, "t"))
    waiter = lock(client, component(db, "t"))
    age(200)
    assert state(client, waiter) == "WAITING"
    age(101)
    assert state(client, waiter) == "ACQUIRED"


def test_heartbeats_keep_a_lock_and_silence_loses_it(new_skep):
    with Client(new_skep({"locks.timeout": "2s"}).thrift_port) as client:
        holder, waiter = lock(client, TABLE), lock(client, TABLE)
        for _ in range(12):
            time.sleep(0.2)
            client.heartbeat({"lockid": holder.lockid})
            assert state(client, waiter) == "WAITING"
        eventually(lambda: state(client, waiter) == "ACQUIRED")
        with refused("NoSuchLock"):
            client.heartbeat({"lockid": holder.lockid})
        assert [each.lockid for each in client.show_locks({}).locks] == [waiter.lockid]


def test_locks_survive_a_crash_and_ids_are_not_reused(new_skep):
    server = new_skep()
    with Client(server.thrift_port) as client:
        holder, waiter, released = (lock(client, TABLE) for _ in range(3))
        unlock(client, released)
    server.kill()
    with Client(server.start().thrift_port) as client:
        assert (state(client, waiter), state(client, holder)) == ("WAITING", "ACQUIRED")
        assert lock(client, TABLE).lockid > released.lockid
        unlock(client, holder)
        assert state(client, waiter) == "ACQUIRED"


def test_sixteen_clients_on_a_fresh_store_hold_the_lock_one_at_a_time(new_skep):
    port = new_skep().thrift_port
    holders = []

    def take_a_turn(_):
        with Client(port) as client:
            mine = lock(client, {**TABLE, "operationType": "UNSET"})
            eventually(lambda: state(client, mine) == "ACQUIRED")
            holders.append(mine.lockid)
            time.sleep(0.02)
            holders.append(mine.lockid)
            unlock(client, mine)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(take_a_turn, range(16)))
    assert len(set(holders)) == 16 and holders == sorted(holders)
