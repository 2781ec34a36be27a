"""A commit has three outcomes: applied, certainly not applied, and unknown."""

import copy
import uuid

import pytest

from harness.balancer import readiness
from harness.commits import POINTER_SWAP, RestTable, appended, pointer
from harness.hive import MODIFIED, alter, eventually, expecting, refused
from harness.proxy import Proxy
from harness.replicas import replicas
from harness.rest_api import Api, append, files_in, ok, path_of, set_properties
from harness.store import events
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures", "harness.replica_fixtures"]

DELIVERED = pytest.mark.parametrize("delivered", [True, False], ids=["reply lost", "request lost"])


@pytest.fixture(scope="module")
def nodes(skep, tmp_path_factory):
    """The shared server and a second replica. SQLite has no replicas."""
    others = [skep.database] if skep.database else []
    with replicas(tmp_path_factory.mktemp("replica"), others, {"warehouse": skep.warehouse}) as started:
        yield [skep, *started]


@pytest.fixture(scope="module")
def linked_replicas(shared_database, tmp_path_factory):
    name = shared_database.create_database().rpartition("/")[2]
    with Proxy(shared_database.port) as link:
        urls = [shared_database.url(name, link.port), shared_database.url(name)]
        with replicas(tmp_path_factory.mktemp("linked"), urls) as (server, other):
            yield server, link, other


@pytest.fixture
def linked(linked_replicas):
    """A server, the proxy through which it reaches the database, a second replica, and a new namespace.

    The namespace has a table `t` whose commits delete the oldest metadata file, once they are known to be applied.
    """
    server, link, other = linked_replicas
    link.down, link.cuts = False, 0
    db = f"db_{uuid.uuid4().hex}"
    eventually(lambda: readiness(server) == 200)
    ok(Api(server).send("POST", "namespaces", {"namespace": [db]}))
    tidy = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
    Api(server, db).create("t", properties=tidy)
    ok(Api(server, db).commit("t", set_properties({"older files": "one"})))
    return server, link, other, db


def rows_on(nodes, db):
    """Each node's parameters of the table over Thrift, having checked that REST gives the same pointer."""
    found = []
    for node in nodes:
        with Client(node.thrift_port) as client:
            row = client.get_table(db, "t")
        assert RestTable(node, db, "t").load()["metadata-location"] == pointer(row)
        found.append(row.parameters)
    return found


def restore(link, iceberg):
    link.down = False
    eventually(lambda: iceberg.get().status_code == 200)


def test_409_means_not_applied(skep, client, db, iceberg):
    stale = iceberg.load()["metadata"]
    ok(iceberg.append(1))
    before = client.get_table(db, "t"), events(skep)
    assert iceberg.commit(append(stale, 2)).status_code == 409
    assert (client.get_table(db, "t"), events(skep)) == before


def test_hives_wording_means_not_applied(skep, client, db, iceberg):
    stale = client.get_table(db, "t")
    ok(iceberg.append(1))
    before = client.get_table(db, "t"), events(skep)
    with refused("Meta", MODIFIED):
        alter(client, appended(stale, 2), **expecting(pointer(stale)))
    assert (client.get_table(db, "t"), events(skep)) == before


@pytest.mark.parametrize("conditional", [True, False], ids=["lock-free", "locking"])
@DELIVERED
def test_an_alter_is_whole_on_every_node_after_a_broken_connection_and_may_be_resent(
    nodes, client, db, iceberg, delivered, conditional
):
    def send(connection):
        if conditional:
            alter(connection, new, **expecting(pointer(base)))
        else:
            connection.alter_table(db, "t", new)

    base = client.get_table(db, "t")
    new = appended(base, 1)
    assert rows_on(nodes, db) == [base.parameters] * len(nodes)  # and now each has it cached
    with Proxy(nodes[0].thrift_port) as proxy, Client(proxy.port) as writer, pytest.raises(ConnectionError):
        proxy.cut_at(b"alter_table", delivered=delivered)
        send(writer)
    assert rows_on(nodes, db) == [(new if delivered else base)["parameters"]] * len(nodes)
    assert iceberg.history() == ([1] if delivered else [])
    with Client(nodes[-1].thrift_port) as writer:
        send(writer)
    assert iceberg.history() == [1]


def test_a_resent_conditional_alter_changes_nothing(skep, client, db, iceberg):
    base = client.get_table(db, "t")
    new = appended(base, 1)
    alter(client, new, **expecting(pointer(base)))
    alter(client, {**client.get_table(db, "t"), "owner": "set meanwhile"})
    before = client.get_table(db, "t"), events(skep)
    alter(client, new, **expecting(pointer(base)))
    assert (client.get_table(db, "t"), events(skep)) == before


