"""Databases over Thrift. Defaults, exception types and texts are those of Hive 4.0.1."""

import time

import pytest

from harness.hive import put_file, refused, table
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]


def plain_forms(client):
    return client.create_database, client.get_database, client.alter_database, client.drop_database


def request_forms(client):
    def create(database):
        fields = dict(database)
        client.create_database_req({"databaseName": fields.pop("name"), **fields})

    return (
        create,
        lambda name: client.get_database_req({"name": name, "catalogName": "hive"}),
        lambda name, new: client.alter_database_req({"oldDbName": f"@hive#{name}", "newDb": new}),
        lambda name, data, cascade: client.drop_database_req(
            {"name": name, "catalogName": "hive", "ignoreUnknownDb": False, "deleteData": data, "cascade": cascade}
        ),
    )


def test_a_fresh_store_has_the_default_database(skep, client):
    assert client.get_database("default").locationUri == f"file:{skep.warehouse}"
    with refused("Meta", "Can not drop default database"):
        client.drop_database("default", False, False)


@pytest.mark.parametrize("forms", [plain_forms, request_forms])
def test_life_cycle(client, tmp_path, forms):
    create, get, alter, drop = forms(client)
    name, folder = forms.__name__, tmp_path / "chosen"
    sent = {"description": "Größe", "parameters": {"Key": "Value", "empty": ""}, "ownerName": "o", "ownerType": "ROLE"}
    create({"name": name.upper(), "locationUri": f"{folder}/", **sent})
    stored = get(name.title())
    assert stored == {**stored, **sent, "name": name, "locationUri": f"file:{folder}", "catalogName": "hive"}
    assert folder.is_dir()
    with refused("AlreadyExists", f"Database {name} already exists"):
        create({"name": name})

    changed = {**stored, "description": "new", "parameters": {"only": "this"}, "ownerName": "p"}
    alter(name, changed)
    assert get(name) == changed

    client.create_table(table(name, "t"))
    with refused("InvalidOperation", f"Database {name} is not empty. One or more tables exist."):
        drop(name, True, False)
    drop(name, True, True)
    assert not folder.exists()
    for call in (lambda: get(name), lambda: alter(name, changed), lambda: drop(name, True, True)):
        with refused("NoSuchObject", name):
            call()
    create({"name": name})
    assert client.get_all_tables(name) == []


def test_defaults_are_filled_in(skep, client, db):
    stored = client.get_database(db)
    assert stored.locationUri == f"file:{skep.warehouse}/{db}.db"
    assert (stored.parameters, stored.ownerType, stored.type) == ({}, "USER", "NATIVE")
    assert abs(stored.createTime - time.time()) < 600
    assert (skep.warehouse / f"{db}.db").is_dir()


def test_an_alter_keeps_what_it_leaves_out_and_never_renames(client, db, tmp_path):
    client.alter_database(db, {"name": db, "description": "kept", "locationUri": str(tmp_path)})
    before = client.get_database(db)
    client.alter_database(db, {"name": "renamed", "parameters": {"k": "v"}})
    after = client.get_database(db)
    assert (after.name, after.description, after.locationUri) == (db, "kept", f"file:{tmp_path}")
    assert after.createTime == before.createTime
    assert "renamed" not in client.get_all_databases()


def test_a_drop_without_delete_data_leaves_the_files(skep, client, db):
    client.create_table(table(db, "t"))
    file = put_file(skep.warehouse / f"{db}.db/t/part-0")
    client.drop_database(db, False, True)
    assert file.exists()


@pytest.mark.parametrize("name", ["", "a\\b", "é", "a\0b"])
def test_an_invalid_name_is_refused(client, name):
    with refused("InvalidObject", "is not a valid database name"):
        client.create_database({"name": name})
    with refused("NoSuchObject"):
        client.get_database(name)


@pytest.mark.parametrize("name", ["a b", "x'; drop table events; --", "../up", "100%"])
def test_an_odd_name_stays_a_name_inside_the_warehouse(skep, client, name):
    client.create_database({"name": name})
    assert client.get_database(name).name == name
    assert not (skep.data_dir / "up.db").exists()
    client.drop_database(name, True, False)


def test_catalog_prefixes(client, db):
    assert client.get_database(f"@HIVE#{db}").name == db
    with refused("NoSuchObject"):
        client.get_database(f"@other#{db}")
    with refused("InvalidObject", "No such catalog other"):
        client.create_database({"name": "elsewhere", "catalogName": "other"})
    client.drop_database(f"@hive#{db}", True, False)
    assert db not in client.get_all_databases()


def test_patterns(new_skep):
    everything = ["a_b", "axb", "default", "sales", "sales_2"]
    expected = {
        **dict.fromkeys(["*", ".*", "@hive#", "@hive#*"], everything),
        **dict.fromkeys(["", "@hive#!", "@other#", "ales", "%", "(", "sale?"], ()),
        "SALES": ["sales"],
        "sales*": ["sales", "sales_2"],
        "@hive#*2|def*|default": ["default", "sales_2"],
        "a_b": ["a_b"],
        "a.b": ["a_b", "axb"],
    }
    with Client(new_skep().thrift_port) as client:
        for name in ("sales_2", "axb", "Sales", "a_b"):
            client.create_database({"name": name})
        assert client.get_all_databases() == everything
        assert {each: client.get_databases(each) for each in expected} == {k: list(v) for k, v in expected.items()}
