"""What `skep gateway` tells its client when a call to the metastore, or its reply, is lost."""

import itertools
import json
import uuid

import pytest

from harness.commits import RestTable, pointer, repointed, with_snapshot
from harness.gateway import JAVA_RELEASES, STAND_IN, Gateway, kinds, metastore_of
from harness.hive import alter, eventually
from harness.proxy import Proxy
from harness.rest_api import SCHEMA, Api, append, done, files_in, ok, path_of, read_metadata, refused
from harness.thrift import Client

NUMBERS = itertools.count()
UNKNOWN = "CommitStateUnknownException"

with_java_protocol = pytest.mark.parametrize("metastore", kinds(STAND_IN, *JAVA_RELEASES), indirect=True)


@pytest.fixture(scope="module", params=kinds("skep", STAND_IN, *JAVA_RELEASES))
def metastore(request, tmp_path_factory):
    with metastore_of(request.param, tmp_path_factory.mktemp("metastore"), request) as metastore:
        yield metastore


class Scene:
    """The table `t`, a gateway whose link can be cut, and a Thrift client whose link is sound."""

    def __init__(self, metastore, link, gateway, thrift):
        self.metastore, self.link, self.thrift = metastore, link, thrift
        self.api = Api(gateway, f"namespace_{next(NUMBERS)}")
        ok(self.api.send("POST", "namespaces", {"namespace": [self.api.namespace]}))
        self.table = RestTable(gateway, self.api.namespace, "t")
        self.location = self.table.create()["metadata"]["location"]

    def cut(self, method, **how):
        """Cuts Hive's method, or the call that does its work on Skep."""
        return self.link.cut_at(b"skep_apply" if self.metastore.kind == "skep" else method.encode(), **how)

    def row(self):
        return self.thrift.get_table_req({"dbName": self.api.namespace, "tblName": "t"}).table

    def locks(self):
        return self.thrift.show_locks({"dbname": self.api.namespace}).locks

    def append_without_a_lock(self, snapshot_id):
        row = self.row()
        base = read_metadata(pointer(row))
        location, metadata = with_snapshot(base, snapshot_id)
        entry = {"metadata-file": pointer(row), "timestamp-ms": base["last-updated-ms"]}
        path_of(location).write_text(json.dumps(metadata | {"metadata-log": [*base.get("metadata-log", []), entry]}))
        alter(self.thrift, repointed(row, location))


@pytest.fixture
def scene(metastore, tmp_path):
    with (
        Proxy(metastore.port) as link,
        Gateway(tmp_path, [link.port], {"gateway.timeout": "6s"}) as gateway,
        Client(metastore.port) as thrift,
    ):
        scene = Scene(metastore, link, gateway, thrift)
        yield scene
        assert link.cuts > 0
        eventually(lambda: scene.locks() == [])


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": ""}], ids=["plain", "with a key"])
def test_a_commit_whose_reply_is_lost_succeeds_once(scene, headers):
    body = append(scene.table.load()["metadata"], 1)
    scene.cut("alter_table", delivered=True)
    reply = ok(scene.table.commit(body, {name: str(uuid.uuid4()) for name in headers}))
    assert (reply["metadata-location"], scene.table.history()) == (pointer(scene.row()), [1])
    assert len(files_in(scene.location)) == 2


def test_it_succeeds_under_later_commits_too(scene):
    before = pointer(scene.row())

    def commit_on_top():
        eventually(lambda: pointer(scene.row()) != before)
        for snapshot_id in (2, 3):
            scene.append_without_a_lock(snapshot_id)

    scene.cut("alter_table", delivered=True, meanwhile=commit_on_top)
    reply = ok(scene.table.append(1))
    assert path_of(reply["metadata-location"]).exists() and scene.table.history() == [1, 2, 3]


@pytest.mark.gateway
def test_with_no_way_to_read_back_the_outcome_is_unknown_and_the_file_stays(scene):
    def go_down():
        scene.link.down = True

    scene.cut("alter_table", delivered=True, meanwhile=go_down)
    refused(scene.table.append(1), 500, UNKNOWN)
    scene.link.down = False
    assert scene.table.history() == [1]


def test_a_commit_that_never_arrives_is_sent_again_only_if_it_cannot_land_twice(scene):
    scene.cut("alter_table", delivered=False)
    reply = scene.table.append(1)
    if scene.metastore.checks_the_condition:
        assert (reply.status_code, scene.table.history()) == (200, [1])
    else:
        refused(reply, 500, UNKNOWN)
        assert scene.table.history() == []
    assert len(files_in(scene.location)) == 2


def test_a_commit_that_arrives_late_undoes_no_later_one(scene):
    trap = scene.cut("alter_table", delivered=True, late=3.5)
    assert scene.table.append(1).status_code == (200 if scene.metastore.checks_the_condition else 500)
    # Without a condition, this one waits for the lock and then finds that it was built on too old a snapshot.
    if scene.table.append(2).status_code == 409:
        ok(scene.table.append(2))
    assert scene.link.has_sprung(trap, 30) and scene.table.history() == [1, 2]


