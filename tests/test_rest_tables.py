"""Tables over REST: names, creation, loading, registration and removal."""

import gzip
import json

import pyarrow as pa
import pytest
from hive_metastore.ttypes import FieldSchema, SerDeInfo, StorageDescriptor, Table

from harness.rest_api import (
    SCHEMA,
    Api,
    append,
    done,
    files_in,
    ok,
    path_of,
    read_metadata,
    refused,
    set_properties,
)

ROWS = pa.table({"n": [1, 2]})


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


def test_a_name_and_a_schema_are_enough(api):
    created = api.create("t")
    assert api.load("t") == created == ok(api.send("GET", f"/iceberg/v1/{api.table('T')}"))
    assert read_metadata(created["metadata-location"]) == created["metadata"]
    assert created["metadata"]["format-version"] == 2
    assert path_of(created["metadata"]["location"]) == api.server.warehouse / f"{api.namespace}.db" / "t"
    done(api.send("HEAD", api.table("t")))


def test_a_second_create_leaves_no_trace(api):
    api.create("t")
    before = set(api.server.warehouse.rglob("*"))
    again = api.send("POST", f"{api.base}/tables", {"name": "T", "schema": SCHEMA})
    assert refused(again, 409, "AlreadyExistsException").startswith("Table already exists")
    assert set(api.server.warehouse.rglob("*")) == before


def test_a_missing_table(api):
    assert api.send("HEAD", api.table("t")).status_code == 404
    for response in [
        api.send("GET", api.table("t")),
        api.send("DELETE", api.table("t")),
        api.send("POST", f"{api.table('t')}/unregister"),
        api.send("POST", f"{api.table('t')}/metrics", {"report-type": "scan-report", "metrics": {}}),
        api.commit("t"),
        api.rename("t", "u"),
    ]:
        assert refused(response, 404, "NoSuchTableException") == f"Table does not exist: {api.namespace}.t"


def test_a_hive_table_is_hidden_but_holds_its_name(api, hive):
    storage = StorageDescriptor(cols=[FieldSchema("n", "int")], serdeInfo=SerDeInfo())
    with hive._client as client:
        client.create_table(Table("plain", api.namespace, sd=storage, tableType="MANAGED_TABLE", parameters={}))
    assert api.names() == []
    refused(api.send("GET", api.table("plain")), 404, "NoSuchTableException")
    refused(api.send("DELETE", api.table("plain")), 404, "NoSuchTableException")
    refused(api.rename("plain", "moved"), 404, "NoSuchTableException")
    refused(api.register("plain", api.create("t")["metadata-location"], overwrite=True), 409, "AlreadyExistsException")


def test_space_and_plus_name_different_tables(api, rest):
    uuids = {name: api.create(name)["metadata"]["table-uuid"] for name in ("a b", "a+b")}
    for in_path, name in [("a+b", "a b"), ("a%20b", "a b"), ("a%2Bb", "a+b")]:
        assert ok(api.send("GET", f"{api.base}/tables/{in_path}"))["metadata"]["table-uuid"] == uuids[name]
    for name, uuid in uuids.items():
        assert str(rest.load_table((api.namespace, name)).metadata.table_uuid) == uuid


@pytest.mark.parametrize("name", ["a/b", "../up", "a%2Fb", "a?b#c", "it's"])
def test_an_odd_name_is_reachable_and_stays_in_its_namespace(api, rest, name):
    table = rest.create_table((api.namespace, name), ROWS.schema)
    table.append(ROWS)
    assert path_of(table.location()).parent == api.server.warehouse / f"{api.namespace}.db"
    rest.rename_table((api.namespace, name), (api.namespace, f"{name}/2"))
    assert rest.load_table((api.namespace, f"{name}/2")).scan().to_arrow() == ROWS
    rest.drop_table((api.namespace, f"{name}/2"))
    assert api.names() == []


