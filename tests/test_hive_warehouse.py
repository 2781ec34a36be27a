"""What drops and truncation do to files, and the warehouse's settings. Every location is in a temporary folder."""

import pytest

from harness.hive import external, put_file, refused, table
from harness.hive_tables import changing_nothing, folder_of, partition, partitioned
from harness.rest_api import files_in
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]

PURGE = {"properties": {"ifPurge": "TRUE"}}
REMOVALS = {
    "drop_partition": lambda client, db: client.drop_partition(db, "t", ["1"], True),
    "drop_table": lambda client, db: client.drop_table(db, "t", True),
    "rename_partition": lambda client, db: client.rename_partition(
        db, "t", ["1"], {**client.get_partition(db, "t", ["1"]), "values": ["2"]}
    ),
}


@pytest.fixture
def forbidden(skep, client, db, tmp_path):
    """Places that a partition of `t` may point at and must not take away, each with a file that shows it."""
    client.create_table(external(db, "other", tmp_path / "other"))
    client.create_table(partitioned(db, "other_parts", "n int"))
    client.add_partition(partition(db, "other_parts", 1, location=tmp_path / "other_part"))
    (tmp_path / "target").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    (tmp_path / "alias").symlink_to(tmp_path)
    places = [skep.warehouse, skep.warehouse / f"{db}.db"]
    places += [tmp_path / name for name in ("other", "other/inside", "other_part", "alias/other", "link")]
    return {place: put_file(place / f"kept-{number}").resolve() for number, place in enumerate(places)}


def point_at(client, db, place):
    if "t" in client.get_all_tables(db):
        client.drop_table(db, "t", True)
    client.create_table(partitioned(db, "t", "n int"))
    client.add_partition(partition(db, "t", 1, location=place))


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_partition_takes_nothing_of_others_with_it(client, db, forbidden, removal):
    for place, file in forbidden.items():
        point_at(client, db, place)
        REMOVALS[removal](client, db)
        assert file.exists(), place


def test_truncating_a_partition_that_points_at_what_others_own_is_refused(skep, client, db, forbidden):
    for place, file in forbidden.items():
        if not place.is_symlink():
            point_at(client, db, place)
            put_file(folder_of(client.append_partition(db, "t", ["0"])) / "part-0")
            with changing_nothing(skep, client, db), refused("Meta", "Cannot empty"):
                client.truncate_table(db, "t", None)
            assert file.exists(), place


def test_truncating_follows_no_link(client, db, tmp_path):
    outside = put_file(tmp_path / "outside/part-0")
    own = put_file(tmp_path / "t/part-0")
    (tmp_path / "t/link").symlink_to(outside.parent)
    client.create_table(table(db, "t", own.parent))
    client.truncate_table(db, "t", None)
    assert outside.exists() and list(own.parent.iterdir()) == []


def test_truncating_spares_a_table_inside(client, db, tmp_path):
    client.create_table(table(db, "t", tmp_path))
    client.create_table(external(db, "guest", tmp_path / "guest"))
    kept, _ = put_file(tmp_path / "guest/part-0"), put_file(tmp_path / "part-0")
    client.truncate_table(db, "t", None)
    assert files_in(tmp_path) == {kept}


@pytest.mark.parametrize("place", ["n=0", "n=0/inside", "."])
def test_dropping_a_partition_spares_its_sibling(client, db, place):
    client.create_table(partitioned(db, "t", "n int"))
    sibling = folder_of(client.append_partition(db, "t", ["0"]))
    client.add_partition(partition(db, "t", 1, location=sibling.parent / place))
    file = put_file(sibling / "inside/part-0")
    client.drop_partition(db, "t", ["1"], True)
    assert file.exists()


def test_partitions_that_share_a_directory_are_truncated_only_together(client, db, tmp_path):
    client.create_table(partitioned(db, "t", "n int"))
    client.add_partitions([partition(db, "t", n, location=tmp_path) for n in (0, 1)])
    file = put_file(tmp_path / "part-0")
    with refused("Meta", "Cannot empty"):
        client.truncate_table(db, "t", ["n=1"])
    assert file.exists()
    client.truncate_table(db, "t", ["n=0", "n=1"])
    assert not file.exists()