@with_java_protocol
def test_not_applied_is_said_only_once_the_lost_call_cannot_land(scene):
    scene.cut("alter_table", delivered=False, meanwhile=lambda: scene.append_without_a_lock(7))
    reply = scene.table.append(1)
    expected = (409, 2) if scene.metastore.checks_the_condition else (500, 3)
    assert (reply.status_code, len(files_in(scene.location)), scene.table.history()) == (*expected, [7])


@with_java_protocol
@pytest.mark.parametrize("call", ["lock", "check_lock", "unlock"])
@pytest.mark.parametrize("delivered", [True, False])
def test_a_lost_lock_call_leaves_no_lock_behind(scene, call, delivered):
    scene.link.cut_at(len(call).to_bytes(4) + call.encode(), delivered=delivered)
    ok(scene.table.append(1))
    assert scene.locks() == []


@with_java_protocol
def test_a_lock_request_that_arrives_late_is_withdrawn(scene):
    trap = scene.link.cut_at(b"\0\0\0\4lock", delivered=True, late=1)
    ok(scene.table.append(1))
    assert scene.link.has_sprung(trap, 30)


@with_java_protocol
def test_a_commit_that_has_lost_its_lock_takes_another(scene):
    seen = []

    def take_the_lock_away():
        seen.extend(scene.locks())
        scene.thrift.unlock({"lockid": seen[0].lockid})

    scene.link.cut_at(b"check_lock", delivered=False, meanwhile=take_the_lock_away)
    scene.cut("alter_table", delivered=True, meanwhile=lambda: seen.extend(scene.locks()))
    ok(scene.table.append(1))
    assert len({each.lockid for each in seen}) == 2 and len(files_in(scene.location)) == 2


@pytest.mark.parametrize("metastore", kinds(STAND_IN, "4.0.1", "2.3.10"), indirect=True)
def test_the_condition_stops_a_commit_that_was_overtaken_after_it_read_the_row(scene):
    scene.link.cut_at(b"check_lock", delivered=False, meanwhile=lambda: scene.append_without_a_lock(7))
    refused(scene.table.append(1), 409)
    assert (scene.table.history(), len(files_in(scene.location))) == ([7], 2)


@with_java_protocol
@pytest.mark.gateway
def test_a_commit_whose_table_has_moved_away_is_in_doubt_and_its_lock_is_released_before_an_exit(scene):
    before = pointer(scene.row())

    def rename():
        eventually(lambda: pointer(scene.row()) != before)
        scene.thrift.alter_table(scene.api.namespace, "t", {**scene.row(), "tableName": "u"})

    scene.cut("alter_table", delivered=True, meanwhile=rename)
    refused(scene.table.append(1), 500, UNKNOWN)
    assert RestTable(scene.api.server, scene.api.namespace, "u").history() == [1]
    scene.api.server.stop()
    assert scene.locks() == []


def test_other_changes_whose_reply_is_lost_succeed(scene):
    api, other = scene.api, f"{scene.api.namespace}_b"
    steps = [
        ("create_database", lambda: api.send("POST", "namespaces", {"namespace": [other], "properties": {"a": "b"}})),
        ("alter_database", lambda: api.send("POST", f"namespaces/{other}/properties", {"removals": ["a"]})),
        ("drop_database", lambda: api.send("DELETE", f"namespaces/{other}")),
        ("create_table", lambda: api.send("POST", f"{api.base}/tables", {"name": "u", "schema": SCHEMA})),
        ("alter_table", lambda: api.rename("u", "v")),
        ("drop_table", lambda: api.send("DELETE", api.table("t"))),
    ]
    for method, step in steps:
        scene.cut(method, delivered=True)
        assert (reply := step()).ok, reply.text
    assert (scene.link.cuts, api.names()) == (len(steps), ["v"])
    api.load("v")


@pytest.mark.gateway
@with_java_protocol
def test_a_create_that_arrives_late_finds_its_file(scene):
    trap = scene.cut("create_table", delivered=True, late=3)
    refused(scene.api.send("POST", f"{scene.api.base}/tables", {"name": "u", "schema": SCHEMA}), 500, UNKNOWN)
    assert scene.link.has_sprung(trap, 30)
    scene.api.load("u")


@pytest.mark.gateway
@with_java_protocol
def test_a_rename_that_arrives_late_undoes_no_later_commit(scene):
    body = append(scene.table.load()["metadata"], 1)
    trap = scene.cut("alter_table", delivered=True, late=3.5)
    refused(scene.api.rename("t", "u"), 500, UNKNOWN)
    refused(scene.table.commit(body), 404)
    assert scene.link.has_sprung(trap, 30) and scene.api.names() == ["u"]


def test_a_purge_whose_reply_is_lost_deletes_only_if_the_drop_is_certain(scene):
    scene.cut("drop_table", delivered=True)
    reply = scene.api.send("DELETE", scene.api.table("t") + "?purgeRequested=true")
    if scene.metastore.kind == "skep":
        done(reply)
        assert files_in(scene.location) == set()
    else:
        assert "files stay" in refused(reply, 500)
        assert len(files_in(scene.location)) == 1
    assert scene.api.names() == []
