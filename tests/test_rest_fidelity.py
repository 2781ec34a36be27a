"""What another engine wrote into a metadata file survives a registration, a load and a commit."""

import json
import random

import pytest

from harness.rest_api import Api, done, ok, read_metadata, refused, set_properties, view_version

# The store holds only a pointer, so one database is enough.
pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)

UUID = "9c12d441-03fe-4693-9a96-a0705ddf69c1"
THEN = 1_700_000_000_000
SHUFFLED = random.Random(7).sample(range(1, 31), 30)
UNKNOWN = {"x-vendor": {"nested": [1, None, "é"], "large": 2**80}}


@pytest.fixture
def api(skep, namespace):
    return Api(skep, namespace)


def column(id, kind="long", **members):
    return {"id": id, "name": f"c{id}", "required": False, "type": kind, **members}


def schema(*columns, id=0, **members):
    return {"type": "struct", "schema-id": id, "fields": [column(1), *columns], **members}


def snapshot(id, without=(), **members):
    whole = {
        "snapshot-id": id,
        "sequence-number": 1,
        "timestamp-ms": THEN,
        "manifest-list": f"/absent/snap-{id}.avro",
        "summary": {"operation": "append"},
        **members,
    }
    return {name: value for name, value in whole.items() if name not in without}


def v1_snapshot(id, without=(), **members):
    return snapshot(id, ("sequence-number", *without), **members)


def spec(id, transform, **source):
    field = {"name": f"p{id}", "transform": transform, **(source or {"source-id": 1}), "field-id": 1000 + id}
    return {"spec-id": id, "fields": [field]}


def order(id, transform="identity", **source):
    field = {"transform": transform, **(source or {"source-id": 1}), "direction": "asc", "null-order": "nulls-last"}
    return {"order-id": id, "fields": [field]}


def ref(kind, id=1, **members):
    return {"snapshot-id": id, "type": kind, **members}


UNPARTITIONED = {"spec-id": 0, "fields": []}
UNSORTED = {"order-id": 0, "fields": []}
SOURCES = {"source-ids": [1, 2]}


def table(version, members=None):
    metadata = {
        "format-version": version,
        "table-uuid": UUID,
        "last-updated-ms": THEN,
        "last-column-id": 50,
        "current-schema-id": 0,
        "schemas": [schema()],
        "default-spec-id": 0,
        "partition-specs": [UNPARTITIONED],
        "last-partition-id": 1050,
        "default-sort-order-id": 0,
        "sort-orders": [UNSORTED],
        "properties": {"z": "1", "a": "2"},
        "current-snapshot-id": 1,
        "refs": {"main": ref("branch")},
        "snapshots": [snapshot(1) if version > 1 else v1_snapshot(1)],
    }
    metadata |= {"last-sequence-number": 1} if version > 1 else {"schema": schema(), "partition-spec": []}
    if version > 2:
        metadata["next-row-id"] = 0
    return metadata | (members or {})


def with_column(version, kind, **members):
    return table(version, {"schemas": [schema(column(2, kind, **members))]})


IDENTIFIERS = [column(id, required=True) for id in range(2, 32)]
TABLES = {
    "unknown member at the top": table(2, UNKNOWN),
    "unknown member of a snapshot": table(2, {"snapshots": [snapshot(1, **UNKNOWN)]}),
    "unknown member of a column": with_column(2, "int", **UNKNOWN),
    "unknown member of a ref": table(2, {"refs": {"main": ref("branch", **UNKNOWN)}}),
    "tags and branches in v1": table(1, {"refs": {"t": ref("tag"), "main": ref("branch"), "b": ref("branch")}}),
    "encryption keys in v2": table(
        2,
        {
            "encryption-keys": [{"key-id": "k", "encrypted-key-metadata": "AAAA"}],
            "snapshots": [snapshot(1, **{"key-id": "k"})],
        },
    ),
    "order of snapshots": table(2, {"snapshots": [snapshot(id) for id in SHUFFLED]}),
    "order of schemas": table(2, {"schemas": [schema(column(id + 1), id=id - 1) for id in SHUFFLED]}),
    "order of identifier fields": table(
        2, {"schemas": [schema(*IDENTIFIERS, **{"identifier-field-ids": [id + 1 for id in SHUFFLED]})]}
    ),
    "order of specs": table(2, {"partition-specs": [spec(id - 1, f"bucket[{id}]") for id in SHUFFLED]}),
    "order of sort orders": table(2, {"sort-orders": [*(order(id, f"bucket[{id}]") for id in SHUFFLED), UNSORTED]}),
    "float default": with_column(3, "float", **{"initial-default": 1.1, "write-default": 1.1}),
    "hex default": with_column(3, "binary", **{"write-default": "0AFF"}),
    "NaN default": with_column(3, "double", **{"write-default": "NaN"}),
    "geometry": with_column(3, "geometry(srid:3857)"),
    "geography": with_column(3, "geography(srid:4326, karney)"),
    "unknown type": with_column(3, "unknown"),
    "variant": with_column(3, "variant"),
    "source-ids": table(
        3,
        {
            "schemas": [schema(column(2))],
            "partition-specs": [spec(0, "bucket[4]", **SOURCES)],
            "sort-orders": [UNSORTED, order(1, "bucket[4]", **SOURCES)],
        },
    ),
    "unknown transform in the default spec": table(3, {"partition-specs": [spec(0, "hilbert[2]")]}),
    "unknown transform in an old spec": table(2, {"partition-specs": [UNPARTITIONED, spec(1, "hilbert[2]")]}),
    "unknown transform in a sort order": table(2, {"sort-orders": [order(1, "zorder")], "default-sort-order-id": 1}),
    "void field of a dropped column": table(2, {"partition-specs": [spec(0, "void", **{"source-id": 9})]}),
    "v1 snapshots in v3": table(3, {"snapshots": [v1_snapshot(2), snapshot(1, **{"parent-snapshot-id": 2})]}),
    "v1 snapshot with manifests": table(1, {"snapshots": [v1_snapshot(1, ["manifest-list"], manifests=["/m.avro"])]}),
    "snapshot without a summary": table(2, {"snapshots": [snapshot(1, ["summary"])]}),
    "unknown operation": table(2, {"snapshots": [snapshot(1, summary={"operation": "compact"})]}),
}


