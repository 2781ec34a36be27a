"""No lost commit: what stops a REST writer or a stale Thrift writer from overwriting another's work."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.commits import RestTable, appended, pointer
from harness.hive import (
    MODIFIED,
    alter,
    component,
    eventually,
    expecting,
    external,
    lock,
    refused,
    state,
    unlock,
    with_parameters,
)
from harness.rest_api import append, ok
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]


def commit_behind_a_lock(client, db, iceberg, meanwhile):
    """Sends a REST append while a Thrift lock is held, calls `meanwhile` once it is queued, and unlocks."""
    held = lock(client, component(db, "t"))
    with ThreadPoolExecutor(1) as pool:
        commit = pool.submit(iceberg.append, 1)
        eventually(lambda: len(client.show_locks({"dbname": db}).locks) == 2)
        meanwhile()
        assert not commit.done()
        unlock(client, held)
        return commit.result()


def test_a_rest_commit_queues_behind_a_thrift_lock(client, db, iceberg):
    later = []
    ok(commit_behind_a_lock(client, db, iceberg, lambda: later.append(lock(client, component(db, "t")))))
    assert iceberg.history() == [1]
    eventually(lambda: state(client, later[0]) == "ACQUIRED", timeout=3)


def test_a_rest_commit_answers_409_when_the_lock_is_held_too_long(new_skep):
    server = new_skep({"rest.lock_wait": "300ms"})
    iceberg = RestTable(server, "default", "t")
    iceberg.create()
    with Client(server.thrift_port) as client:
        held = lock(client, component("default", "t"))
        response = iceberg.append(1)
        assert (response.status_code, response.json()["error"]["type"]) == (409, "CommitFailedException")
        assert iceberg.history() == []
        eventually(lambda: [each.lockid for each in client.show_locks({}).locks] == [held.lockid], timeout=3)


def test_a_rest_commit_compares_the_pointer_that_the_lock_holder_left(client, db, iceberg):
    response = commit_behind_a_lock(client, db, iceberg, lambda: alter(client, appended(client.get_table(db, "t"), 2)))
    assert response.status_code == 409
    assert iceberg.history() == [2]


def test_a_rest_commit_merges_into_the_current_row(client, db, iceberg):
    def edit():
        alter(client, {**with_parameters(client.get_table(db, "t"), foreign="kept"), "owner": "bob"})

    committed = ok(commit_behind_a_lock(client, db, iceberg, edit))
    row = client.get_table(db, "t")
    assert (row.parameters["foreign"], row.owner, pointer(row)) == ("kept", "bob", committed["metadata-location"])


def test_a_writer_whose_lock_expired_is_fenced_off(new_skep):
    server = new_skep({"locks.timeout": "1s"})
    iceberg = RestTable(server, "default", "t")
    base = iceberg.create()["metadata"]
    with Client(server.thrift_port) as client:
        assert lock(client, component("default", "t")).state == "ACQUIRED"
        late = appended(client.get_table("default", "t"), 1)
        ok(iceberg.commit(append(base, 2)))
        with refused("Meta", MODIFIED):
            alter(client, late)
    assert iceberg.history() == [2]


@pytest.mark.parametrize("change", [{"tableName": "renamed"}, {"owner": "bob"}], ids=["rename", "edit"])
def test_a_racing_rename_or_edit_cannot_roll_the_pointer_back(skep, client, db, iceberg, change):
    alter(client, appended(client.get_table(db, "t"), 1))
    stale = client.get_table(db, "t")
    ok(iceberg.append(2))
    with refused("Meta", MODIFIED):
        client.alter_table(db, "t", {**stale, **change})
    client.alter_table(db, "t", {**client.get_table(db, "t"), **change})
    assert RestTable(skep, db, change.get("tableName", "t")).history() == [1, 2]


def test_every_form_of_alter_is_fenced(client, db, iceberg):
    row = with_parameters(client.get_table(db, "t"), metadata_location="file:/new", previous_metadata_location="other")
    for send in (
        lambda: client.alter_table(db, "t", row),
        lambda: alter(client, row),
        lambda: client.alter_table_req({"dbName": db, "tableName": "t", "table": row}),
    ):
        with refused("Meta", MODIFIED):
            send()


@pytest.mark.parametrize("new_pointer", ["file:/new", None], ids=["changed", "removed"])
def test_a_change_without_a_previous_pointer_is_refused(client, db, iceberg, new_pointer):
    row = client.get_table(db, "t")
    with refused("Meta", MODIFIED):
        alter(client, with_parameters(row, metadata_location=new_pointer, previous_metadata_location=None))
    assert client.get_table(db, "t") == row


def test_a_previous_pointer_may_differ_by_trinos_doubled_slash(client, db):
    client.create_table(external(db, "t", metadata_location="file:/t//metadata/1.json"))
    pointers = {"metadata_location": "file:/t/metadata/2.json", "previous_metadata_location": "file:/t/metadata/1.json"}
    alter(client, with_parameters(client.get_table(db, "t"), **pointers))
    assert pointer(client.get_table(db, "t")) == "file:/t/metadata/2.json"


def test_the_refusal_says_how_to_repoint_and_that_works(client, db, iceberg):
    repointed = with_parameters(client.get_table(db, "t"), metadata_location="file:/elsewhere.json")
    with refused("Meta", "MANUAL_ICEBERG_METADATA_LOCATION_CHANGE"):
        alter(client, repointed)
    alter(client, repointed, MANUAL_ICEBERG_METADATA_LOCATION_CHANGE="true")
    assert pointer(client.get_table(db, "t")) == "file:/elsewhere.json"


def test_a_first_pointer_may_be_set(client, db):
    client.create_table(external(db, "t"))
    alter(client, with_parameters(client.get_table(db, "t"), metadata_location="file:/first.json"))
    assert pointer(client.get_table(db, "t")) == "file:/first.json"


def test_a_setting_turns_off_the_fence_but_not_conditional_alters(new_skep):
    with Client(new_skep({"iceberg.pointer_fence": False}).thrift_port) as client:
        client.create_table(external("default", "t", metadata_location="file:/1.json"))
        repointed = with_parameters(client.get_table("default", "t"), metadata_location="file:/2.json")
        with refused("Meta", MODIFIED):
            alter(client, repointed, **expecting("file:/0.json"))
        alter(client, repointed)
        assert pointer(client.get_table("default", "t")) == "file:/2.json"
