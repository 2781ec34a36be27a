"""Each write leaves one event, and nothing else does."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from harness.commits import RestTable
from harness.hive import alter, component, expecting, lock, refused, table, unlock, with_parameters
from harness.rest_api import ok
from harness.store import events, sql
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]


def test_writes_through_both_protocols_are_recorded_in_order(skep, client):
    earlier = len(events(skep))
    client.create_database({"name": "D"})
    client.alter_database("d", {"name": "d", "description": "new"})
    client.create_table(table("d", "T"))
    alter(client, with_parameters(client.get_table("d", "t"), k="v"))
    client.drop_table("d", "t", True)
    iceberg = RestTable(skep, "d", "ice")
    iceberg.create()
    ok(iceberg.append(1))
    client.drop_database("d", True, True)
    assert events(skep)[earlier:] == [
        ("CREATE_DATABASE", "d", None),
        ("ALTER_DATABASE", "d", None),
        ("CREATE_TABLE", "d", "t"),
        ("ALTER_TABLE", "d", "t"),
        ("DROP_TABLE", "d", "t"),
        ("CREATE_TABLE", "d", "ice"),
        ("ALTER_TABLE", "d", "ice"),
        ("DROP_TABLE", "d", "ice"),
        ("DROP_DATABASE", "d", None),
    ]


def test_reads_locks_and_failures_are_not_recorded(skep, client, db):
    client.create_table(table(db, "t", parameters={"k": "1"}))
    earlier = events(skep)
    held = lock(client, component(db, "t"))
    client.heartbeat({"lockid": held.lockid})
    unlock(client, held)
    with refused("AlreadyExists"):
        client.create_table(table(db, "t"))
    with refused("Meta"):
        alter(client, client.get_table(db, "t"), **expecting("0", "k"))
    with refused("InvalidOperation"):
        client.drop_database(db, True, False)
    assert events(skep) == earlier


def test_ids_have_no_gap_when_concurrent_writes_succeed_and_fail(skep, db):
    def create_all(_):
        with Client(skep.thrift_port) as client:
            for number in range(20):
                with suppress(ThriftError):
                    client.create_table(table(db, f"v{number}", tableType="VIRTUAL_VIEW"))

    earlier = len(events(skep))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create_all, range(8)))
    assert events(skep)[earlier:] == [("CREATE_TABLE", db, f"v{number}") for number in range(20)]


def test_an_event_names_its_connections_user(skep, db):
    with Client(skep.thrift_port) as ann, Client(skep.thrift_port) as bob:
        ann.set_ugi("ann", [])
        bob.set_ugi("bob", [])
        ann.create_table(table(db, "a"))
        bob.create_table(table(db, "b"))
    assert sql(skep, "SELECT actor FROM events ORDER BY id")[-2:] == [("ann",), ("bob",)]