@pytest.mark.parametrize("name", ["", ".", "..", "a\0b", "a\\b", "é", "x" * 1000])
def test_an_unusable_name_is_refused(api, name):
    refused(api.send("POST", f"{api.base}/tables", {"name": name, "schema": SCHEMA}), 400)
    api.create("t")
    refused(api.rename("t", name), 400)
    assert api.names() == ["t"]


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("location", ["relative/path", "", "/", "unknown://bucket/t"])
def test_an_unusable_location_is_refused(api, location, staged):
    request = {"name": "t", "schema": SCHEMA, "location": location, "stage-create": staged}
    refused(api.send("POST", f"{api.base}/tables", request), 400)
    assert api.names() == []


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_staged_create_writes_nothing_until_its_commit(api, version):
    staged = api.create("t", properties={"format-version": str(version)}, **{"stage-create": True})
    metadata = staged["metadata"]
    assert staged.get("metadata-location") is None
    assert not path_of(metadata["location"]).exists()
    refused(api.send("GET", api.table("t")), 404)

    updates = [
        {"action": "assign-uuid", "uuid": metadata["table-uuid"]},
        {"action": "upgrade-format-version", "format-version": version},
        {"action": "add-schema", "schema": metadata["schemas"][0]},
        {"action": "set-current-schema", "schema-id": -1},
        {"action": "add-spec", "spec": metadata["partition-specs"][0]},
        {"action": "set-default-spec", "spec-id": -1},
        {"action": "add-sort-order", "sort-order": metadata["sort-orders"][0]},
        {"action": "set-default-sort-order", "sort-order-id": -1},
        {"action": "set-location", "location": metadata["location"]},
    ]
    created = ok(api.commit("t", *updates, requirements=[{"type": "assert-create"}]))
    assert api.load("t") == created
    for member in ("format-version", "table-uuid", "location", "schemas"):
        assert created["metadata"][member] == metadata[member]
    again = api.commit("t", *updates, requirements=[{"type": "assert-create"}])
    assert refused(again, 409) == "Requirement failed: table already exists"
    assert len(files_in(metadata["location"])) == 1


def test_pyiceberg_creates_a_table_with_its_first_rows(rest, namespace):
    with rest.create_table_transaction((namespace, "t"), ROWS.schema) as transaction:
        transaction.append(ROWS)
        assert not rest.table_exists((namespace, "t"))
    assert rest.load_table((namespace, "t")).scan().to_arrow() == ROWS


def test_an_etag_holds_until_either_protocol_commits(api, rest, hive):
    rest.create_table((api.namespace, "t"), ROWS.schema)

    def load(etag):
        return api.send("GET", api.table("t"), headers={"If-None-Match": etag})

    first = api.send("GET", api.table("t")).headers["ETag"]
    for header in (first, f'"other", W/{first}'):
        unchanged = load(header)
        assert (unchanged.status_code, unchanged.text, unchanged.headers["ETag"]) == (304, "", first)

    through_thrift = hive.load_table((api.namespace, "t"))
    through_thrift.append(ROWS)
    second = load(first)
    assert ok(second)["metadata"]["current-snapshot-id"] == through_thrift.current_snapshot().snapshot_id

    third = api.commit("t", set_properties({"k": "v"}))
    assert ok(load(second.headers["ETag"])) == ok(third)
    assert load(third.headers["ETag"]).status_code == 304


def test_a_file_name_that_recurs_is_read_again(api, tmp_path):
    metadata, file, etag = api.create("source")["metadata"], tmp_path / "v1.metadata.json", '"none"'
    for generation in "12":
        file.write_text(json.dumps(metadata | {"properties": {"generation": generation}}))
        ok(api.register("t", file))
        response = api.send("GET", api.table("t"), headers={"If-None-Match": etag})
        assert ok(response)["metadata"]["properties"] == {"generation": generation}
        etag = response.headers["ETag"]
        done(api.send("DELETE", api.table("t")))


def test_snapshots_refs_keeps_what_branches_and_tags_name(api):
    metadata = api.create("t")["metadata"]
    for snapshot in (1, 2, 3):
        metadata = ok(api.send("POST", api.table("t"), append(metadata, snapshot)))["metadata"]
    ok(api.commit("t", {"action": "set-snapshot-ref", "ref-name": "first", "type": "tag", "snapshot-id": 1}))
    refs, whole = (api.send("GET", f"{api.table('t')}?snapshots={mode}") for mode in ("refs", "all"))
    assert [snapshot["snapshot-id"] for snapshot in ok(refs)["metadata"]["snapshots"]] == [1, 3]
    assert [snapshot["snapshot-id"] for snapshot in ok(whole)["metadata"]["snapshots"]] == [1, 2, 3]
    assert refs.headers["ETag"] != whole.headers["ETag"]
    refused(api.send("GET", f"{api.table('t')}?snapshots=some"), 400)


def test_a_cached_table_whose_file_is_gone_fails_until_it_is_back(api, tmp_path):
    created = api.create("t")
    file = path_of(created["metadata-location"])
    file.rename(tmp_path / "away")
    message = refused(api.send("GET", api.table("t")), 404, "NotFoundException")
    assert message == f"Failed to open input stream for file: {created['metadata-location']}"
    file.write_text("{")
    assert str(file) in refused(api.send("GET", api.table("t")), 500)
    (tmp_path / "away").replace(file)
    assert api.load("t") == created


def test_tables_larger_than_the_cache_are_served(new_skep):
    api = Api(new_skep({"rest.cache_size": "1KiB"}))
    api.create("t")
    committed = ok(api.commit("t", set_properties({"large": "x" * 1_000_000})))
    assert api.load("t") == committed
    assert ok(api.commit("t", set_properties({"k": "v"})))["metadata"]["properties"]["large"] == "x" * 1_000_000


