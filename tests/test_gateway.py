"""What `skep gateway` does in front of each kind of metastore, while the link between them is sound."""

import itertools
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from harness.catalogs import rest_catalog
from harness.commits import RestTable, appended, pointer
from harness.gateway import JAVA_RELEASES, STAND_IN, Gateway, kinds, metastore_of
from harness.hive import alter, component, eventually, expecting, lock, state, table, unlock, with_parameters
from harness.iceberg_java import java_command
from harness.rest_api import SCHEMA, Api, done, files_in, ok, path_of, read_metadata, refused, set_properties
from harness.system import LOOPBACK, run
from harness.thrift import Client, ThriftError

LOCK_FREE = {"engine.hive.lock-enabled": "false"}
ROWS = pa.table({"a": [1, 2], "b": ["x", "y"], "c": [True, False]})
NUMBERS = itertools.count()

with_java_protocol = pytest.mark.parametrize("metastore", kinds(STAND_IN, *JAVA_RELEASES), indirect=True)
with_java = pytest.mark.parametrize("metastore", kinds(*JAVA_RELEASES), indirect=True)


@pytest.fixture(scope="module", params=kinds("skep", STAND_IN, *JAVA_RELEASES))
def metastore(request, tmp_path_factory):
    with metastore_of(request.param, tmp_path_factory.mktemp("metastore"), request) as metastore:
        yield metastore


@pytest.fixture(scope="module")
def gateway(metastore, tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), [metastore.port]) as gateway:
        yield gateway


@pytest.fixture
def api(gateway):
    api = Api(gateway, f"namespace_{next(NUMBERS)}")
    ok(api.send("POST", "namespaces", {"namespace": [api.namespace]}))
    return api


@pytest.fixture
def thrift(metastore, api):
    with Client(metastore.port) as client:
        yield client
        assert locks(client, api) == []


def row(thrift, api, name="t"):
    return thrift.get_table_req({"dbName": api.namespace, "tblName": name}).table


def locks(thrift, api):
    return thrift.show_locks({"dbname": api.namespace}).locks


def test_a_table_from_its_creation_to_its_purge(metastore, gateway, api, thrift):
    catalog = rest_catalog(gateway)
    iceberg = catalog.create_table((api.namespace, "T"), ROWS.schema)
    assert not {"numFiles", "totalSize", "TRANSLATED_TO_EXTERNAL"} & set(row(thrift, api).parameters)
    iceberg.append(ROWS)
    alter(thrift, with_parameters(row(thrift, api), foreign="kept"), DO_NOT_UPDATE_STATS="true")
    iceberg.update_schema().delete_column("c").commit()
    iceberg.append(ROWS.drop_columns("c"))
    stored, files = row(thrift, api), files_in(iceberg.location())
    assert (stored.tableType, pointer(stored)) == ("EXTERNAL_TABLE", iceberg.metadata_location)
    assert [stored.parameters[key] for key in ("foreign", "numFiles", "numRows")] == ["kept", "2", "4"]

    catalog.rename_table((api.namespace, "t"), (api.namespace, "u"))
    assert (api.names(), files_in(row(thrift, api, "u").sd.location)) == (["u"], files)
    assert catalog.load_table((api.namespace, "u")).scan().to_arrow().num_rows == 4
    refused(api.send("DELETE", api.base), 409, "NamespaceNotEmptyException")

    stranger = path_of(iceberg.location()) / "stranger"
    stranger.write_text("not the table's")
    catalog.purge_table((api.namespace, "u"))
    assert files_in(metastore.warehouse / f"{api.namespace}.db") == {stranger}
    done(api.send("DELETE", api.base))
    assert stranger.exists()


