"""Files that two objects share, reach through links, or that are on their way. All are in temporary folders."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.hive import component, eventually, external, lock, put_file, refused, table
from harness.hive_tables import partition, partitioned
from harness.rest_api import Api, append, done, ok, path_of, set_properties
from harness.store import sql
from harness.system import strace
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def test_dropping_the_destination_during_a_rename_loses_nothing(new_skep, tmp_path):
    server = new_skep(prefix=strace(tmp_path / "trace", "/^rename", "--inject=/^rename:delay_exit=1s"))
    with Client(server.thrift_port) as client, Client(server.thrift_port) as other, ThreadPoolExecutor(1) as pool:
        client.create_database({"name": "d"})
        client.create_table(table("default", "t"))
        file = put_file(server.warehouse / "t/part-0")
        renaming = pool.submit(client.alter_table, "default", "t", {**client.get_table("default", "t"), "dbName": "d"})
        eventually((server.warehouse / "d.db/t").exists)
        other.drop_database("d", True, False)
        with refused("InvalidOperation"):
            renaming.result()
    assert file.exists()


@pytest.mark.parametrize("written_since", [False, True])
def test_a_move_is_undone_though_its_source_was_made_again(new_skep, written_since):
    server = new_skep()
    source, destination = server.warehouse / "t", server.warehouse / "u"
    with Client(server.thrift_port) as client:
        client.create_table(table("default", "t"))
    server.stop()
    put_file(destination / "part-0")
    (source / "empty").mkdir()
    if written_since:
        put_file(source / "part-1")
    move = {"source": f"file:{source}", "destination": f"file:{destination}"}
    sql(server, "INSERT INTO jobs VALUES (999, 1, 0, 999, 0)")
    sql(server, f"INSERT INTO job_parts VALUES (999, 0, '{json.dumps({'to_table': 1, 'directories': [move]})}')")

    server.start()
    if written_since:
        assert (destination / "part-0").exists() and (source / "part-1").exists()
        assert "hold files" in server.log() and sql(server, "SELECT id FROM jobs") == [(999,)]
    else:
        assert (source / "part-0").exists() and not destination.exists()


def test_an_exchange_takes_nothing_from_a_table_at_the_same_place(client, db, tmp_path):
    for name, location in (("a", tmp_path), ("b", tmp_path), ("z", None)):
        client.create_table(partitioned(db, name, "k int", location=location))
    client.add_partition(partition(db, "a", 1))
    client.add_partition(partition(db, "b", 1))
    file = put_file(tmp_path / "k=1/part-0")
    with refused("Meta", "cannot be exchanged"):
        client.exchange_partitions({"k": "1"}, db, "a", db, "z")
    assert file.exists()


def test_old_metadata_that_another_table_points_at_is_kept(skep, db):
    api = Api(skep, db)
    cleaning = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
    ok(api.register("b", api.create("a", properties=cleaning)["metadata-location"]))
    for number in range(3):
        ok(api.commit("b", set_properties({"n": str(number)})))
    assert path_of(api.load("a")["metadata-location"]).exists()


@on_sqlite
def test_no_file_of_the_store_is_deleted(new_skep, tmp_path):
    server = new_skep({"warehouse": tmp_path / "warehouse"})
    files = [server.data_dir / f"skep.db{suffix}" for suffix in ("", "-wal", "-shm")]
    api = Api(server)
    metadata = api.create("t", location=f"file:{server.data_dir}")["metadata"]
    for number, file in enumerate(files, 1):
        metadata = ok(api.send("POST", api.table("t"), append(metadata, number)))["metadata"]
        sizes = {"file-size-in-bytes": 1, "file-footer-size-in-bytes": 1, "blob-metadata": []}
        statistics = {"snapshot-id": number, "statistics-path": f"file:{file}", **sizes}
        ok(api.commit("t", {"action": "set-statistics", "statistics": statistics}))
    current = path_of(api.load("t")["metadata-location"])
    done(api.send("DELETE", api.table("t") + "?purgeRequested=true"))
    assert not current.exists()

    with Client(server.thrift_port) as client:
        for file in files:
            client.create_table(table("default", "m"))
            client.alter_table("default", "m", table("default", "m", file))
            client.drop_table("default", "m", True)
    assert all(file.exists() for file in files)


def test_an_iceberg_table_is_not_truncated_by_its_directory(skep, client, db):
    api = Api(skep, db)
    file = path_of(api.create("t")["metadata-location"])
    with refused("Meta", "Iceberg table"):
        client.truncate_table(db, "t", None)
    assert file.exists()


def test_a_partition_behind_a_link_keeps_its_files(client, db, tmp_path):
    client.create_table(partitioned(db, "t", "k int", "h int", location=tmp_path / "t"))
    file = put_file(tmp_path / "outside/h=1/part-0")
    (tmp_path / "t/k=1").symlink_to(tmp_path / "outside")
    client.add_partition(partition(db, "t", 1, 1))
    client.truncate_table(db, "t", None)
    client.drop_partition(db, "t", ["1", "1"], True)
    assert file.exists()


def test_a_link_by_which_another_table_is_reached_stays(client, db, tmp_path):
    client.create_table(table(db, "m", tmp_path / "m"))
    own, _ = put_file(tmp_path / "m/part-0"), put_file(tmp_path / "outside/part-0")
    (tmp_path / "m/link").symlink_to(tmp_path / "outside")
    client.create_table(external(db, "e", tmp_path / "m/link"))
    client.drop_table(db, "m", True)
    assert (tmp_path / "m/link/part-0").exists() and not own.exists()


def test_a_former_location_is_protected_only_while_a_partition_lies_there(client, db, tmp_path):
    client.create_table(partitioned(db, "a", "k int", location=tmp_path / "x"))
    client.add_partition(partition(db, "a", 1))
    client.alter_table(db, "a", partitioned(db, "a", "k int", location=tmp_path / "y"))
    file = put_file(tmp_path / "x/k=1/part-0")
    for is_protected in (True, False):
        client.create_table(table(db, "x", tmp_path / "x"))
        client.drop_table(db, "x", True)
        assert file.exists() == is_protected
        client.drop_partitions_req({"dbName": db, "tblName": "a", "parts": {"names": ["k=1"]}, "deleteData": False})


def test_locks_on_thousands_of_partitions_meet_only_where_they_overlap(client, db):
    def on(numbers, kind):
        return lock(client, *(component(db, "t", kind, f"k={number}") for number in numbers))

    taken = [on(range(3000), "SHARED_READ"), on(range(3000), "SHARED_READ"), on([3000], "EXCLUSIVE")]
    taken.append(on([2999], "EXCLUSIVE"))
    assert [str(each.state) for each in taken] == ["ACQUIRED", "ACQUIRED", "ACQUIRED", "WAITING"]
