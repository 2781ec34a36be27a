"""Partitions: refusals, locations, limits and racing writers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.hive import alter, columns, put_file, refused
from harness.hive_tables import changing_nothing, create_view, folder_of, partition, partitioned
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]


@pytest.fixture
def filled(client, db):
    """The tables `t` and `twin`, of which `t` has two partitions with a file each."""
    for name in ("t", "twin"):
        client.create_table(partitioned(db, name, "n int", "s string"))
    return [put_file(folder_of(client.append_partition(db, "t", ["1", s])) / "part-0") for s in "ab"]


def locations(client, db, name):
    return [folder_of(each) for each in client.get_partitions(db, name, -1)]


def test_a_refused_add_changes_nothing(skep, client, db, filled):
    good = partition(db, "t", 2, "a")
    blocked = partition(db, "t", 3, "a", location=filled[0])
    for kind, bad in [
        ("Meta", partition(db, "t", 3)),
        ("Meta", partition(db, "t", 3, "a", "extra")),
        ("Meta", good),
        ("Meta", partition(db, "twin", 3, "a")),
        ("Meta", blocked),
        ("AlreadyExists", partition(db, "t", 1, "b")),
    ]:
        with changing_nothing(skep, client, db), refused(kind):
            client.add_partitions([good, bad])
    with changing_nothing(skep, client, db), refused("AlreadyExists"):
        client.append_partition_by_name(db, "t", "n=1/s=a")
    with changing_nothing(skep, client, db), refused("InvalidObject"):
        client.add_partition(partition(db, "missing", 1, "a"))


def test_a_refused_add_keeps_a_directory_that_an_engine_made(skep, client, db, filled):
    put_file(skep.warehouse / f"{db}.db/t/n=2/s=a/part-0")
    with changing_nothing(skep, client, db), refused("AlreadyExists"):
        client.add_partitions([partition(db, "t", 2, "a"), partition(db, "t", 2, "b"), partition(db, "t", 1, "a")])


def test_a_refused_alter_or_rename_changes_nothing(skep, client, db, filled):
    first = {**client.get_partition(db, "t", ["1", "a"]), "parameters": {"k": "new"}}
    put_file(skep.warehouse / f"{db}.db/t/n=7/s=taken/part-0")
    with changing_nothing(skep, client, db):
        with refused("InvalidOperation"):
            client.alter_partitions(db, "t", [first, {**first, "values": ["9", "missing"]}])
        for old, new in [(["1", "a"], ["1", "b"]), (["9", "missing"], ["2", "a"]), (["1", "a"], ["7", "taken"])]:
            with refused("InvalidOperation"):
                client.rename_partition(db, "t", old, {**first, "values": new})


def test_a_refused_drop_or_exchange_changes_nothing(skep, client, db, filled):
    client.append_partition(db, "twin", ["1", "b"])
    client.create_table(partitioned(db, "other", "n int", "z string"))
    request = {"dbName": db, "tblName": "t", "deleteData": True, "ifExists": False}
    with changing_nothing(skep, client, db):
        with refused("NoSuchObject"):
            client.drop_partitions_req({**request, "parts": {"names": ["n=1/s=a", "n=9/s=missing"]}})
        with refused("Meta"):
            client.drop_partition(db, "t", ["1"], True)
        for spec, target in [
            ({"n": "1"}, "twin"),
            ({"n": "1"}, "other"),
            ({"n": "9"}, "twin"),
            ({"n": "1"}, "missing"),
        ]:
            with refused("Meta"):
                client.exchange_partitions(spec, db, "t", db, target)


@pytest.mark.parametrize(
    ("value", "directory"),
    [("../../up", "s=..%2F..%2Fup"), ("a=b%2F", "s=a%3Db%252F"), ("new\nline", "s=new%0Aline"), ("é 字}", "s=é 字}")],
)
def test_a_value_stays_one_directory_inside_its_table(skep, client, db, value, directory):
    client.create_table(partitioned(db, "t", "s string"))
    client.append_partition(db, "t", [value])
    assert [each.name for each in (skep.warehouse / f"{db}.db/t").iterdir()] == [directory]
    assert client.get_partition_names(db, "t", -1) == [directory]
    assert client.get_partition_by_name(db, "t", directory)["values"] == [value]


def test_set_location_repoints_no_partition(client, db, filled, tmp_path):
    row = client.get_table(db, "t")
    alter(client, {**row, "sd": {**row.sd, "location": str(tmp_path)}})
    client.append_partition(db, "t", ["2", "a"])
    assert locations(client, db, "t") == [*(file.parent for file in filled), tmp_path / "n=2/s=a"]
    assert all(file.exists() for file in filled)


def test_a_rename_moves_the_partitions_inside_the_table(skep, client, db, filled, tmp_path):
    old, new = (skep.warehouse / f"{db}.db" / name for name in ("t", "t2"))
    chosen = [old / "chosen", tmp_path, skep.warehouse / f"{db}.db/t_sibling"]
    client.add_partitions([partition(db, "t", 2, number, location=each) for number, each in enumerate(chosen)])
    client.alter_table(db, "t", {**client.get_table(db, "t"), "tableName": "t2"})
    assert locations(client, db, "t2") == [new / "n=1/s=a", new / "n=1/s=b", new / "chosen", *chosen[1:]]
    assert {each.tableName for each in client.get_partitions(db, "t2", -1)} == {"t2"}
    assert (new / "n=1/s=a/part-0").exists() and not old.exists()


def test_partitions_stay_behind_when_a_relocated_table_is_renamed(client, db, filled, tmp_path):
    row = client.get_table(db, "t")
    alter(client, {**row, "sd": {**row.sd, "location": str(tmp_path)}})
    client.alter_table(db, "t", {**client.get_table(db, "t"), "tableName": "t2"})
    assert locations(client, db, "t2") == [file.parent for file in filled] and all(file.exists() for file in filled)


def test_only_a_cascade_changes_the_columns_of_partitions(client, db, filled):
    def add_column(name, cascade):
        row = client.get_table(db, "t")
        client.alter_table_with_cascade(
            db, "t", {**row, "sd": {**row.sd, "cols": row.sd.cols + columns(name)}}, cascade
        )
        return ["".join(column.name for column in each.sd.cols) for each in client.get_partitions(db, "t", -1)]

    assert add_column("c int", False) == ["ab", "ab"]
    assert add_column("d int", True) == ["abcd", "abcd"]


def test_a_new_table_of_the_same_name_has_no_partitions(client, db, filled):
    client.drop_table(db, "t", False)
    client.create_table(partitioned(db, "t", "n int", "s string"))
    assert client.get_partition_names(db, "t", -1) == []


def test_one_of_many_racing_adds_wins_and_keeps_its_directory(skep, client, db, filled):
    def add(number):
        with Client(skep.thrift_port) as own:
            try:
                return own.add_partitions([partition(db, "t", 5, "shared"), partition(db, "t", 6, number)])
            except ThriftError as error:
                return error.kind

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(add, range(8)))
    assert sorted(outcomes, key=str) == [2] + ["AlreadyExistsException"] * 7
    assert set(locations(client, db, "t")) == set((skep.warehouse / f"{db}.db/t").glob("*/*"))
    assert len(locations(client, db, "t")) == 4


def test_the_limit_counts_what_a_request_would_return(new_skep):
    with Client(new_skep({"hive.max_partitions_per_request": 3}).thrift_port) as client:
        create_view(client, "default", "v", ["n int"], [[n] for n in range(5)])
        names = client.get_partition_names("default", "v", -1)
        assert len(names) == client.get_num_partitions_by_filter("default", "v", "n >= 0") == 5
        for method, too_many, allowed in [
            ("get_partitions", [-1], [3]),
            ("get_partitions_by_filter", ["n >= 1", -1], ["n >= 2", -1]),
            ("get_partitions_by_names", [names[:4]], [names[:3]]),
            ("get_partitions_ps", [[""], -1], [[""], 3]),
        ]:
            with refused("Meta", "hive.max_partitions_per_request"):
                client.call(method, "default", "v", *too_many)
            assert len(client.call(method, "default", "v", *allowed)) == 3
