"""A commit has three outcomes: applied, certainly not applied, and unknown."""

import copy
import uuid

import pytest

from harness.commits import RestTable, appended, pointer
from harness.hive import MODIFIED, alter, eventually, expecting, refused
from harness.proxy import Proxy
from harness.rest_api import append, ok, path_of
from harness.server import Skep
from harness.store import events
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]

# Only the transaction that moves a pointer sends these two to PostgreSQL.
POINTER_SWAP = (b".metadata.json", b"COMMIT")
DELIVERED = pytest.mark.parametrize("delivered", [True, False], ids=["reply lost", "request lost"])


@pytest.fixture
def linked(postgres, tmp_path):
    """A server with a table `default.t`, and the proxy through which it reaches PostgreSQL."""
    with Proxy(postgres.port) as link:
        url = postgres.create_database().replace(f":{postgres.port}/", f":{link.port}/")
        with Skep(tmp_path, url) as server:
            RestTable(server, "default", "t").create()
            yield server, link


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
def test_an_alter_is_whole_after_a_broken_connection_and_may_be_resent(
    skep, client, db, iceberg, delivered, conditional
):
    base = client.get_table(db, "t")
    new, context = appended(base, 1), expecting(pointer(base)) if conditional else {}
    with Proxy(skep.thrift_port) as proxy, Client(proxy.port) as writer, pytest.raises(ConnectionError):
        proxy.cut_at(b"alter_table", delivered=delivered)
        alter(writer, new, **context)
    assert client.get_table(db, "t").parameters == (new if delivered else base)["parameters"]
    assert iceberg.history() == ([1] if delivered else [])
    alter(client, new, **context)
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
def test_a_rest_commit_resent_with_its_key_is_applied_once(skep, db, iceberg, delivered):
    body, headers = append(iceberg.load()["metadata"], 1), {"Idempotency-Key": str(uuid.uuid4())}
    with Proxy(skep.rest_port) as proxy, pytest.raises(OSError):
        proxy.cut_at(b"set-snapshot-ref", delivered=delivered)
        behind_proxy = copy.copy(skep)
        behind_proxy.rest_port = proxy.port
        RestTable(behind_proxy, db, "t").commit(body, headers=headers)
    assert iceberg.history() == ([1] if delivered else [])
    resent = ok(iceberg.commit(body, headers=headers))
    assert resent["metadata-location"] == iceberg.load()["metadata-location"]
    assert [each["snapshot-id"] for each in resent["metadata"]["snapshots"]] == [1]


@DELIVERED
@pytest.mark.parametrize("outage", [False, True], ids=["one connection", "outage"])
def test_a_rest_commit_cut_off_from_the_database_is_5xx_and_deletes_nothing(linked, delivered, outage):
    server, link = linked
    iceberg = RestTable(server, "default", "t")
    base = iceberg.load()
    body, headers = append(base["metadata"], 1), {"Idempotency-Key": str(uuid.uuid4())}
    link.cut_at(*POINTER_SWAP, delivered=delivered, outage=outage)
    response = iceberg.commit(body, headers=headers)
    assert link.cuts == 1
    assert response.status_code >= 500 and response.json()["error"]["type"] == "CommitStateUnknownException"
    assert len(list(path_of(base["metadata-location"]).parent.glob("*.metadata.json"))) == 2

    restore(link, iceberg)
    assert iceberg.history() == ([1] if delivered else [])
    ok(iceberg.commit(body, headers=headers))
    assert iceberg.history() == [1]


@DELIVERED
def test_an_alter_cut_off_from_the_database_is_not_called_a_conflict(linked, delivered):
    server, link = linked
    with Client(server.thrift_port) as client:
        base = client.get_table("default", "t")
        new = appended(base, 1)
        link.cut_at(*POINTER_SWAP, delivered=delivered)
        with pytest.raises(ThriftError) as caught:
            alter(client, new, **expecting(pointer(base)))
        assert caught.value.kind == "MetaException" and "has been modified" not in caught.value.message
        assert pointer(client.get_table("default", "t")) == pointer(new if delivered else base)
        alter(client, new, **expecting(pointer(base)))
    assert RestTable(server, "default", "t").history() == [1]


def test_a_transaction_cut_before_its_commit_is_tried_again(linked):
    server, link = linked
    iceberg = RestTable(server, "default", "t")
    link.cut_at(POINTER_SWAP[0], delivered=True)
    ok(iceberg.append(1))
    assert (link.cuts, iceberg.history()) == (1, [1])
    assert [kind for kind, _, name in events(server) if name == "t"] == ["CREATE_TABLE", "ALTER_TABLE"]