def view(versions, **members):
    return {
        "view-uuid": UUID,
        "format-version": 1,
        "properties": {"version.history.num-entries": "100"},
        "schemas": [schema()],
        "current-version-id": 1,
        "versions": versions,
        "version-log": [{"timestamp-ms": THEN, "version-id": 1}],
        **members,
    }


def version(id, *more):
    whole = view_version(("spark", f"select {id}")) | {"version-id": id}
    whole["representations"] += more
    return whole


VIEWS = {
    "unknown members": view([version(1) | UNKNOWN], **UNKNOWN, **{"current-schema-id": 0}),
    "order of versions": view([version(id) for id in SHUFFLED]),
    "unknown representation": view([version(1, {"type": "substrait", "plan": "AAAA"})]),
}


def write(metadata, folder):
    """Writes the file, with the trailing slash on its location that some writers leave."""
    metadata = metadata | {"location": f"file:{folder}/"}
    file = folder / "v1.metadata.json"
    file.write_text(json.dumps(metadata, indent=2))
    return metadata, file


def assert_kept(original, reply):
    """Compares text, so that the order of every list and object counts too."""
    assert read_metadata(reply["metadata-location"]) == reply["metadata"]
    kept = reply["metadata"] | {"properties": dict(reply["metadata"]["properties"])}
    assert kept["properties"].pop("added") == "later"
    for member in original.keys() - {"last-updated-ms"}:
        assert json.dumps(kept[member]) == json.dumps(original[member]), member


@pytest.mark.parametrize("metadata", TABLES.values(), ids=TABLES)
def test_table_metadata_survives(api, tmp_path, metadata):
    metadata, file = write(metadata, tmp_path)
    ok(api.register("t", file))
    assert json.dumps(api.load("t")["metadata"]) == json.dumps(metadata)
    refs_only = ok(api.send("GET", f"{api.table('t')}?snapshots=refs"))["metadata"]
    assert refs_only["snapshots"] == [snapshot for snapshot in metadata["snapshots"] if snapshot["snapshot-id"] == 1]
    ok(api.commit("t", set_properties({"added": "later"})))
    assert_kept(metadata, api.load("t"))


@pytest.mark.parametrize("metadata", VIEWS.values(), ids=VIEWS)
def test_view_metadata_survives(api, tmp_path, metadata):
    metadata, file = write(metadata, tmp_path)
    ok(api.send("POST", f"{api.base}/register-view", {"name": "v", "metadata-location": str(file)}))
    assert json.dumps(ok(api.send("GET", api.view("v")))["metadata"]) == json.dumps(metadata)
    ok(api.send("POST", api.view("v"), {"updates": [set_properties({"added": "later"})]}))
    assert_kept(metadata, ok(api.send("GET", api.view("v"))))


@pytest.mark.parametrize("has_location", [True, False])
def test_format_v4_loads_and_refuses_commits(api, tmp_path, has_location):
    metadata, file = write(table(4, UNKNOWN), tmp_path)
    if not has_location:
        del metadata["location"]
        file.write_text(json.dumps(metadata))
    ok(api.register("t", file))
    assert "v4" in refused(api.commit("t", set_properties({"k": "v"})), 406, "UnsupportedOperationException")
    refused(api.send("DELETE", f"{api.table('t')}?purgeRequested=true"), 406)
    assert api.load("t") == {"metadata-location": str(file), "metadata": metadata}
    done(api.send("DELETE", api.table("t")))
    assert list(tmp_path.iterdir()) == [file]


def test_no_table_is_created_in_or_upgraded_to_v4(api):
    request = {"name": "t", "schema": schema(), "properties": {"format-version": "4"}}
    assert api.send("POST", f"{api.base}/tables", request).status_code in (400, 406)
    api.create("t")
    assert api.commit("t", {"action": "upgrade-format-version", "format-version": 4}).status_code in (400, 406)
    assert api.load("t")["metadata"]["format-version"] == 2