def test_rename_keeps_the_metadata_and_refuses_a_taken_name(api):
    created = api.create("a")
    api.create("b")
    assert refused(api.rename("a", "b"), 409, "AlreadyExistsException").endswith("Table already exists")
    move = {"source": api.identifier("a"), "destination": {"namespace": ["absent"], "name": "a"}}
    refused(api.send("POST", "tables/rename", move), 404, "NoSuchNamespaceException")
    move["destination"] = {"namespace": ["default"], "name": api.namespace}
    done(api.send("POST", "tables/rename", move))
    assert api.names() == ["b"]
    assert Api(api.server).load(api.namespace) == created


def test_unregister_and_register(api):
    api.create("t")
    last = ok(api.commit("t", set_properties({"k": "v"})))
    assert ok(api.send("POST", f"{api.table('t')}/unregister")) == last
    refused(api.commit("t", set_properties({"late": "v"})), 404)
    assert ok(api.register("u", last["metadata-location"])) == last == api.load("u")


def test_register_replaces_a_table_only_when_told_to(api):
    first = api.create("t")
    second = ok(api.commit("t", set_properties({"k": "v"})))
    refused(api.register("t", first["metadata-location"]), 409, "AlreadyExistsException")
    path_of(second["metadata-location"]).unlink()
    assert ok(api.register("t", first["metadata-location"], overwrite=True)) == first == api.load("t")


def test_register_refuses_what_is_not_table_metadata(api, tmp_path):
    refused(api.register("t", tmp_path / "absent.json"), 404, "NotFoundException")
    refused(api.register("t", tmp_path), 400)
    refused(api.register("t", api.create_view("v")["metadata-location"]), 400)
    whole = json.dumps(api.create("source")["metadata"]).encode()
    for content in (b"", b"{}", whole[:-1], whole + b"}", gzip.compress(whole)[:-20], b"[" * 100_000):
        (tmp_path / "bad.json").write_bytes(content)
        refused(api.register("t", tmp_path / "bad.json"), 400)
    assert api.names() == ["source"]


def test_a_metrics_report_is_taken(api):
    api.create("t")
    done(api.send("POST", f"{api.table('t')}/metrics", {"report-type": "commit-report", "metrics": {}}))
    refused(api.send("POST", f"{api.table('t')}/metrics", {}), 400)


def table_with_history(rest, namespace, name, **properties):
    table = rest.create_table((namespace, name), ROWS.schema, properties=properties)
    table.append(ROWS)
    table.overwrite(ROWS)
    return table


def test_a_drop_keeps_the_files(api, rest):
    location = table_with_history(rest, api.namespace, "t").location()
    before = files_in(location)
    refused(api.send("DELETE", f"{api.table('t')}?purgeRequested=maybe"), 400)
    rest.drop_table((api.namespace, "t"))
    assert api.names() == []
    assert files_in(location) == before


def test_a_purge_deletes_what_the_table_reaches(api, rest):
    location = table_with_history(rest, api.namespace, "t").location()
    stranger = path_of(location) / "data" / "stranger.parquet"
    stranger.touch()
    rest.purge_table((api.namespace, "t"))
    assert files_in(location) == {stranger}


def test_a_purge_without_gc_keeps_the_data_files(api, rest):
    location = table_with_history(rest, api.namespace, "t", **{"gc.enabled": "false"}).location()
    data = files_in(f"{location}/data")
    rest.purge_table((api.namespace, "t"))
    assert len(data) == 2
    assert files_in(location) == data


@pytest.mark.parametrize("damaged", ["*.metadata.json", "snap-*.avro", "*-m0.avro"])
def test_a_damaged_table_can_be_purged(api, rest, hive, damaged):
    # Written through Thrift, so that the gateway has nothing cached.
    location = table_with_history(hive, api.namespace, "t").location()
    for file in path_of(location).glob(f"metadata/{damaged}"):
        file.write_bytes(file.read_bytes()[:100])
    rest.purge_table((api.namespace, "t"))
    assert api.names() == []
    assert len(files_in(f"{location}/data")) == 2


def test_a_renamed_table_and_its_successor_share_no_directory(rest, namespace):
    old = table_with_history(rest, namespace, "a")
    rest.rename_table((namespace, "a"), (namespace, "b"))
    new = table_with_history(rest, namespace, "a")
    assert path_of(new.location()).parent == path_of(old.location()).parent
    assert new.location() != old.location()
    rest.purge_table((namespace, "b"))
    assert files_in(old.location()) == set()
    assert rest.load_table((namespace, "a")).scan().to_arrow() == ROWS
