"""Lists of partitions that come from the cache, from a scan of neighbours, or out of compressed pieces."""

import pytest

from harness.hive import columns
from harness.hive_tables import counts, create_view, partition, partitioned
from harness.replicas import replicas
from harness.thrift import Client

FILTER = 'day = "1"'


def altered(client, name, **changes):
    return {**client.get_table("default", name), **changes}


def changed_partition(client, name, **changes):
    return {**client.get_partition("default", name, ["1", "a"]), **changes}


def widen(client, name):
    row = client.get_table("default", name)
    row.sd["cols"] += columns("c int")
    client.alter_table_with_cascade("default", name, row, True)


def exchange(client, name):
    client.create_table(partitioned("default", f"{name}_other", "day string", "hour string"))
    client.exchange_partitions({"day": "1", "hour": "a"}, "default", name, "default", f"{name}_other")


def replace_table(client, name):
    client.alter_table("default", name, altered(client, name, tableName=f"{name}_old"))
    client.create_table(partitioned("default", name, "day string", "hour string"))


CHANGES = {
    "add": lambda client, name: client.add_partition(partition("default", name, 1, "c")),
    "drop": lambda client, name: client.drop_partition("default", name, ["1", "a"], True),
    "alter": lambda client, name: client.alter_partition(
        "default", name, changed_partition(client, name, parameters={"k": "v"})
    ),
    "rename": lambda client, name: client.rename_partition(
        "default", name, ["1", "a"], changed_partition(client, name, values=["2", "a"])
    ),
    "analyze": lambda client, name: client.update_partition_column_statistics(
        counts("default", name, part="day=1/hour=a")
    ),
    "truncate": lambda client, name: client.truncate_table("default", name),
    "cascade": widen,
    "exchange": exchange,
    "replace": replace_table,
}


@pytest.fixture(scope="module")
def clients(postgres, tmp_path_factory):
    with (
        replicas(tmp_path_factory.mktemp("replicas"), [postgres.create_database()] * 2) as (one, other),
        Client(one.thrift_port) as writer,
        Client(other.thrift_port) as reader,
    ):
        yield writer, reader


@pytest.mark.parametrize("change", CHANGES)
def test_a_repeated_filter_shows_each_change_at_once_on_every_replica(clients, change):
    writer, name = clients[0], f"t_{change}"
    writer.create_table(partitioned("default", name, "day string", "hour string"))
    writer.add_partitions([partition("default", name, 1, hour) for hour in "ab"])
    for client in clients * 4:
        before = client.get_partitions_by_filter("default", name, FILTER, -1)
        assert len(before) == 2 and client.get_partitions_by_filter("default", name, FILTER, 1) == before[:1]

    CHANGES[change](writer, name)
    found = [client.get_partitions_by_filter("default", name, FILTER, -1) for client in clients * 2]
    stored = [each for each in writer.get_partitions("default", name, -1) if each["values"][0] == "1"]
    assert stored != before and found == [stored] * 4


def test_names_are_found_whether_or_not_they_are_neighbours(skep):
    with Client(skep.thrift_port) as client:
        stored = [number for number in range(100, 400) if number % 7]
        create_view(client, "default", "runs", ["n int"], [[number] for number in stored])
        missing_around_one = [number for number in range(100, 200) if number != 150]
        for numbers in [stored[:50], missing_around_one, range(100, 400, 3), range(350, 450)] * 10:
            found = client.get_partitions_by_names("default", "runs", [f"n={number}" for number in numbers])
            assert [int(each["values"][0]) for each in found] == [number for number in numbers if number in stored]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_list_larger_than_the_memory_for_replies_arrives_whole(new_skep):
    server = new_skep({"thrift.reply_memory": "8MiB"})
    wide = {"cols": [{"name": "a", "type": "int", "comment": "wide " * 20_000}], "serdeInfo": {}}
    with Client(server.thrift_port) as client:
        client.create_table(partitioned("default", "t", "n int"))
        client.add_partitions([partition("default", "t", number, sd=wide) for number in range(100, 250)])
    for framed in (False, True):
        with Client(server.thrift_port, framed) as client:
            for _ in range(2):
                found = client.get_partitions("default", "t", -1)
                assert [each["values"] for each in found] == [[str(number)] for number in range(100, 250)]
                assert all(each.sd.cols == wide["cols"] for each in found)
