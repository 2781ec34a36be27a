"""A database that is gone, silent or read-only gives prompt errors, and Skep recovers without a restart."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.black_hole import BlackHole
from harness.commits import RestTable
from harness.database_checks import is_ready, on_servers
from harness.databases import SERVERS
from harness.hive import component, eventually, lock, refused, table
from harness.proxy import Proxy
from harness.rest_api import Api, append, ok
from harness.server import Skep
from harness.thrift import Client, ThriftError

# The default limits give 4 s. Each of the 200 calls would take at least 3 s if it waited in turn.
PROMPT = 15
IMPATIENT = "?answer_timeout=1"


def with_table(server):
    iceberg = RestTable(server, "default", "t")
    iceberg.create()
    ok(iceberg.append(1))
    return iceberg


def check_every_path_fails(server):
    def thrift(call):
        with Client(server.thrift_port, timeout=PROMPT) as client, pytest.raises(ThriftError, match="is unavailable"):
            call(client)

    def rest(method, path, body=None):
        assert Api(server).send(method, path, body).status_code == 503

    calls = [
        lambda: thrift(lambda client: client.get_table("default", "t")),
        lambda: thrift(lambda client: client.get_all_databases()),
        lambda: thrift(lambda client: lock(client, component("default", "t"))),
        lambda: rest("GET", "namespaces/default/tables/t"),
        lambda: rest("POST", "namespaces", {"namespace": ["never"]}),
        lambda: rest("GET", "/health/ready"),
    ]
    with ThreadPoolExecutor(60) as pool:
        list(pool.map(lambda call: call(), calls * 34, timeout=PROMPT))
    assert Api(server).send("GET", "/health/live").status_code == 200


def check_recovery(server, iceberg):
    eventually(lambda: is_ready(server))
    ok(iceberg.append(2))
    assert iceberg.history() == [1, 2]
    with Client(server.thrift_port) as client:
        assert client.get_all_databases() == ["default"]
        assert not client.show_locks({}).locks


@contextmanager
def ended(database, end):
    end()
    try:
        yield
    finally:
        database.resume()


@on_servers(by_default=["postgres"])
def test_a_killed_stopped_or_frozen_database(backend, tmp_path):
    with SERVERS[backend]() as database:
        outages = [ended(database, database.crash), ended(database, database.shut_down), database.frozen()]
        for number, outage in enumerate(outages):
            with Skep(tmp_path / str(number), database.create_database()) as server:
                iceberg = with_table(server)
                with outage:
                    check_every_path_fails(server)
                check_recovery(server, iceberg)


@contextmanager
def behind_a_black_hole(database, folder, options=IMPATIENT):
    name = database.create_database().rpartition("/")[2]
    with BlackHole(database.port) as hole, Skep(folder, database.url(name, hole.port) + options) as server:
        yield server, hole, database.url(name) + options


@on_servers()
def test_connections_that_stay_silent_for_good_are_replaced(database_server, tmp_path):
    with behind_a_black_hole(database_server, tmp_path) as (server, hole, _):
        iceberg = with_table(server)
        hole.swallow()
        check_every_path_fails(server)
        hole.reopen()
        check_recovery(server, iceberg)

        # The writes that were refused are still queued behind the silent connection.
        hole.release()
        time.sleep(1)
        with Client(server.thrift_port) as client:
            assert not client.show_locks({}).locks


@on_servers()
def test_one_silent_connection_does_not_stop_writes_for_good(database_server, tmp_path):
    with behind_a_black_hole(database_server, tmp_path) as (server, hole, _):
        iceberg = with_table(server)
        hole.swallow_only(b"READ COMMITTED")
        assert iceberg.append(2).status_code == 503
        check_recovery(server, iceberg)


@on_servers(by_default=["postgres"])
@pytest.mark.parametrize("marker", [b".metadata.json", b"COMMIT\0"], ids=["before the commit", "at the commit"])
def test_a_write_that_meets_silence_is_unknown_only_if_it_may_be_applied(backend, database_server, tmp_path, marker):
    may_apply = marker.startswith(b"COMMIT")
    marker = b"COMMIT;" if may_apply and backend != "postgres" else marker
    with behind_a_black_hole(database_server, tmp_path) as (server, hole, _):
        iceberg = with_table(server)
        body = append(iceberg.load()["metadata"], 2)
        hole.before(marker, hole.swallow)
        response = iceberg.commit(body)
        hole.release()
        assert response.status_code >= 500
        assert ("may or may not have been applied" in response.text) == may_apply, response.text

        eventually(lambda: is_ready(server))
        # A write gets its turn only after the transaction that was held back has ended.
        Api(server).create("later")
        assert iceberg.history() == ([1, 2] if may_apply else [1])


@on_servers()
@pytest.mark.parametrize("fault", ["frozen", "cut off"])
def test_a_replica_that_stalls_in_a_write_blocks_the_others_only_for_a_while(database_server, tmp_path, fault):
    with (
        behind_a_black_hole(database_server, tmp_path / "stalled") as (stalled, hole, direct),
        Skep(tmp_path / "other", direct) as other,
        Client(other.thrift_port) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        iceberg, holds_the_lock = with_table(stalled), []

        def stall():
            stalled.send(signal.SIGSTOP) if fault == "frozen" else hole.swallow()
            holds_the_lock.append(True)

        hole.before(b".metadata.json", stall)
        commit = pool.submit(iceberg.append, 2)
        try:
            eventually(lambda: holds_the_lock)
            client.create_table(table("default", "meanwhile"))
            assert RestTable(other, "default", "t").history() == [1]
        finally:
            stalled.send(signal.SIGCONT)
            hole.release()
        applied = commit.result().status_code == 200
        eventually(lambda: is_ready(stalled))
        assert iceberg.history() == ([1, 2] if applied else [1])


@on_servers()
def test_a_failover_leaves_the_read_only_server(backend, tmp_path):
    with SERVERS[backend]() as old, SERVERS[backend]() as new:
        # The two do not replicate: a database that only the new one has shows which of them answers.
        with Skep(tmp_path / "seed", new.create_database("store")) as seed, Client(seed.thrift_port) as client:
            client.create_database({"name": "promoted"})
        old.create_database("store")
        primary = [old]
        with (
            Proxy(lambda: primary[-1].port) as address,
            Skep(tmp_path / "skep", old.url("store", address.port)) as server,
            Client(server.thrift_port) as client,
        ):
            with_table(server)
            assert client.get_table("default", "t") and client.get_all_databases() == ["default"]
            if backend == "postgres":
                old.execute("ALTER SYSTEM SET default_transaction_read_only = on")
                old.execute("SELECT pg_reload_conf()")
            else:
                old.execute("SET GLOBAL read_only = 1")
            eventually(lambda: not is_ready(server))
            with refused("Meta", "read-only"):
                client.get_all_databases()

            primary.append(new)
            eventually(lambda: is_ready(server))
            assert client.get_all_databases() == ["default", "promoted"]
            with refused("NoSuchObject"):
                client.get_table("default", "t")
            client.create_table(table("promoted", "t"))


@on_servers()
def test_a_start_gives_up_on_a_silent_database(database_server, tmp_path):
    with BlackHole(database_server.port) as hole:
        hole.swallow()
        with pytest.raises(RuntimeError, match=r"(?s)exit code 1.*Cannot start: The metastore is unavailable"):
            Skep(tmp_path, database_server.url("any", hole.port) + IMPATIENT).start()
