"""Commits over REST: their files, their races, transactions, and Idempotency-Key."""

import json
import socket
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hive_metastore.ttypes import (
    LockComponent,
    LockLevel,
    LockRequest,
    LockState,
    LockType,
    ShowLocksRequest,
    UnlockRequest,
)

from harness.catalogs import hive_catalog, rest_catalog
from harness.rest_api import (
    SCHEMA,
    Api,
    append,
    done,
    files_in,
    new_view,
    ok,
    path_of,
    read_metadata,
    refused,
    set_properties,
)
from harness.system import LOOPBACK

WRONG_SCHEMA = {"type": "assert-current-schema-id", "current-schema-id": 7}


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


def at_once(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def snapshot_ids(table):
    return [snapshot["snapshot-id"] for snapshot in table["metadata"]["snapshots"]]


def test_a_commit_writes_the_next_file(api):
    first = api.create("t")
    second = ok(api.commit("t", set_properties({"k": "v"})))
    assert [path_of(table["metadata-location"]).name[:6] for table in (first, second)] == ["00000-", "00001-"]
    assert read_metadata(second["metadata-location"]) == second["metadata"]
    assert [entry["metadata-file"] for entry in second["metadata"]["metadata-log"]] == [first["metadata-location"]]


def test_a_refused_or_empty_commit_writes_nothing(api):
    created, change = api.create("t"), set_properties({"k": "v"})
    failed = api.commit("t", change, requirements=[WRONG_SCHEMA])
    assert refused(failed, 409, "CommitFailedException").startswith("Requirement failed")
    refused(api.commit("t", change, requirements=[{"type": "assert-nonsense"}]), 400)
    refused(api.commit("t", change, {"action": "nonsense"}), 400)
    refused(api.commit("t", change, {"action": "set-current-schema", "schema-id": 7}), 400)
    refused(api.commit("t", change, {"action": "set-location", "location": "relative"}), 400)
    assert ok(api.commit("t")) == created == api.load("t")
    assert files_in(created["metadata"]["location"]) == {path_of(created["metadata-location"])}


def test_gzip_metadata(api, hive):
    api.create("t", properties={"write.metadata.compression-codec": "gzip"})
    committed = ok(api.commit("t", set_properties({"k": "v"})))
    assert committed["metadata-location"].endswith(".gz.metadata.json")
    assert read_metadata(committed["metadata-location"]) == committed["metadata"]
    assert hive.load_table((api.namespace, "t")).properties["k"] == "v"
    assert ok(api.register("copy", committed["metadata-location"])) == committed


def test_write_metadata_path(api, tmp_path):
    first = api.create("t", properties={"write.metadata.path": f"file:{tmp_path}/meta"})
    second = ok(api.commit("t", set_properties({"k": "v"})))
    assert files_in(tmp_path / "meta") == {path_of(table["metadata-location"]) for table in (first, second)}


@pytest.mark.parametrize(("delete", "files_left"), [("true", 3), ("false", 6)])
def test_old_metadata_files_are_deleted_when_asked(api, delete, files_left):
    properties = {"write.metadata.previous-versions-max": "2", "write.metadata.delete-after-commit.enabled": delete}
    api.create("t", properties=properties)
    for number in range(5):
        metadata = ok(api.commit("t", set_properties({"k": str(number)})))["metadata"]
    assert [path_of(entry["metadata-file"]).exists() for entry in metadata["metadata-log"]] == [True, True]
    assert len(files_in(metadata["location"])) == files_left


def test_the_metadata_log_deletes_only_the_table_s_own_metadata(api, tmp_path):
    home = tmp_path / "t"
    properties = {"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": "true"}
    metadata = api.create("source", location=str(home), properties=properties)["metadata"]
    done(api.send("DELETE", api.table("source")))
    (tmp_path / "outside").mkdir()
    (home / "link").symlink_to(tmp_path / "outside")
    logged = [home / name for name in ("../a.metadata.json", "link/b.metadata.json", "c.parquet", "d.metadata.json")]
    for file in logged:
        file.touch()
    metadata["metadata-log"] = [{"timestamp-ms": 1, "metadata-file": str(file)} for file in logged]
    (home / "v1.metadata.json").write_text(json.dumps(metadata))
    ok(api.register("t", home / "v1.metadata.json"))
    ok(api.commit("t", set_properties({"k": "v"})))
    assert [file.exists() for file in logged] == [True, True, True, False]


def test_sixty_writers_on_their_own_tables_never_fail(api):
    def write(writer):
        own = Api(api.server, api.namespace)
        table = own.create(f"t{writer}")
        for snapshot in range(1, 6):
            table = ok(own.send("POST", own.table(f"t{writer}"), append(table["metadata"], snapshot)))
        return snapshot_ids(own.load(f"t{writer}"))

    assert at_once(60, write) == [[1, 2, 3, 4, 5]] * 60


def test_eight_writers_on_one_table_succeed_or_conflict(api):
    location = api.create("t")["metadata"]["location"]

    def write(writer):
        own, acknowledged = Api(api.server, api.namespace), []
        for snapshot in range(100 * writer + 1, 100 * writer + 16):
            response = own.send("POST", own.table("t"), append(own.load("t")["metadata"], snapshot))
            if response.status_code == 200:
                acknowledged.append(snapshot)
            else:
                refused(response, 409, "CommitFailedException")
        return acknowledged

    acknowledged = [snapshot for own in at_once(8, write) for snapshot in own]
    assert len(acknowledged) >= 15
    assert sorted(snapshot_ids(api.load("t"))) == acknowledged
    assert len(files_in(location)) == 1 + len(acknowledged)


def test_commits_without_requirements_all_succeed_while_old_files_go(api):
    properties = {"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": "true"}
    api.create("t", properties=properties)

    def write(writer):
        own = Api(api.server, api.namespace)
        for number in range(10):
            ok(own.commit("T" if writer % 2 else "t", set_properties({f"k{writer}{number}": "v"})))
            assert f"k{writer}{number}" in own.load("t")["metadata"]["properties"]

    at_once(8, write)
    assert sum(key.startswith("k") for key in api.load("t")["metadata"]["properties"]) == 80


def change(api, name, value, requirements=()):
    updates = [] if value is None else [set_properties({"k": value})]
    return {"identifier": api.identifier(name), "requirements": requirements, "updates": updates}


def transact(api, *changes, headers=None):
    return api.send("POST", "transactions/commit", {"table-changes": changes}, headers)


def value_of(api, name):
    return api.load(name)["metadata"]["properties"].get("k")


def test_a_transaction_changes_all_its_tables_or_none(api):
    created = [api.create(name) for name in "ab"]
    files = files_in(api.server.warehouse)
    first = change(api, "a", "1")
    refused(transact(api, first, change(api, "b", "1", [WRONG_SCHEMA])), 409, "CommitFailedException")
    refused(transact(api, first, change(api, "b", None, [WRONG_SCHEMA])), 409, "CommitFailedException")
    refused(transact(api, first, change(api, "absent", "1")), 404, "NoSuchTableException")
    refused(transact(api, first, change(api, "A", "2")), 400)
    refused(transact(api), 400)
    unwritable = set_properties({"write.metadata.path": f"{created[1]['metadata-location']}/below-a-file"})
    refused(transact(api, first, change(api, "b", None) | {"updates": [unwritable]}), 400)
    assert [api.load(name) for name in "ab"] == created
    assert files_in(api.server.warehouse) == files

    done(transact(api, first, change(api, "b", "1")))
    done(transact(api, change(api, "a", "2"), change(api, "b", None)))
    assert [value_of(api, name) for name in "ab"] == ["2", "1"]


def test_readers_never_see_half_a_transaction(api):
    for name in "ab":
        api.create(name, properties={"k": "0"})

    def act(role):
        own, order = Api(api.server, api.namespace), "ab" if role % 2 else "ba"
        for number in range(1, 31):
            if role == 0:
                done(transact(own, *(change(own, name, str(number)) for name in order)))
            elif role == 1:
                # The opposite order of tables must not deadlock.
                done(transact(own, *(change(own, name, None) for name in order)))
            else:
                earlier, later = (int(value_of(own, name)) for name in order)
                assert earlier <= later

    at_once(6, act)
    assert [value_of(api, name) for name in "ab"] == ["30", "30"]


def lock(hive, namespace, table):
    component = LockComponent(LockType.EXCLUSIVE, LockLevel.TABLE, namespace, table)
    with hive._client as client:
        response = client.lock(LockRequest([component], user="test", hostname="test"))
    assert response.state == LockState.ACQUIRED
    return response.lockid


def unlock(hive, lock_id):
    with hive._client as client:
        client.unlock(UnlockRequest(lock_id))


def test_a_lock_on_one_table_fails_the_whole_transaction(new_skep):
    api = Api(new_skep({"rest.lock_wait": "200ms"}))
    created = [api.create(name) for name in "ab"]
    hive, files = hive_catalog(api.server), files_in(api.server.warehouse)
    held = lock(hive, "default", "b")
    assert "locked" in refused(transact(api, change(api, "a", "1"), change(api, "b", "1")), 409)
    assert [api.load(name) for name in "ab"] == created
    assert files_in(api.server.warehouse) == files
    unlock(hive, held)
    done(transact(api, change(api, "a", "1"), change(api, "b", "1")))


def wait_for(condition):
    for _ in range(500):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def locks_on(hive, namespace):
    with hive._client as client:
        return len(client.show_locks(ShowLocksRequest(namespace)).locks)


def test_a_commit_outlives_its_client(api, hive):
    location = api.create("t")["metadata"]["location"]
    held = lock(hive, api.namespace, "t")
    body = json.dumps({"requirements": [], "updates": [set_properties({"k": "v"})]})
    with socket.create_connection((LOOPBACK, api.server.rest_port)) as client:
        client.sendall(f"POST /v1/{api.table('t')} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_for(lambda: locks_on(hive, api.namespace) == 2)
    assert value_of(api, "t") is None
    unlock(hive, held)
    wait_for(lambda: value_of(api, "t") == "v" and locks_on(hive, api.namespace) == 0)
    assert len(files_in(location)) == 2


def test_a_stop_answers_the_commit_in_flight(new_skep):
    api = Api(new_skep({"rest.lock_wait": "1s"}))
    api.create("t")
    hive = hive_catalog(api.server)
    lock(hive, "default", "t")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(api.commit, "t", set_properties({"k": "v"}))
        wait_for(lambda: locks_on(hive, "default") == 2)
        api.server.stop()
        assert waiting.result().status_code in (409, 503)


def new_key():
    return {"Idempotency-Key": str(uuid.uuid4())}


def test_every_change_is_replayed_across_a_restart(new_skep):
    api = Api(new_skep(), "keys")
    sent = []

    def twice(method, path, body=None):
        key = new_key()
        first, second = (api.send(method, path, body, key) for _ in range(2))
        assert first.ok, first.text
        assert (second.status_code, second.text) == (first.status_code, first.text)
        sent.append((method, path, body, key, first))
        return first

    twice("POST", "namespaces", {"namespace": ["keys"], "properties": {"k": "v"}})
    twice("POST", f"{api.base}/properties", {"removals": ["k"]})
    twice("POST", f"{api.base}/tables", {"name": "t", "schema": SCHEMA, "stage-create": True})
    table = twice("POST", f"{api.base}/tables", {"name": "t", "schema": SCHEMA}).json()
    twice("POST", api.table("t"), {"requirements": [], "updates": []})
    table = twice("POST", api.table("t"), append(table["metadata"], 1)).json()
    commit = append(table["metadata"], 2) | {"identifier": api.identifier("t")}
    twice("POST", "transactions/commit", {"table-changes": [commit]})
    twice("POST", "tables/rename", {"source": api.identifier("t"), "destination": api.identifier("u")})
    table = twice("POST", f"{api.table('u')}/unregister").json()
    assert snapshot_ids(table) == [1, 2]
    twice("POST", f"{api.base}/register", {"name": "t", "metadata-location": table["metadata-location"]})
    twice("DELETE", api.table("t"))
    twice("POST", f"{api.base}/views", new_view("v"))
    twice("POST", api.view("v"), {"updates": [set_properties({"k": "v"})]})
    twice("DELETE", api.view("v"))
    twice("DELETE", api.base)

    api.server.kill()
    api = Api(api.server.start(), "keys")
    for method, path, body, key, first in sent:
        again = api.send(method, path, body, key)
        assert (again.status_code, again.text) == (first.status_code, first.text)
    assert not rest_catalog(api.server).namespace_exists("keys")


def test_copies_that_race_are_applied_once(api):
    metadata, key = api.create("t")["metadata"], new_key()
    commit = append(metadata, 1)
    replies = at_once(8, lambda _: ok(Api(api.server).send("POST", api.table("t"), commit, key)))
    assert replies == [api.load("t")] * 8
    assert len(files_in(metadata["location"])) == 2


def test_a_resent_purge_spares_the_table_s_successor(api):
    api.create("t")
    purge, key = f"{api.table('t')}?purgeRequested=true", new_key()
    done(api.send("DELETE", purge, headers=key))
    successor = api.create("t")
    done(api.send("DELETE", purge, headers=key))
    assert api.load("t") == successor


def test_a_refusal_is_replayed_but_a_failure_is_not(api):
    commit, key = {"requirements": [], "updates": [set_properties({"k": "v"})]}, new_key()
    refused(api.send("POST", api.table("t"), commit, key), 404)
    file = path_of(api.create("t")["metadata-location"])
    refused(api.send("POST", api.table("t"), commit, key), 404, "NoSuchTableException")

    # A rename makes the gateway read the file again.
    done(api.rename("t", "u"))
    content, key = file.read_bytes(), new_key()
    file.write_text("damaged")
    refused(api.send("POST", api.table("u"), commit, key), 500)
    file.write_bytes(content)
    ok(api.send("POST", api.table("u"), commit, key))


def test_a_replay_shows_newer_state_once_its_file_is_deleted(api):
    properties = {"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": "true"}
    commit, key = append(api.create("t", properties=properties)["metadata"], 1), new_key()
    ok(api.send("POST", api.table("t"), commit, key))
    for value in "12":
        latest = ok(api.commit("t", set_properties({"k": value})))
    assert ok(api.send("POST", api.table("t"), commit, key)) == latest


def test_a_key_serves_one_request(api):
    key = new_key()
    ok(api.send("POST", f"{api.base}/tables", {"name": "a", "schema": SCHEMA}, key))
    refused(api.send("POST", f"{api.base}/tables", {"name": "b", "schema": SCHEMA}, key), 422)
    refused(api.send("DELETE", api.table("a"), headers={"Idempotency-Key": "k" * 256}), 400)
    assert api.names() == ["a"]


def test_a_key_expires(new_skep):
    api, key = Api(new_skep({"rest.idempotency_key_lifetime": "1s"})), new_key()
    ok(api.send("POST", "namespaces", {"namespace": ["n"]}, key))
    wait_for(lambda: api.send("POST", "namespaces", {"namespace": ["n"]}, key).status_code == 409)
