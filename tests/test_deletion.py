"""Deletion stays inside the dropped object. Every location here is in a temporary folder."""

import pyarrow
import pytest

from harness.hive import alter, external, put_file, table
from harness.rest_api import files_in, path_of
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]

ROWS = pyarrow.table({"n": [1, 2, 3]})


def create_and_drop(client, row):
    client.create_table(row)
    client.drop_table(row["dbName"], row["tableName"], True)
    assert row["tableName"] not in client.get_all_tables(row["dbName"])


def iceberg_with_rows(catalog, name, **options):
    created = catalog.create_table(name, ROWS.schema, **options)
    created.append(ROWS)
    return created


@pytest.mark.parametrize(
    ("parameters", "delete_data", "deleted"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"EXTERNAL": "TRUE"}, True, False),
        ({"EXTERNAL": "TRUE", "external.table.purge": "true"}, True, True),
        ({"EXTERNAL": "TRUE", "external.table.purge": "true"}, False, False),
    ],
)
def test_a_drop_deletes_only_data_that_the_table_owns(skep, client, db, parameters, delete_data, deleted):
    client.create_table(table(db, "t", parameters=parameters))
    file = put_file(skep.warehouse / f"{db}.db/t/part-0")
    sibling = put_file(skep.warehouse / f"{db}.db/t_2/part-0")
    client.drop_table(db, "t", delete_data)
    assert (file.exists(), file.parent.exists(), sibling.exists()) == (not deleted, not deleted, True)


def test_dropping_a_view_deletes_nothing(client, db, tmp_path):
    file = put_file(tmp_path / "part-0")
    create_and_drop(client, table(db, "v", tmp_path, tableType="VIRTUAL_VIEW"))
    assert file.exists()


def test_the_warehouse_and_what_holds_it_are_never_deleted(new_skep, tmp_path):
    server = new_skep({"warehouse": tmp_path / "lake/warehouse"})
    file = put_file(server.warehouse / "part-0")
    with Client(server.thrift_port) as client:
        # Otherwise the default database alone would protect the warehouse.
        client.alter_database("default", {"name": "default", "locationUri": str(tmp_path / "default")})
        for location in (server.warehouse, server.warehouse.parent, f"file://{server.warehouse}//"):
            create_and_drop(client, table("default", "t", location))
            client.create_database({"name": "d", "locationUri": str(location)})
            client.drop_database("d", True, True)
            assert file.exists(), location


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_the_store_is_never_deleted(new_skep, tmp_path):
    server = new_skep({"warehouse": tmp_path / "warehouse"})
    with Client(server.thrift_port) as client:
        create_and_drop(client, table("default", "t", server.data_dir))
    assert (server.data_dir / "skep.db").exists()


def test_a_database_root_is_not_deleted_on_a_tables_behalf(client, db, tmp_path):
    root = tmp_path / "above/root"
    client.alter_database(db, {"name": db, "locationUri": str(root)})
    file = put_file(root / "part-0")
    for owner, location in [(db, root), ("default", root), (db, root.parent)]:
        create_and_drop(client, table(owner, "rooted", location))
        assert file.exists(), (owner, location)


def test_a_link_inside_a_table_is_removed_and_not_followed(client, db, tmp_path):
    outside = put_file(tmp_path / "outside/part-0")
    folder = put_file(tmp_path / "t/part-0").parent
    (folder / "to-folder").symlink_to(outside.parent)
    (folder / "to-file").symlink_to(outside)
    create_and_drop(client, table(db, "t", folder))
    assert outside.exists() and not folder.exists()


@pytest.mark.parametrize("suffix", ["", "/", "/."])
def test_a_table_that_is_a_link_keeps_its_target(client, db, tmp_path, suffix):
    outside = put_file(tmp_path / "outside/part-0")
    (tmp_path / "t").symlink_to(outside.parent)
    create_and_drop(client, table(db, "t", f"{tmp_path}/t{suffix}"))
    assert outside.exists()


@pytest.mark.parametrize("spelling", ["{}/live", "file://{}//live/", "{}/alias/live", "{}/other/../live"])
def test_a_path_that_another_table_uses_stays_however_it_is_spelled(client, db, tmp_path, spelling):
    (tmp_path / "alias").symlink_to(tmp_path)
    (tmp_path / "other").mkdir()
    file = put_file(tmp_path / "live/part-0")
    client.create_table(external("default", f"live_{db}", spelling.format(tmp_path)))
    create_and_drop(client, table(db, "t", file.parent))
    assert file.exists()


