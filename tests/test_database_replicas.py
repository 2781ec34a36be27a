"""Several servers on one database: starting together, clocks that disagree, formats, settings and limits."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.commits import RestTable
from harness.database_checks import check_replicas_agree, is_ready, on_servers
from harness.databases import SERVERS
from harness.hive import alter, component, eventually, lock, refused, state, table, with_parameters
from harness.mysql import connect, query
from harness.rest_api import append, ok
from harness.server import Skep
from harness.store import events, sql
from harness.system import install
from harness.thrift import Client

MYSQL_FAMILY = pytest.mark.parametrize("backend", ["mysql", "mariadb"], indirect=True)


@on_servers(by_default=["postgres", "mariadb"], sqlite=True)
def test_four_replicas_start_at_once_on_an_empty_database(backend, request, tmp_path):
    url = None if backend == "sqlite" else request.getfixturevalue(backend).create_database()
    servers = [Skep(tmp_path / str(number), url) for number in range(4)]
    with ExitStack() as running, ThreadPoolExecutor(4) as pool:
        for server in servers:
            server.data_dir = tmp_path / "data"
            running.callback(server.stop)
        list(pool.map(Skep.start, servers))
        assert sum(server.log().count("Migrated the store") for server in servers) == 1
        assert [kind for kind, _, _ in events(servers[0])].count("CREATE_DATABASE") == 1
        check_replicas_agree(servers)


def skewed(offset):
    """A prefix that moves a process's wall clock."""

    def library():
        return next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)

    if not library():
        install("libfaketime")
    return ["env", f"LD_PRELOAD={library()}", f"FAKETIME={offset}", "FAKETIME_DONT_FAKE_MONOTONIC=1"]


@on_servers()
@pytest.mark.parametrize("offset", ["+2d", "-2d"])
def test_a_replica_with_a_wrong_clock_keeps_the_databases_time(database_server, tmp_path, offset):
    url, scope = database_server.create_database(), component("default", "locked")
    with (
        Skep(tmp_path / "right", url) as right,
        Skep(tmp_path / "wrong", url, prefix=skewed(offset)) as wrong,
        Client(right.thrift_port) as one,
        Client(wrong.thrift_port) as other,
    ):
        assert wrong.log()[:10] != right.log()[:10], "the dates in their logs show the skew"
        for holder, waiter in ((one, other), (other, one)):
            held, waiting = lock(holder, scope), lock(waiter, scope)
            assert (state(waiter, waiting), state(holder, held)) == ("WAITING", "ACQUIRED")
            assert len(waiter.show_locks({}).locks) == 2
            for each in (held, waiting):
                holder.unlock({"lockid": each.lockid})

        RestTable(right, "default", "t").create()
        for snapshot, servers in enumerate([(right, wrong), (wrong, right)], 1):
            first, again = (RestTable(server, "default", "t") for server in servers)
            body, key = append(first.load()["metadata"], snapshot), {"Idempotency-Key": f"key-{snapshot}"}
            assert ok(first.commit(body, key))["metadata-location"] == ok(again.commit(body, key))["metadata-location"]

        other.create_table(table("default", "stamped"))
        assert abs(one.get_table("default", "stamped").createTime - time.time()) < 600


@on_servers()
def test_a_running_replica_leaves_a_store_that_needs_a_newer_version(new_skep):
    server = new_skep()
    sql(server, "UPDATE store_format SET version = 999, oldest_reader = 999")
    eventually(lambda: not is_ready(server))
    with Client(server.thrift_port) as client, refused("Meta", "needs a newer version of Skep"):
        client.get_all_databases()


@on_servers()
def test_a_server_that_may_lose_writes_is_warned_of(backend, new_skep, tmp_path):
    setting, value = ("synchronous_commit", "off") if backend == "postgres" else ("innodb_flush_log_at_trx_commit", 2)
    with SERVERS[backend]({setting: value}) as database, Skep(tmp_path, database.create_database()) as server:
        assert f"{setting} = " in server.log() and "can lose acknowledged writes" in server.log()
    assert "can lose" not in new_skep().log()


@pytest.mark.mysql
@MYSQL_FAMILY
def test_the_servers_own_defaults_do_not_matter(backend, tmp_path):
    settings = {
        "autocommit": 0,
        "transaction-isolation": "READ-UNCOMMITTED",
        "sql-mode": "ANSI,EMPTY_STRING_IS_NULL" if backend == "mariadb" else "ANSI",
        "completion-type": "CHAIN",
        "character-set-server": "latin1",
        "default-storage-engine": "MyISAM",
        "default-time-zone": "+09:00",
    }
    with SERVERS[backend](settings) as database:
        url = database.create_database()
        database.execute("SET GLOBAL sql_select_limit = 1, sql_safe_updates = 1")
        with Skep(tmp_path / "one", url) as one, Skep(tmp_path / "other", url) as other:
            with Client(one.thrift_port) as client, connect(url) as meddler:
                meddler.begin()
                assert meddler.cursor().execute("UPDATE catalog_databases SET name = 'dirty' WHERE id > 0") == 1
                assert client.get_all_databases() == ["default"]
                assert sorted(client.get_role_names()) == ["admin", "public"]
            # The test's own queries need whole results.
            database.execute("SET GLOBAL sql_select_limit = DEFAULT, sql_safe_updates = 0")
            check_replicas_agree([one, other])
            engines = "SELECT DISTINCT engine FROM information_schema.tables WHERE table_schema = DATABASE()"
            assert sql(one, engines) == [("InnoDB",)]


@pytest.mark.mysql
@MYSQL_FAMILY
def test_a_unix_socket(database_server, tmp_path):
    url = database_server.create_database()
    [(socket,)] = query(url, "SELECT @@socket")
    with Skep(tmp_path, f"mysql://root@localhost/{url.rpartition('/')[2]}?unix_socket={socket}") as server:
        RestTable(server, "default", "t").create()
    assert query(url, "SELECT name FROM catalog_tables") == [("t",)]


@pytest.mark.mysql
@MYSQL_FAMILY
def test_a_change_beyond_max_allowed_packet_is_refused_alone(new_skep):
    server = new_skep()
    [(limit,)] = sql(server, "SELECT @@max_allowed_packet")
    with Client(server.thrift_port) as client:
        client.create_table(table("default", "t", partitionKeys=[{"name": "k", "type": "int"}]))
        alter(client, with_parameters(client.get_table("default", "t"), note="n" * (limit // 3)))
        row, logged = client.get_table("default", "t"), events(server)
        assert len(row.parameters["note"]) == limit // 3

        # The event of an alter holds the table twice, and that of an addition holds every partition.
        with refused("Meta", "max_allowed_packet"):
            alter(client, with_parameters(row, note="m" * (limit * 3 // 4)))
        with refused("Meta", "max_allowed_packet"):
            client.create_database({"name": "large", "description": "d" * limit})
        parameters = {"note": "p" * (limit // 4)}
        new = [{**table("default", "t"), "values": [str(k)], "parameters": parameters} for k in range(5)]
        with refused("Meta", "max_allowed_packet"):
            client.add_partitions(new)

        assert (client.get_table("default", "t"), events(server)) == (row, logged)
        assert client.get_partition_names("default", "t", -1) == []
        assert client.add_partitions(new[:3]) == 3
        client.drop_table("default", "t", True)
