"""The Hive row that a REST commit leaves, which is the one that Iceberg's HiveCatalog writes."""

import json
import time

import pyarrow as pa
import pytest

from harness.rest_api import SCHEMA, Api, ok, set_properties, view_version


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


@pytest.fixture
def row(hive, namespace):
    def read(name):
        with hive._client as client:
            return client.get_table(namespace, name)

    return read


def columns(row):
    return [(column.name, column.type) for column in row.sd.cols]


def formats(row):
    return row.sd.inputFormat, row.sd.outputFormat, row.sd.serdeInfo.serializationLib


def test_a_new_table(api, row):
    tags = {"type": "list", "element-id": 3, "element": "uuid", "element-required": False}
    fields = [
        {"id": 1, "name": "n", "required": True, "type": "long", "doc": "a number"},
        {"id": 2, "name": "tags", "required": False, "type": tags},
    ]
    spec = {"spec-id": 0, "fields": [{"source-id": 1, "field-id": 1000, "name": "b", "transform": "bucket[4]"}]}
    order = [{"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}]
    created = api.create(
        "t",
        schema=SCHEMA | {"fields": fields},
        properties={"k": "v", "gc.enabled": "false", "hive.metastore.table.owner": "etl"},
        **{"partition-spec": spec, "write-order": {"order-id": 1, "fields": order}},
    )
    metadata, table = created["metadata"], row("t")
    assert (table.tableType, table.owner, table.retention) == ("EXTERNAL_TABLE", "etl", 2**31 - 1)
    assert abs(table.createTime - time.time()) < 600
    assert (table.sd.location, table.partitionKeys) == (metadata["location"], [])
    assert columns(table) == [("n", "bigint"), ("tags", "array<string>")]
    assert table.sd.cols[0].comment == "a number"
    assert formats(table) == (
        "org.apache.hadoop.mapred.FileInputFormat",
        "org.apache.hadoop.mapred.FileOutputFormat",
        "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    )
    parameters = table.parameters
    assert json.loads(parameters.pop("current-schema")) == metadata["schemas"][0]
    assert json.loads(parameters.pop("default-partition-spec")) == spec
    assert json.loads(parameters.pop("default-sort-order")) == {"order-id": 1, "fields": order}
    assert parameters.pop("transient_lastDdlTime").isdigit()
    assert parameters == {
        "EXTERNAL": "TRUE",
        "table_type": "ICEBERG",
        "metadata_location": created["metadata-location"],
        "uuid": metadata["table-uuid"],
        "snapshot-count": "0",
        "external.table.purge": "false",
        "write.parquet.compression-codec": "zstd",
        "k": "v",
    }


def test_snapshot_parameters_follow_the_current_snapshot(api, rest, row):
    rows = pa.table({"n": [1, 2, 3]})
    table = rest.create_table((api.namespace, "t"), rows.schema)
    first_file = table.metadata_location
    table.append(rows)
    snapshot, parameters = table.current_snapshot(), row("t").parameters
    assert json.loads(parameters["current-snapshot-summary"]) == snapshot.summary.additional_properties
    expected = {
        "metadata_location": table.metadata_location,
        "previous_metadata_location": first_file,
        "current-snapshot-id": str(snapshot.snapshot_id),
        "current-snapshot-timestamp-ms": str(snapshot.timestamp_ms),
        "snapshot-count": "1",
        "numFiles": "1",
        "numRows": "3",
        "totalSize": snapshot.summary["total-files-size"],
        "DO_NOT_UPDATE_STATS": "true",
    }
    assert {key: parameters.get(key) for key in expected} == expected
    ok(api.commit("t", {"action": "remove-snapshot-ref", "ref-name": "main"}))
    assert [key for key in row("t").parameters if key.startswith("current-snapshot")] == []


def test_a_commit_keeps_what_others_put_in_the_row(api, hive, row):
    api.create("t", properties={"stays": "1", "goes": "2", "gc.enabled": "true", "EXTERNAL": "TRUE"})
    table = row("t")
    table.owner = "new owner"
    table.parameters |= {"foreign": "kept", "COLUMN_STATS_ACCURATE": "{}"}
    with hive._client as client:
        client.alter_table(api.namespace, "t", table)
    ok(api.commit("t", {"action": "remove-properties", "removals": ["goes", "gc.enabled", "EXTERNAL"]}))
    after = row("t")
    assert (after.owner, after.createTime, after.tableType) == ("new owner", table.createTime, "EXTERNAL_TABLE")
    assert (after.parameters["foreign"], after.parameters["stays"]) == ("kept", "1")
    assert not after.parameters.keys() & {"goes", "external.table.purge", "COLUMN_STATS_ACCURATE"}


def test_properties_cannot_forge_the_pointer_or_the_type(api, row):
    api.create("t")
    committed = ok(api.commit("t", set_properties({"metadata_location": "/elsewhere", "table_type": "DELTA"})))
    assert row("t").parameters["metadata_location"] == committed["metadata-location"]
    assert api.load("t") == committed


def test_the_hive_engine_gets_its_storage_handler(api, row):
    api.create("t", properties={"engine.hive.enabled": "true"})
    engine = "org.apache.iceberg.mr.hive.HiveIceberg"
    assert formats(row("t")) == (f"{engine}InputFormat", f"{engine}OutputFormat", f"{engine}SerDe")
    assert row("t").parameters["storage_handler"] == f"{engine}StorageHandler"
    ok(api.commit("t", set_properties({"engine.hive.enabled": "false"})))
    assert "storage_handler" not in row("t").parameters


def test_a_wide_schema_is_left_out_of_the_parameters(api, row):
    fields = [{"id": id, "name": f"column_{id}", "required": False, "type": "int"} for id in range(1, 1001)]
    api.create("t", schema=SCHEMA | {"fields": fields})
    assert len(row("t").sd.cols) == 1000
    assert "current-schema" not in row("t").parameters


def test_columns_follow_a_drop_and_a_move(api, rest, row):
    schema = pa.schema([("a", pa.string()), ("b", pa.int64()), ("c", pa.string())])
    table = rest.create_table((api.namespace, "t"), schema)
    table.update_schema().delete_column("a").commit()
    assert columns(row("t")) == [("b", "bigint"), ("c", "string")]
    table.update_schema().move_first("c").commit()
    assert columns(row("t")) == [("c", "string"), ("b", "bigint")]


def test_the_owner_is_the_caller(api, row):
    ok(api.send("POST", f"{api.base}/tables", {"name": "t", "schema": SCHEMA}, {"x-actor-username": "loader"}))
    assert row("t").owner == "loader"


def test_an_encrypted_table_keeps_its_key(api):
    api.create("t", properties={"encryption.key-id": "one", "format-version": "3"})
    assert api.commit("t", set_properties({"encryption.key-id": "two"})).status_code == 400
    assert api.commit("t", {"action": "remove-properties", "removals": ["encryption.key-id"]}).status_code == 400
    ok(api.commit("t", set_properties({"k": "v"})))


def test_a_view(api, row):
    version = view_version(("spark", "select 1"), ("hive", "select 2"))
    created = api.create_view("v", properties={"comment": "c"}, **{"view-version": version})
    view = row("v")
    assert (view.tableType, view.viewOriginalText, view.viewExpandedText) == ("VIRTUAL_VIEW", "select 2", "select 2")
    assert columns(view) == [("n", "bigint")]
    assert json.loads(view.parameters.pop("current-schema")) == SCHEMA
    assert view.parameters.pop("transient_lastDdlTime").isdigit()
    assert view.parameters == {
        "table_type": "ICEBERG-VIEW",
        "metadata_location": created["metadata-location"],
        "uuid": created["metadata"]["view-uuid"],
        "comment": "c",
    }