def test_a_drop_removes_only_empty_parents_inside_the_table(client, db, tmp_path):
    client.create_table(partitioned(db, "t", "a1 int", "a2 int", location=tmp_path / "t"))
    client.add_partitions([partition(db, "t", 1, 1), partition(db, "t", 2, 1)])
    client.add_partition(partition(db, "t", 3, 1, location=tmp_path / "outer/own"))
    stray = put_file(tmp_path / "t/a1=2/stray")
    for first in "123":
        client.drop_partition(db, "t", [first, "1"], True)
    assert set(tmp_path.rglob("*")) == {tmp_path / "t", stray.parent, stray, tmp_path / "outer"}


def test_files_go_to_the_trash_unless_purged(new_skep, tmp_path):
    server = new_skep({"hive.trash": tmp_path / "trash"})
    with Client(server.thrift_port) as client:
        for name, parameters, remove, is_kept in [
            ("a", {}, lambda: client.drop_table("default", "a", True), True),
            ("b", {}, lambda: client.drop_partition("default", "b", ["1"], True), True),
            ("c", {}, lambda: client.truncate_table("default", "c", None), True),
            ("d", {}, lambda: client.drop_table_with_environment_context("default", "d", True, PURGE), False),
            (
                "e",
                {},
                lambda: client.drop_partition_with_environment_context("default", "e", ["1"], True, PURGE),
                False,
            ),
            ("f", {"auto.purge": "true"}, lambda: client.drop_table("default", "f", True), False),
            ("g", {"skip.trash": "true"}, lambda: client.truncate_table("default", "g", None), False),
        ]:
            client.create_table(partitioned("default", name, "n int", parameters=parameters))
            file = put_file(folder_of(client.append_partition("default", name, ["1"])) / f"part-{name}")
            remove()
            expected = [tmp_path / "trash/Current" / file.relative_to("/")] * is_kept
            assert not file.exists() and list(tmp_path.rglob(file.name)) == expected, name


def test_the_trash_keeps_every_table_of_one_name_and_is_never_dropped(new_skep, tmp_path):
    trash = tmp_path / "trash"
    with Client(new_skep({"hive.trash": trash}).thrift_port) as client:
        for text in ("first", "second", "third"):
            client.create_table(table("default", "t"))
            (folder_of(client.get_table("default", "t")) / "part-0").write_text(text)
            client.drop_table("default", "t", True)
        client.create_table(table("default", "t", trash))
        client.drop_table_with_environment_context("default", "t", True, PURGE)
    assert sorted(file.read_text() for file in files_in(trash)) == ["first", "second", "third"]


def test_an_external_warehouse_holds_databases_and_external_tables(new_skep, tmp_path):
    outer = tmp_path / "external"
    server = new_skep({"hive.external_warehouse": outer})
    with Client(server.thrift_port) as client:
        client.create_database({"name": "d"})
        client.create_table(table("d", "managed"))
        client.create_table(external("d", "external"))
        assert client.get_database("d").locationUri == f"file:{outer}/d.db"
        folders = [folder_of(client.get_table("d", name)) for name in ("managed", "external")]
        assert folders == [server.warehouse / "d.db/managed", outer / "d.db/external"]
        assert all(folder.is_dir() for folder in folders)

        kept = put_file(outer / "part-0")
        client.drop_database("d", True, True)
        client.create_table(table("default", "rooted", outer))
        client.drop_table("default", "rooted", True)
        assert kept.exists() and not (server.warehouse / "d.db").exists()


def test_translation_makes_a_managed_table_external_and_still_its_owner(new_skep, tmp_path):
    server = new_skep({"hive.translate_managed_tables": True, "hive.external_warehouse": tmp_path / "external"})
    with Client(server.thrift_port) as client:
        client.create_database({"name": "d"})
        row = table("d", "t", tableType="MANAGED_TABLE")
        with changing_nothing(server, client, "d"):
            assert client.translate_table_dryrun({"table": row}).tableType == "EXTERNAL_TABLE"
        client.create_table(row)
        created = client.get_table("d", "t")
        assert (created.tableType, folder_of(created)) == ("EXTERNAL_TABLE", tmp_path / "external/d.db/t")
        flags = ("EXTERNAL", "external.table.purge", "TRANSLATED_TO_EXTERNAL")
        assert [created.parameters[flag] for flag in flags] == ["TRUE"] * 3

        put_file(folder_of(created) / "part-0")
        client.alter_table("d", "t", {**created, "tableName": "u"})
        assert files_in(tmp_path / "external") == {tmp_path / "external/d.db/u/part-0"}
        client.drop_table("d", "u", True)
        assert not files_in(tmp_path / "external")
