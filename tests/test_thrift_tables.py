"""Tables over Thrift. Defaults, exception types and texts are those of Hive 4.0.1."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.hive import alter, columns, expecting, external, put_file, refused, table, with_parameters
from harness.rest_api import path_of
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]

CREATES = {
    "plain": lambda client, row: client.create_table(row),
    "context": lambda client, row: client.create_table_with_environment_context(row, {"properties": {}}),
    "request": lambda client, row: client.create_table_req({"table": row}),
}
ALTERS = {
    "plain": lambda client, db, name, row: client.alter_table(db, name, row),
    "context": lambda client, db, name, row: client.alter_table_with_environment_context(f"@hive#{db}", name, row),
    "request": lambda client, db, name, row: client.alter_table_req(
        {"catName": "hive", "dbName": db, "tableName": name, "table": row}
    ),
}
DROPS = {
    "plain": lambda client, db, name: client.drop_table(db, name, True),
    "context": lambda client, db, name: client.drop_table_with_environment_context(f"@hive#{db}", name, True),
    "request": lambda client, db, name: client.drop_table_req(
        {"catalogName": "hive", "dbName": db, "tableName": name, "deleteData": True}
    ),
}


def with_storage(row, **changes):
    return {**row, "sd": {**row["sd"], **changes}}


@pytest.mark.parametrize("form", CREATES)
def test_life_cycle(client, db, form):
    CREATES[form](client, table(db.upper(), "Events", parameters={"old": "1"}))
    with refused("AlreadyExists", "events already exists"):
        CREATES[form](client, table(db, "events"))
    stored = client.get_table(db, "EVENTS")
    folder = path_of(stored.sd.location)
    put_file(folder / "part-0")

    ALTERS[form](client, db, "Events", {**stored, "owner": "bob", "createTime": 5, "parameters": {"new": "2"}})
    altered = client.get_table(db, "events")
    assert (altered.owner, altered.createTime, altered.parameters["new"]) == ("bob", stored.createTime, "2")
    assert "old" not in altered.parameters and "transient_lastDdlTime" in altered.parameters

    DROPS[form](client, db, "Events")
    assert not folder.exists()
    with refused("NoSuchObject", f"{db}.events table not found"):
        client.get_table(db, "events")
    with refused("NoSuchObject", f"{db}.events table not found"):
        DROPS[form](client, db, "events")
    with refused("InvalidOperation", f"{db}.events table not found"):
        ALTERS[form](client, db, "events", stored)


def test_old_and_new_reads_agree_on_one_connection(client, db):
    client.create_table(external(db, "t", key="value"))
    stored = client.get_table(db, "t")
    assert stored.parameters["key"] == "value"
    assert client.get_table(f"@hive#{db}", "t") == stored
    assert client.get_table_objects_by_name(db, ["t"]) == [stored]
    assert client.get_table_req({"dbName": db, "tblName": "t", "catName": "hive"}).table == stored
    assert client.get_table_objects_by_name_req({"dbName": db, "tblNames": ["t"]}).tables == [stored]
    for request in ({"dbName": "absent"}, {"dbName": db, "catName": "other"}, {"dbName": "a\0b"}):
        with refused("NoSuchObject"):
            client.get_table_req({"tblName": "t", **request})


def test_defaults_are_filled_in(skep, client, db):
    client.create_table(with_storage(table(db, "T"), cols=columns("Id struct<Inner:int>")))
    stored = client.get_table(db, "t")
    assert stored.sd == {
        "cols": columns("id struct<Inner:int>"),
        "location": f"file:{skep.warehouse}/{db}.db/t",
        "compressed": False,
        "numBuckets": 0,
        "serdeInfo": {"parameters": {}},
        "bucketCols": [],
        "sortCols": [],
        "parameters": {},
        "skewedInfo": {"skewedColNames": [], "skewedColValues": [], "skewedColValueLocationMaps": {}},
        "storedAsSubDirectories": False,
    }
    assert (stored.tableName, stored.catName, stored.tableType) == ("t", "hive", "MANAGED_TABLE")
    assert (stored.partitionKeys, stored.lastAccessTime, stored.retention, stored.ownerType) == ([], 0, 0, "USER")
    assert list(stored.parameters) == ["transient_lastDdlTime"]
    assert abs(stored.createTime - time.time()) < 600
    assert abs(int(stored.parameters["transient_lastDdlTime"]) - time.time()) < 600
    assert path_of(stored.sd.location).is_dir()


def test_all_that_was_sent_reads_back_after_a_restart(new_skep, tmp_path):
    name = "n" * 200
    storage = {
        "cols": [{"name": "z", "type": "decimal(9,2)", "comment": "Größe 表 " * 100}, *columns("a map<string,int>")],
        "location": f"file:{tmp_path}/with space/100%",
        "inputFormat": "In",
        "outputFormat": "Out",
        "compressed": True,
        "numBuckets": 4,
        "serdeInfo": {"name": name, "serializationLib": "Lib", "parameters": {"field.delim": "\0"}},
        "bucketCols": ["z"],
        "sortCols": [{"col": "z", "order": 1}],
        "parameters": {"k": "v"},
        "skewedInfo": {
            "skewedColNames": ["z"],
            "skewedColValues": [["1"]],
            "skewedColValueLocationMaps": {("1",): "file:/skew"},
        },
        "storedAsSubDirectories": True,
    }
    parameters = {"Long": "x" * 100_000, "empty": "", "nul": "\0", "transient_lastDdlTime": "9"}
    sent = table("default", name, sd=storage, parameters=parameters, partitionKeys=columns("day date"))
    sent |= {"owner": "Ann", "ownerType": "ROLE", "lastAccessTime": 7, "retention": 3}
    server = new_skep()
    with Client(server.thrift_port) as client:
        client.create_table(sent)
    with Client(server.restart().thrift_port) as client:
        stored = client.get_table("default", name)
    assert {key: stored[key] for key in sent} == sent
    assert path_of(storage["location"]).is_dir()


@pytest.mark.parametrize(
    ("sent", "parameters", "stored"),
    [
        ("EXTERNAL_TABLE", {}, "MANAGED_TABLE"),
        ("MANAGED_TABLE", {"EXTERNAL": "true"}, "EXTERNAL_TABLE"),
        ("MANAGED_TABLE", {}, "MANAGED_TABLE"),
    ],
)
def test_the_external_parameter_decides_the_type(client, db, sent, parameters, stored):
    client.create_table(table(db, "t", tableType=sent, parameters=parameters))
    assert client.get_table(db, "t").tableType == stored


def test_a_view_has_no_directory(skep, client, db):
    client.create_table(table(db, "v", tableType="VIRTUAL_VIEW", viewOriginalText="select 1"))
    stored = client.get_table(db, "v")
    assert stored.viewOriginalText == "select 1" and "location" not in stored.sd
    assert list((skep.warehouse / f"{db}.db").iterdir()) == []


@pytest.mark.parametrize(("name", "folder"), [("a b", "a-32-b"), ("a/b", "a-47-b"), ("..", "-46--46-")])
def test_odd_characters_are_escaped_in_the_directory(skep, client, db, name, folder):
    client.create_table(table(db, name))
    assert client.get_table(db, name).sd.location == f"file:{skep.warehouse}/{db}.db/{folder}"


def test_a_refused_create_leaves_nothing(skep, client, db, tmp_path):
    good = table(db, "t")
    for row, kind, text in [
        (table("absent", "t"), "InvalidObject", "absent"),
        (table(db, ""), "InvalidObject", "is not a valid object name"),
        (table(db, "a\\b"), "InvalidObject", "is not a valid object name"),
        (with_storage(good, cols=columns("a foo")), "InvalidObject", "Invalid column type: foo"),
        ({**good, "partitionKeys": columns("p foo")}, "InvalidObject", "column type: foo"),
        ({**good, "sd": None}, "Meta", ""),
        (with_storage(good, cols=[{"name": "a"}]), "Meta", ""),
        (with_storage(good, location=str(put_file(tmp_path / "file"))), "Meta", ""),
    ]:
        with refused(kind, text):
            client.create_table(row)
    assert client.get_all_tables(db) == []
    assert list((skep.warehouse / f"{db}.db").iterdir()) == []


def test_one_of_many_racing_creates_wins_and_keeps_its_directory(skep, client, db):
    def create(_):
        with Client(skep.thrift_port) as racer:
            try:
                return racer.create_table(table(db, "t")) or "created"
            except ThriftError as error:
                return error.kind

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(create, range(8))) == ["AlreadyExistsException"] * 7 + ["created"]
    assert path_of(client.get_table(db, "t").sd.location).is_dir()


def test_a_refused_alter_changes_nothing(skep, client, db):
    client.create_table(table(db, "t"))
    client.create_table(table(db, "taken"))
    put_file(skep.warehouse / f"{db}.db/occupied/part-0")
    stored = client.get_table(db, "t")
    for row, text in [
        ({**stored, "tableName": "taken"}, f"new table {db}.taken already exists"),
        ({**stored, "tableName": "occupied"}, "already exists"),
        ({**stored, "tableName": "a\\b"}, "is not a valid object name"),
        ({**stored, "dbName": "absent"}, "absent"),
        ({**stored, "catName": "other"}, "between catalogs"),
        ({**stored, "partitionKeys": columns("p int")}, "partition keys can not be changed"),
        (with_storage(stored, cols=columns("a foo")), "Invalid column type: foo"),
        (with_storage(stored, cols=columns("a int", "b int")), "incompatible with the existing columns"),
    ]:
        with refused("InvalidOperation", text):
            client.alter_table(db, "t", row)
        assert client.get_table(db, "t") == stored
        assert path_of(stored.sd.location).is_dir()


def test_columns_may_widen_and_be_added(client, db):
    client.create_table(table(db, "t"))
    wider = columns("a bigint", "renamed varchar(5)", "c date")
    alter(client, with_storage(client.get_table(db, "t"), cols=wider))
    assert client.get_table(db, "t").sd.cols == wider


def test_a_conditional_alter_compares_any_parameter(client, db):
    client.create_table(table(db, "t", parameters={"version": "1"}))
    second = with_parameters(client.get_table(db, "t"), version="2")
    request = {"dbName": db, "tableName": "t", "table": second}
    hives_words = "The table has been modified. The parameter value for key 'version' is '1'. "
    with refused("Meta", hives_words + "The expected was value was '0'"):
        alter(client, second, **expecting("0", "version"))
    with refused("Meta", hives_words):
        client.alter_table_req({**request, "expectedParameterKey": "version", "expectedParameterValue": "0"})
    with refused("Meta", hives_words):
        client.alter_table_req({**request, "environmentContext": {"properties": expecting("0", "version")}})
    assert client.get_table(db, "t").parameters["version"] == "1"
    alter(client, second, **expecting("1", "version"))
    assert client.get_table(db, "t").parameters["version"] == "2"


@pytest.mark.parametrize("form", ALTERS)
def test_a_rename_moves_a_managed_directory(skep, client, db, form):
    client.create_database({"name": f"{db}_to"})
    client.create_table(table(db, "old"))
    stored = client.get_table(db, "old")
    put_file(path_of(stored.sd.location) / "day=1/part-0")
    ALTERS[form](client, db, "old", {**stored, "dbName": f"{db}_to", "tableName": "New"})
    moved = skep.warehouse / f"{db}_to.db/new"
    assert client.get_table(f"{db}_to", "new").sd.location == f"file:{moved}"
    assert (moved / "day=1/part-0").exists() and not path_of(stored.sd.location).exists()
    with refused("NoSuchObject"):
        client.get_table(db, "old")


def test_a_rename_leaves_other_directories_in_place(client, db, tmp_path):
    iceberg = table(db, "iceberg", parameters={"table_type": "ICEBERG"})
    for row in (external(db, "external"), table(db, "placed", tmp_path / "placed"), iceberg):
        client.create_table(row)
        stored = client.get_table(db, row["tableName"])
        client.alter_table(db, stored.tableName, {**stored, "tableName": f"{stored.tableName}_2"})
        assert client.get_table(db, f"{stored.tableName}_2").sd.location == stored.sd.location
        assert path_of(stored.sd.location).is_dir()


def test_a_new_location_is_qualified_and_moves_nothing(client, db, tmp_path):
    client.create_table(table(db, "t"))
    stored = client.get_table(db, "t")
    file = put_file(path_of(stored.sd.location) / "part-0")
    alter(client, with_storage(stored, location=f"{tmp_path}/new"))
    assert client.get_table(db, "t").sd.location == f"file:{tmp_path}/new"
    assert file.exists()
