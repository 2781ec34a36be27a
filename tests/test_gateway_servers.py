"""How `skep gateway` finds a server, learns what it is, and moves to another."""

import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from harness.commits import RestTable
from harness.gateway import Disguise, Gateway, metastore_of
from harness.hive import eventually
from harness.minio import Minio
from harness.proxy import Proxy
from harness.rest_api import SCHEMA, Api, done, files_in, ok, refused, set_properties
from harness.server import Skep
from harness.system import LOOPBACK, free_port
from harness.thrift import Client

LOCK_FREE = {"engine.hive.lock-enabled": "false"}


@pytest.fixture
def start(tmp_path):
    """Enters a context that ends with the test, before `tmp_path` is removed."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def server(start, tmp_path):
    return start(Skep(tmp_path / "skep"))


def is_ready(gateway):
    return Api(gateway).send("GET", "/health/ready").status_code == 200


def test_it_starts_without_a_metastore_and_follows_its_comings_and_goings(start, server, tmp_path):
    server.stop()
    gateway = start(Gateway(tmp_path, [server.thrift_port]))
    api = Api(gateway)
    for _ in range(2):
        ok(api.send("GET", "/health/live"))
        for path in ("/health/ready", "config", "namespaces"):
            assert server.thrift_uri in refused(api.send("GET", path), 503)
        refused(api.commit("t", set_properties({"k": "v"})), 503)
        server.start()
        assert is_ready(gateway) and api.names() == []
        server.kill()


def test_servers_that_refuse_hang_or_talk_nonsense_are_passed_over(start, server, tmp_path):
    silent, babbling = (start(socket.create_server((LOOPBACK, 0))) for _ in range(2))

    def babble():
        with suppress(OSError), babbling.accept()[0] as client:
            # A reply whose one field claims 2 GB.
            client.sendall(b"\x80\1\0\2\0\0\0\7getName\0\0\0\1\x0b\0\0\x7f\xff\xff\xff")
            while client.recv(1024):
                pass

    threading.Thread(target=babble, daemon=True).start()
    ports = [free_port(), silent.getsockname()[1], babbling.getsockname()[1], server.rest_port, server.thrift_port]
    Api(start(Gateway(tmp_path, ports, {"gateway.connect_timeout": "500ms"}))).create("t")


def test_a_server_that_freezes_is_left_for_the_next(start, postgres, tmp_path):
    database = postgres.create_database()
    first, second = (start(Skep(tmp_path / name, database, {"warehouse": tmp_path / "w"})) for name in "ab")
    table = RestTable(
        start(Gateway(tmp_path, [first.thrift_port, second.thrift_port], {"gateway.timeout": "1s"})), "default", "t"
    )
    table.create()
    first.send(signal.SIGSTOP)
    try:
        ok(table.append(1))
    finally:
        first.send(signal.SIGCONT)
    assert table.history() == [1]


@pytest.mark.gateway
def test_a_server_that_has_lost_its_database_is_left_for_the_next(start, postgres, tmp_path):
    name, link = postgres.create_database().rpartition("/")[2], start(Proxy(postgres.port))
    ports = [
        start(Skep(tmp_path / str(port), postgres.url(name, port))).thrift_port for port in (link.port, postgres.port)
    ]
    gateway = start(Gateway(tmp_path, ports))
    assert is_ready(gateway)
    link.down = True
    Api(gateway).create("t")


def test_no_commit_fails_while_the_replicas_restart_in_turn(start, postgres, tmp_path):
    database = postgres.create_database()
    replicas = [start(Skep(tmp_path / name, database, {"warehouse": tmp_path / "w"})) for name in "ab"]
    table = RestTable(start(Gateway(tmp_path, [each.thrift_port for each in replicas])), "default", "t")
    table.create()

    def restart_each():
        for replica, end in zip(replicas * 2, [Skep.stop, Skep.kill, Skep.kill, Skep.stop], strict=True):
            time.sleep(0.1)
            end(replica)
            replica.start()

    with ThreadPoolExecutor(1) as pool:
        restarts, commits = pool.submit(restart_each), []
        while not restarts.done():
            commits.append(len(commits) + 1)
            ok(table.append(commits[-1]))
        restarts.result()
    assert len(commits) > 1 and table.history() == commits


def test_a_server_that_is_replaced_is_judged_anew(start, server, tmp_path):
    old, new = (start(Disguise(server.thrift_port, version)) for version in ("3.0", "4.0.1"))
    port = old.port
    api = Api(start(Gateway(tmp_path, [start(Proxy(lambda: port)).port])))
    location = api.create("t", properties=LOCK_FREE)["metadata"]["location"]
    assert "gateway.trust_swap_condition" in refused(api.commit("t", set_properties({"k": "v"})), 406)
    assert len(files_in(location)) == 1

    port, old.down = new.port, True
    eventually(lambda: api.commit("t", set_properties({"k": "v"})).ok)
    assert "idempotency-key-lifetime" not in ok(api.send("GET", "config"))
    port, new.down = server.thrift_port, True
    eventually(lambda: "idempotency-key-lifetime" in ok(api.send("GET", "config")))


def test_methods_that_a_server_lacks_are_tried_once(start, server, tmp_path):
    hive = start(Disguise(server.thrift_port, "3.0", lacks=["get_table_req", "get_database_req"]))
    table = RestTable(start(Gateway(tmp_path, [hive.port])), "default", "t")
    table.create()
    ok(table.append(1))
    assert (table.history(), hive.unknown_calls) == ([1], 2)


@pytest.mark.gateway
def test_a_lock_is_kept_alive_while_it_is_held(start, tmp_path):
    server = start(Skep(tmp_path / "skep", settings={"locks.timeout": "2s"}))
    link = start(Proxy(start(Disguise(server.thrift_port)).port))
    table = RestTable(start(Gateway(tmp_path, [link.port])), "default", "t")
    table.create()
    thrift, seen = start(Client(server.thrift_port)), []

    def watch():
        for pause in (0, 3):
            time.sleep(pause)
            seen.append([each.lockid for each in thrift.show_locks({}).locks])

    link.cut_at(b"check_lock", delivered=False, meanwhile=watch)
    ok(table.append(1))
    assert len(seen[0]) == 1 and seen[0] == seen[1]


def test_the_pool_is_bounded(start, server, tmp_path):
    opened = []
    link = start(Proxy(lambda: opened.append(1) or server.thrift_port))
    gateway = start(Gateway(tmp_path, [link.port], {"gateway.connections": 2}))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: Api(gateway).create(f"t{number}"), range(16)))
    assert len(opened) <= 2


def test_a_reply_over_the_limit_costs_only_its_request(start, server, tmp_path):
    ok(Api(server).send("POST", "namespaces", {"namespace": ["big"], "properties": {"k": "v" * 5000}}))
    api = Api(start(Gateway(tmp_path, [server.thrift_port], {"gateway.max_reply_size": "4KiB"})))
    assert "limit of 4096 bytes" in refused(api.send("GET", "namespaces/big"), 503)
    ok(api.send("GET", "namespaces/default"))


@pytest.mark.gateway
def test_an_outage_of_the_object_store_is_503_and_changes_nothing(start, tmp_path):
    minio = start(Minio())
    bucket, link = minio.create_bucket(), start(Proxy(minio.port))
    server = start(Skep(tmp_path / "skep", settings={"warehouse": minio.root(bucket), **minio.settings()}))
    settings = {**minio.settings(link.port), "storage.retries": 1, "rest.cache_size": "0B"}
    api = Api(start(Gateway(tmp_path, [server.thrift_port], settings)))
    file = api.create("t")["metadata-location"]
    link.down = True
    for reply in (
        api.send("GET", api.table("t")),
        api.commit("t", set_properties({"k": "v"})),
        api.send("POST", f"{api.base}/tables", {"name": "u", "schema": SCHEMA}),
        api.send("POST", f"{api.base}/tables", {"name": "u", "schema": SCHEMA, "location": f"{minio.root(bucket)}/u"}),
        api.register("u", file),
        api.send("DELETE", api.table("t") + "?purgeRequested=true"),
    ):
        refused(reply, 503)
    link.down = False
    assert (api.names(), api.load("t")["metadata-location"]) == (["t"], file)
    done(api.send("DELETE", api.table("t") + "?purgeRequested=true"))
    assert not minio.files(bucket)


@pytest.mark.parametrize("kind", ["skep", pytest.param("4.0.1", marks=pytest.mark.gateway)])
def test_framed_transport(start, request, tmp_path, kind):
    metastore = start(
        metastore_of(kind, tmp_path / "m", request, {"metastore.thrift.framed.transport.enabled": "true"})
    )
    table = RestTable(start(Gateway(tmp_path, [metastore.port], {"gateway.framed": True})), "default", "t")
    table.create()
    ok(table.append(1))


@pytest.mark.gateway
def test_hive_4_with_two_warehouses_keeps_its_databases_as_they_are(start, request, tmp_path):
    external = tmp_path / "external"
    settings = {"metastore.warehouse.external.dir": f"file:{external}"}
    metastore = start(metastore_of("4.0.1", tmp_path / "m", request, settings))
    api, thrift = Api(start(Gateway(tmp_path, [metastore.port])), "old"), start(Client(metastore.port))
    thrift.create_database({"name": "old", "locationUri": f"file:{metastore.warehouse}/legacy", "parameters": {}})
    raw = {"name": "old", "catalogName": "hive", "processorCapabilities": ["MANAGERAWMETADATA"]}
    before = thrift.get_database_req(raw)
    ok(api.send("POST", f"{api.base}/properties", {"updates": {"k": "v"}}))
    assert api.create("t")["metadata"]["location"] == f"file:{external}/old.db/t"
    assert thrift.get_database_req(raw) == {**before, "parameters": {"k": "v"}}

    inside = {
        "name": "u",
        "schema": api.load("t")["metadata"]["schemas"][0],
        "location": f"file:{metastore.warehouse}/u",
    }
    assert "managed warehouse" in refused(api.send("POST", f"{api.base}/tables", inside), 400)
    assert files_in(metastore.warehouse) == set()