def test_a_table_inside_or_around_the_dropped_one_keeps_its_files(client, db, tmp_path):
    client.create_table(external(db, "live", tmp_path / "outer/live"))
    kept, own = put_file(tmp_path / "outer/live/inner/part-0"), put_file(tmp_path / "outer/part-0")
    create_and_drop(client, table(db, "inner", kept.parent))
    create_and_drop(client, table(db, "outer", own.parent))
    assert kept.exists() and not own.exists()


def test_a_path_is_protected_where_its_table_is_now(client, db, tmp_path):
    left, taken = put_file(tmp_path / "left/part-0"), put_file(tmp_path / "taken/part-0")
    client.create_table(external(db, "live", left.parent))
    row = client.get_table(db, "live")
    alter(client, {**row, "sd": {**row.sd, "location": str(taken.parent)}})
    for file in (left, taken):
        create_and_drop(client, table(db, "t", file.parent))
    assert taken.exists() and not left.exists()


def test_dropping_a_database_spares_what_others_keep_in_it(skep, client, db, tmp_path):
    root = skep.warehouse / f"{db}.db"
    client.create_database({"name": f"{db}_nested", "locationUri": str(root / "nested")})
    client.create_table(table(f"{db}_nested", "guest", root / "guest"))
    client.create_table(table(db, "own"))
    client.create_table(table(db, "own_elsewhere", tmp_path / "own"))
    client.create_table(external(db, "external", tmp_path / "external"))
    kept = {put_file(folder / "part-0") for folder in (root / "nested", root / "guest", tmp_path / "external")}
    for folder in (root / "own", tmp_path / "own"):
        put_file(folder / "part-0")
    client.drop_database(db, True, True)
    assert files_in(root) | files_in(tmp_path) == kept


def test_a_drop_has_deleted_everything_when_it_replies(skep, client, db):
    folder = skep.warehouse / f"{db}.db/t"
    client.create_table(table(db, "t"))
    for number in range(2000):
        put_file(folder / f"part-{number}")
    client.drop_table(db, "t", True)
    assert not folder.exists()
    successors = put_file(folder / "part-0")
    client.create_table(table(db, "t"))
    assert successors.exists()


def test_a_purge_deletes_the_reachable_files_inside_the_table(rest, db, tmp_path):
    created = iceberg_with_rows(rest, f"{db}.t", location=f"file:{tmp_path}/t")
    created.overwrite(ROWS)
    created.transaction().set_properties({"write.data.path": f"file:{tmp_path}/outside"}).commit_transaction()
    created.append(ROWS)
    outside, unreachable = files_in(tmp_path / "outside"), put_file(tmp_path / "t/data/unreachable.parquet")
    assert outside and len(files_in(tmp_path / "t")) > 10
    rest.purge_table(f"{db}.t")
    assert files_in(tmp_path) == {unreachable, *outside}


def test_a_purge_does_not_follow_a_link(rest, db, tmp_path):
    iceberg_with_rows(rest, f"{db}.t", location=f"file:{tmp_path}/t")
    (tmp_path / "t/data").rename(tmp_path / "target")
    (tmp_path / "t/data").symlink_to(tmp_path / "target")
    rest.purge_table(f"{db}.t")
    assert len(files_in(tmp_path / "target")) == 1 and not files_in(tmp_path / "t/metadata")


def test_a_purge_keeps_the_data_when_gc_is_off(rest, db):
    folder = path_of(iceberg_with_rows(rest, f"{db}.t", properties={"gc.enabled": "false"}).location())
    rest.purge_table(f"{db}.t")
    assert not rest.table_exists(f"{db}.t") and len(files_in(folder / "data")) == 1


def test_a_purge_spares_a_table_registered_from_the_same_files(rest, db):
    rest.register_table(f"{db}.twin", iceberg_with_rows(rest, f"{db}.t").metadata_location)
    rest.purge_table(f"{db}.t")
    assert rest.load_table(f"{db}.twin").scan().to_arrow() == ROWS


@pytest.mark.parametrize("door", ["hive", "rest"])
def test_purging_a_renamed_table_spares_its_successor(request, rest, db, door):
    catalog = request.getfixturevalue(door)
    iceberg_with_rows(catalog, f"{db}.a")
    catalog.rename_table(f"{db}.a", f"{db}.b")
    iceberg_with_rows(catalog, f"{db}.a")
    rest.purge_table(f"{db}.b")
    assert catalog.load_table(f"{db}.a").scan().to_arrow() == ROWS