def test_a_column_is_dropped_unless_the_server_insists_on_its_check(metastore, gateway, api):
    iceberg = rest_catalog(gateway).create_table((api.namespace, "t"), ROWS.schema)
    schema = api.load("t")["metadata"]["schemas"][0]
    del schema["fields"][1]
    reply = api.commit(
        "t", {"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}
    )
    if metastore.kind == "2.3.10":
        assert "incompatible" in refused(reply, 400)
        assert len(files_in(iceberg.location())) == 1
    else:
        assert len(ok(reply)["metadata"]["schemas"]) == 2


def test_listings_have_their_own_kind_in_pages(api, thrift):
    for name in ("b", "a_1", "a1"):
        api.create(name)
    api.create_view("v")
    thrift.create_table(table(api.namespace, "plain", partitionKeys=[], parameters={}, tableType="MANAGED_TABLE"))
    alter(thrift, with_parameters(row(thrift, api, "b"), table_type="iceberg"))
    assert (api.names(), api.names("views")) == (["a1", "a_1", "b"], ["v"])
    first = ok(api.send("GET", f"{api.base}/tables?pageToken=&pageSize=2"))
    rest = ok(api.send("GET", f"{api.base}/tables?pageToken={first['next-page-token']}"))
    assert [each["name"] for each in rest["identifiers"]] == ["b"]
    for method in ("GET", "DELETE"):
        refused(api.send(method, api.table("plain")), 404)
    refused(api.rename("b", "plain"), 409)


def test_only_what_can_be_kept_is_advertised_and_served(metastore, api):
    config, is_skep = ok(api.send("GET", "config")), metastore.kind == "skep"
    assert ("POST /v1/{prefix}/transactions/commit" in config["endpoints"]) == is_skep
    assert ("idempotency-key-lifetime" in config) == is_skep
    assert len(config["endpoints"]) == 24 + is_skep

    before = [api.create(name)["metadata-location"] for name in "ab"]
    changes = [
        {"identifier": api.identifier(name), "requirements": [], "updates": [set_properties({"k": "v"})]}
        for name in "ab"
    ]
    transaction = api.send("POST", "transactions/commit", {"table-changes": changes})
    moved = [api.load(name)["metadata-location"] not in before for name in "ab"]
    assert (transaction.status_code, moved) == ((204, [True, True]) if is_skep else (406, [False, False]))

    key = {"Idempotency-Key": str(uuid.uuid4())}
    drops = [api.send("DELETE", api.table("a"), headers=key).status_code for _ in range(2)]
    assert drops == ([204, 204] if is_skep else [204, 404])


def test_a_commit_queues_for_the_lock_and_builds_on_its_holder(gateway, api, thrift):
    api.create("t")
    held = lock(thrift, component(api.namespace, "t"))
    with ThreadPoolExecutor(1) as pool:
        commit = pool.submit(api.commit, "t", set_properties({"k": "v"}))
        eventually(lambda: len(locks(thrift, api)) == 2)
        alter(thrift, appended(row(thrift, api), 1))
        assert not commit.done()
        unlock(thrift, held)
        assert ok(commit.result())["metadata"]["properties"]["k"] == "v"
    assert RestTable(gateway, api.namespace, "t").history() == [1]


def test_a_lock_that_stays_held_gives_409(metastore, api, thrift, tmp_path):
    location = api.create("t")["metadata"]["location"]
    held = lock(thrift, component(api.namespace, "t"))
    with Gateway(tmp_path, [metastore.port], {"rest.lock_wait": "200ms"}) as impatient:
        refused(RestTable(impatient, api.namespace, "t").append(1), 409, "CommitFailedException")
    assert (len(locks(thrift, api)), state(thrift, held), len(files_in(location))) == (1, "ACQUIRED", 1)
    unlock(thrift, held)


@with_java_protocol
def test_a_name_that_is_locked_is_neither_dropped_nor_given_to_a_new_table(metastore, api, thrift, tmp_path):
    api.create("t")
    held = lock(thrift, component(api.namespace, "t"), component(api.namespace, "u"))
    with Gateway(tmp_path, [metastore.port], {"rest.lock_wait": "200ms"}) as gateway:
        impatient = Api(gateway, api.namespace)
        refused(impatient.send("DELETE", api.table("t")), 409)
        refused(impatient.send("POST", f"{api.base}/tables", {"name": "u", "schema": SCHEMA}), 409)
    assert api.names() == ["t"]
    unlock(thrift, held)


def test_a_lock_free_table_is_changed_only_where_the_condition_is_checked(metastore, api, thrift):
    created = api.create("t", properties=LOCK_FREE)
    commit, rename = api.commit("t", set_properties({"k": "v"})), api.rename("t", "u")
    if metastore.checks_the_condition:
        assert (commit.status_code, rename.status_code) == (200, 204)
    else:
        assert all("engine.hive.lock-enabled" in refused(reply, 406) for reply in (commit, rename))
        assert files_in(created["metadata"]["location"]) == {path_of(pointer(row(thrift, api)))}


@with_java
def test_which_servers_check_the_condition(metastore, api, thrift):
    """The facts behind the refusal above."""
    api.create("t")
    try:
        alter(thrift, appended(row(thrift, api), 1), **expecting("another file"))
        checks = False
    except ThriftError as error:
        checks = "The table has been modified" in error.message
    facts = {"2.3.10": ("3.0", True), "3.1.3": ("3.0", False), "4.0.1": ("4.0.1", True)}
    assert (thrift.getVersion(), checks) == facts[metastore.kind]


def test_a_path_that_recurs_is_read_again(metastore, api, tmp_path):
    metadata, file = read_metadata(api.create("source")["metadata-location"]), tmp_path / "v1.metadata.json"
    tags = set()
    with Gateway(tmp_path, [metastore.port]) as other:
        for turn in "12":
            # Nothing in the row tells the two apart.
            file.write_text(json.dumps(metadata | {"location": str(tmp_path / "t"), "turn": turn}))
            ok(api.register("t", file))
            loaded = RestTable(other, api.namespace, "t").get()
            assert ok(loaded)["metadata"]["turn"] == turn
            tags.add(loaded.headers["ETag"])
            done(api.send("DELETE", api.table("t")))
    assert len(tags) == 2


def test_an_unchanged_table_keeps_its_tag(gateway, api):
    api.create("t")
    iceberg = RestTable(gateway, api.namespace, "t")
    tag = {"If-None-Match": iceberg.append(1).headers["ETag"]}
    assert iceberg.get(tag).status_code == 304
    ok(iceberg.append(2))
    assert iceberg.get(tag).status_code == 200


@with_java_protocol
@pytest.mark.parametrize("place", ["its database", "another database", "above the warehouse"])
def test_a_purge_takes_no_root(metastore, api, thrift, tmp_path, place):
    ok(api.send("POST", "namespaces", {"namespace": [f"{api.namespace}_b"], "properties": {"location": str(tmp_path)}}))
    roots = {"its database": metastore.warehouse / f"{api.namespace}.db", "another database": tmp_path}
    file = api.create("t", location=f"file:{roots.get(place, metastore.warehouse.parent)}")["metadata-location"]
    done(api.send("DELETE", api.table("t") + "?purgeRequested=true"))
    assert path_of(file).exists() and api.names() == []


def test_a_purge_stays_inside_the_table(api, tmp_path):
    api.create("t", properties={"write.metadata.path": str(tmp_path)})
    done(api.send("DELETE", api.table("t") + "?purgeRequested=true"))
    assert len(files_in(tmp_path)) == 1


@with_java_protocol
def test_hive_is_given_no_reason_to_move_or_delete_files(api, thrift):
    location = api.create("t", properties={"EXTERNAL": "false", "gc.enabled": "true"})["metadata"]["location"]
    assert row(thrift, api).tableType == "EXTERNAL_TABLE"
    alter(thrift, with_parameters(row(thrift, api), TRANSLATED_TO_EXTERNAL="TRUE"))
    done(api.rename("t", "u"))
    assert row(thrift, api, "u").sd.location == location

    alter(thrift, with_parameters({**row(thrift, api, "u"), "tableType": "MANAGED_TABLE"}, EXTERNAL=None))
    assert "EXTERNAL" in refused(api.rename("u", "v"), 406)
    done(api.send("DELETE", api.table("u")))
    assert len(files_in(location)) == 1


@with_java_protocol
@pytest.mark.parametrize("name", ["it's", "@hive#default", "a\0b", "x" * 300], ids=["quote", "catalog", "nul", "long"])
def test_a_name_that_hive_would_misread_is_kept_from_it(gateway, api, name):
    api.create("t")
    refused(api.send("POST", "namespaces", {"namespace": [name]}), 400)
    refused(api.send("GET", Api(gateway, name).base), 404)
    refused(api.send("GET", api.table(name)), 404)
    refused(api.rename("t", name), 400)
    refused(api.commit(name, set_properties({"k": "v"})), 404)


def test_racing_changes_to_a_namespace_are_all_kept(gateway, api):
    def put(key):
        ok(Api(gateway).send("POST", f"{api.base}/properties", {"updates": {key: "v"}}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, "abcd"))
    assert set("abcd") <= set(ok(api.send("GET", api.base))["properties"])


@pytest.mark.gateway
@pytest.mark.parametrize(
    ("metastore", "commits"),
    # On 3.1.3 no lock-free writer is safe.
    [(kind, "locking") for kind in ("skep", *JAVA_RELEASES)]
    + [(kind, "lock-free") for kind in ("skep", "4.0.1", "2.3.10")],
    indirect=["metastore"],
)
def test_racing_hive_catalog_loses_no_commit(metastore, api, tmp_path, commits):
    patient = {"commit.retry.num-retries": "200", "commit.retry.min-wait-ms": "5", "commit.retry.max-wait-ms": "100"}
    api.create("t", properties=patient | (LOCK_FREE if commits == "lock-free" else {}))
    with Gateway(tmp_path, [metastore.port], {"gateway.trust_swap_condition": metastore.kind == "2.3.10"}) as gateway:
        server = {
            "skep.rest": gateway.rest_uri,
            "skep.thrift": f"thrift://{LOOPBACK}:{metastore.port}",
            "skep.warehouse": metastore.warehouse,
        }
        client = "2.3.10" if metastore.kind == "2.3.10" else "3.1.3"
        files = run(java_command("RacingAppends", [api.namespace, "t", "20"], server, client)).split()
    assert sorted(files) == sorted(f"{writer}-{n}.parquet" for writer in ("rest", "hive") for n in range(20))
    writers = [snapshot["summary"]["writer"] for snapshot in api.load("t")["metadata"]["snapshots"]]
    assert len(list(itertools.groupby(writers))) > 2, "the two never met"