@pytest.mark.parametrize("conditional", [True, False], ids=["lock-free", "locking"])
def test_a_resend_after_a_later_commit_is_never_called_not_applied(client, db, iceberg, conditional):
    base = client.get_table(db, "t")
    new, context = appended(base, 1), expecting(pointer(base)) if conditional else {}
    alter(client, new, **context)
    ok(iceberg.append(2))
    if conditional:
        alter(client, new, **context)
    else:
        with pytest.raises(ThriftError, match="was applied") as caught:
            alter(client, new)
        assert MODIFIED not in caught.value.message
    assert iceberg.history() == [1, 2]


@DELIVERED
def test_a_rest_commit_resent_with_its_key_is_applied_once(skep, nodes, db, iceberg, delivered):
    body, headers = append(iceberg.load()["metadata"], 1), {"Idempotency-Key": str(uuid.uuid4())}
    with Proxy(skep.rest_port) as proxy, pytest.raises(OSError):
        proxy.cut_at(b"set-snapshot-ref", delivered=delivered)
        behind_proxy = copy.copy(skep)
        behind_proxy.rest_port = proxy.port
        RestTable(behind_proxy, db, "t").commit(body, headers=headers)
    assert iceberg.history() == ([1] if delivered else [])
    for node in reversed(nodes):
        resent = ok(RestTable(node, db, "t").commit(body, headers=headers))
        assert resent["metadata-location"] == iceberg.load()["metadata-location"]
        assert [each["snapshot-id"] for each in resent["metadata"]["snapshots"]] == [1]


@DELIVERED
@pytest.mark.parametrize("outage", [False, True], ids=["one connection", "outage"])
def test_a_rest_commit_cut_off_from_the_database_is_5xx_and_deletes_nothing(linked, delivered, outage):
    server, link, other, db = linked
    iceberg, elsewhere = RestTable(server, db, "t"), RestTable(other, db, "t")
    base = elsewhere.load()["metadata"]
    live = files_in(base["location"])
    body, headers = append(base, 1), {"Idempotency-Key": str(uuid.uuid4())}
    link.cut_at(*POINTER_SWAP, delivered=delivered, outage=outage)
    response = iceberg.commit(body, headers=headers)
    assert link.cuts == 1
    assert response.status_code >= 500 and response.json()["error"]["type"] == "CommitStateUnknownException"
    assert files_in(base["location"]) > live

    assert elsewhere.history() == ([1] if delivered else [])
    answer = ok(elsewhere.commit(body, headers=headers))
    restore(link, iceberg)
    assert ok(iceberg.commit(body, headers=headers)) == answer
    assert iceberg.history() == [1]


def test_a_commit_that_another_replica_builds_on_before_its_reply_is_lost_is_not_409(linked):
    def build_on_it():
        eventually(lambda: elsewhere.history() == [1])
        ok(elsewhere.append(2))

    server, link, other, db = linked
    iceberg, elsewhere = RestTable(server, db, "t"), RestTable(other, db, "t")
    body, headers = append(iceberg.load()["metadata"], 1), {"Idempotency-Key": str(uuid.uuid4())}
    trap = link.cut_at(*POINTER_SWAP, delivered=True, meanwhile=build_on_it)
    assert iceberg.commit(body, headers=headers).status_code >= 500
    assert link.has_sprung(trap, 0)
    ok(iceberg.commit(body, headers=headers))
    assert iceberg.history() == [1, 2]
    assert path_of(iceberg.load()["metadata"]["metadata-log"][-1]["metadata-file"]).exists()


def test_a_rest_commit_that_loses_the_database_before_its_commit_is_503_and_changes_nothing(linked):
    server, link, other, db = linked
    base = RestTable(other, db, "t").load()
    live = files_in(base["metadata"]["location"])
    link.cut_at(POINTER_SWAP[0], delivered=True, outage=True)
    assert RestTable(server, db, "t").commit(append(base["metadata"], 1)).status_code == 503
    assert link.cuts == 1
    assert (RestTable(other, db, "t").load(), files_in(base["metadata"]["location"])) == (base, live)


@DELIVERED
def test_an_alter_cut_off_from_the_database_is_not_called_a_conflict(linked, delivered):
    server, link, other, db = linked
    with Client(server.thrift_port) as client:
        base = client.get_table(db, "t")
        new = appended(base, 1)
        expected = pointer(new if delivered else base)
        assert rows_on([server, other], db) == [base.parameters] * 2
        link.cut_at(*POINTER_SWAP, delivered=delivered)
        with pytest.raises(ThriftError) as caught:
            alter(client, new, **expecting(pointer(base)))
        assert caught.value.kind == "MetaException" and "has been modified" not in caught.value.message
        assert [row["metadata_location"] for row in rows_on([server, other], db)] == [expected] * 2
        alter(client, new, **expecting(pointer(base)))
    assert RestTable(other, db, "t").history() == [1]


def test_a_transaction_cut_before_its_commit_is_tried_again(linked):
    server, link, _, db = linked
    iceberg, before = RestTable(server, db, "t"), events(server)
    link.cut_at(POINTER_SWAP[0], delivered=True)
    ok(iceberg.append(1))
    assert (link.cuts, iceberg.history()) == (1, [1])
    assert events(server) == [*before, ("ALTER_TABLE", db, "t")]
