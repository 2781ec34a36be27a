"""Listing tables by name, pattern, type and filter."""

import pytest

from harness.hive import external, refused, table
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]

DB = "listed"
ALL = ["ext_1", "ext_2", "ice", "plain", "view"]


@pytest.fixture(scope="module", autouse=True)
def tables(skep):
    with Client(skep.thrift_port) as client:
        for name in (DB, "other"):
            client.create_database({"name": name})
        for row in (
            table(DB, "view", tableType="VIRTUAL_VIEW"),
            table(DB, "plain", owner="bob", lastAccessTime=10, parameters={"comment": "hi", "k": "it's"}),
            {**external(DB, "ice", table_type="ICEBERG"), "owner": "ann", "lastAccessTime": 9},
            external(DB, "ext_2"),
            external(DB, "ext_1", k="v"),
            table("other", "plain"),
        ):
            client.create_table(row)


def names(rows):
    return sorted(row.tableName for row in rows)


def by_filter(client, text, limit=-1):
    return sorted(client.get_table_names_by_filter(DB, text.replace("$", "hive_filter_field_"), limit))


def test_names_come_in_order(client):
    assert client.get_all_tables(DB) == client.get_all_tables(f"@hive#{DB.upper()}") == ALL


def test_a_missing_database_lists_as_empty(client):
    assert client.get_all_tables("absent") == client.get_tables("absent", "*") == []
    assert client.get_tables_by_type("absent", "*", "VIRTUAL_VIEW") == []
    assert client.get_table_names_by_filter("absent", "", -1) == []


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("*", ALL), (".*", ALL), (None, ALL), ("", []), ("(", []), ("EXT*|ice", ALL[:3]), ("ext_.", ALL[:2]), ("ic", [])],
)
def test_patterns(client, pattern, expected):
    assert client.get_tables(f"@hive#{DB}", pattern) == expected
    assert names(client.get_table_meta(DB, pattern, [])) == expected


def test_by_type(client):
    assert client.get_tables_by_type(DB, ".*", "VIRTUAL_VIEW") == ["view"]
    assert client.get_tables_by_type(f"@hive#{DB}", "e*", "EXTERNAL_TABLE") == ["ext_1", "ext_2"]
    assert client.get_tables_by_type(DB, "*", "MATERIALIZED_VIEW") == []


def test_table_meta(client):
    [meta] = client.get_table_meta(DB, "plain", None)
    assert (meta.dbName, meta.tableType, meta.comments, meta.catName) == (DB, "MANAGED_TABLE", "hi", "hive")
    assert meta.ownerName == "bob"
    assert sorted(each.dbName for each in client.get_table_meta("@hive#", "plain", [])) == [DB, "other"]
    assert names(client.get_table_meta("list*", "*", ["VIRTUAL_VIEW", "MANAGED_TABLE"])) == ["plain", "view"]


def test_objects_by_name(client):
    def by_request(database=DB, **fields):
        return names(client.get_table_objects_by_name_req({"dbName": database, **fields}).tables)

    asked = ["view", "ICE", "absent", "ice", "a\0b"]
    assert names(client.get_table_objects_by_name(DB, asked)) == by_request(tblNames=asked) == ["ice", "view"]
    assert by_request(tblNames=[]) == []
    assert by_request(tblNames=[f"t{n}" for n in range(40_000)] + ["ice"]) == ["ice"]
    assert by_request(tablesPattern="ext*") == ["ext_1", "ext_2"]
    assert by_request(tablesPattern="ext*", tblNames=["ext_1", "ice"]) == ["ext_1"]
    with refused("InvalidOperation", "cannot find null tables"):
        by_request()
    with refused("UnknownDB", "absent"):
        by_request("absent", tblNames=["ice"])


def test_filters(client):
    expected = {
        "": ALL,
        '$params__table_type like "ICEBERG"': ["ice"],
        '$params__table_type LIKE "ICE.*"': ["ice"],
        '$params__table_type like "iceberg"': [],
        '$params__table_type like "ICE"': [],
        "$params__table_type = 'ICEBERG'": ["ice"],
        '$params__k = "it\'s"': ["plain"],
        '$params__k <> "v"': ["plain"],
        '$params__k != "x"': ["ext_1", "plain"],
        '$owner__ = "bob"': ["plain"],
        '$owner__ like "a.*"': ["ice"],
        "$last_access__ > 9": ["plain"],
        "$last_access__ >= 9 and $last_access__ < 10": ["ice"],
        '$tableName__ like "(?i)EXT.*"': ["ext_1", "ext_2"],
        '$tableType__ = "VIRTUAL_VIEW"': ["view"],
        '$owner__ = "bob" or $owner__ = "ann" and $last_access__ = 9': ["ice", "plain"],
        '($owner__ = "bob" or $owner__ = "ann") and $last_access__ = 9': ["ice"],
    }
    assert {text: by_filter(client, text) for text in expected} == expected
    assert [len(by_filter(client, "", limit)) for limit in (0, 2, None)] == [0, 2, len(ALL)]
    assert by_filter(client, '$tableType__ = "VIRTUAL_VIEW"', 1) == ["view"]


def test_a_bad_filter_is_refused(client):
    too_deep = "(" * 100_000 + '$owner__ = "a"' + ")" * 100_000
    for text in (
        '$foo = "x"',
        "$owner__ =",
        '$owner__ = "open',
        '$params__k > "a"',
        '$last_access__ like "7"',
        too_deep,
    ):
        with refused("Meta"):
            by_filter(client, text)
    with refused("InvalidOperation", "null filter"):
        client.get_table_names_by_filter(DB, None, -1)


def test_a_long_filter_is_answered(client):
    assert by_filter(client, " or ".join(f"$last_access__ = {n}" for n in range(10, 5000))) == ["plain"]
