"""What hurt the users of Hive tables on other metastores."""

import re
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from harness.hive import component, external, lock, put_file, refused, table, unlock
from harness.hive_tables import create_view, folder_of, partitioned
from harness.thrift import Client, encode_call, frame

pytest_plugins = ["harness.hive_fixtures"]

BATCH = 10_000


def test_a_long_comment_reads_back_unchanged(client, db):
    described = [{"name": "a", "type": "int", "comment": "Größe, размер, 大小 🐝" * 15 + "." * 15}]
    assert len(described[0]["comment"]) == 300
    client.create_table(partitioned(db, "t", "n int", sd={"cols": described, "serdeInfo": {}}))
    client.append_partition(db, "t", ["1"])
    assert client.get_table(db, "t").sd.cols == client.get_partition(db, "t", ["1"]).sd.cols == described


def test_a_table_with_a_long_name_is_created_locked_and_dropped(client, db):
    name = "n" * 200
    row = table(db, name)
    row["sd"]["serdeInfo"] = {"name": name}
    client.create_table(row)
    assert client.get_table(db, name).sd.serdeInfo.name == name
    held = lock(client, component(db, name))
    assert held.state == "ACQUIRED"
    unlock(client, held)
    client.drop_table(db, name, True)
    assert client.get_all_tables(db) == []


@pytest.mark.parametrize(
    "text",
    [
        "n >= 10",
        "d >= 2024-10-01",
        'd >= "2024-10-01"',
        "d >= DATE '2024-10-01'",
        "ts >= 2024-01-01 10:00:00",
        'ts >= "2024-01-01 10:00:00"',
        "ts >= TIMESTAMP '2024-01-01 10:00:00'",
    ],
)
def test_filters_follow_each_keys_type(client, db, text):
    rows = [
        ["2024-09-30", "9", "2024-01-01 09:59:59.999"],
        ["2024-10-01", "10", "2024-01-01 10:00:00"],
        ["2024-10-10", "100", "2024-01-01 10:00:00.5"],
    ]
    create_view(client, db, "v", ["d date", "n int", "ts timestamp"], rows)
    assert [each["values"] for each in client.get_partitions_by_filter(db, "v", text, -1)] == rows[1:]


def fill(server, count):
    """Makes the tables `small` and `big`. Skep only stores a location of that kind, so no directory is made."""
    big = partitioned("default", "big", "n int", location="s3://bucket/big")
    with Client(server.thrift_port) as client:
        client.create_table(table("default", "small"))
        client.create_table(big)
        spec = {"dbName": "default", "tableName": "big", "rootPath": big["sd"]["location"]}
        for first in range(0, count, BATCH):
            rows = [{"values": [str(n)], "relativePath": f"/n={n}"} for n in range(first, first + BATCH)]
            client.add_partitions_pspec([{**spec, "sharedSDPartitionSpec": {"partitions": rows, "sd": big["sd"]}}])


def beside_a_reader(server, fetch):
    """Calls `fetch` with a connection, while another reads a table over and over."""
    with (
        Client(server.thrift_port, framed=True, timeout=300) as fetcher,
        Client(server.thrift_port) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        fetching, reads = pool.submit(fetch, fetcher), 0
        while wait([fetching], timeout=0.02).not_done:
            assert reader.get_table("default", "small").tableName == "small"
            reads += not fetching.done()
        assert len(fetcher.get_partitions_by_filter("default", "big", "n < 100", -1)) == 100
        return fetching.result(), reads


def test_a_fetch_past_the_reply_limit_is_a_clear_error(new_skep):
    server = new_skep({"thrift.max_reply_size": "256KiB"})
    fill(server, BATCH)
    with refused("Meta", "thrift.max_reply_size"):
        beside_a_reader(server, lambda client: client.get_partitions("default", "big", -1))


@pytest.mark.long
def test_600_000_partitions_are_fetched_while_another_client_is_served(new_skep):
    def fetch_bytes(client):
        """Python would take a minute to decode the reply."""
        client.socket.sendall(frame(encode_call("get_partitions", "default", "big", -1)))
        return client.readAll(int.from_bytes(client.readAll(4)))

    server = new_skep()
    fill(server, 600_000)
    reply, reads = beside_a_reader(server, fetch_bytes)
    assert sorted(map(int, re.findall(rb"s3://bucket/big/n=(\d+)", reply))) == list(range(600_000))
    assert reads >= 3


def test_a_chosen_location_and_a_managed_table_read_back_as_sent(skep, client):
    chosen = skep.warehouse / "chosen/place"
    client.create_database({"name": "chosen", "locationUri": f"file:{chosen}"})
    client.create_table(table("chosen", "t", tableType="MANAGED_TABLE"))
    created = client.get_table_req({"dbName": "chosen", "tblName": "t"}).table
    assert client.get_database("chosen").locationUri == f"file:{chosen}"
    assert (created.tableType, folder_of(created)) == ("MANAGED_TABLE", chosen / "t")
    assert list(created.parameters) == ["transient_lastDdlTime"]


def test_a_drop_removes_a_managed_tables_directory_and_keeps_an_external_ones(client, db):
    folders = []
    for row in (table(db, "managed", tableType="MANAGED_TABLE"), external(db, "external")):
        client.create_table(row)
        folders.append(folder_of(client.get_table(db, row["tableName"])))
        put_file(folders[-1] / "_delta_log/0.json")
        client.drop_table(db, row["tableName"], True)
    assert not folders[0].exists() and (folders[1] / "_delta_log/0.json").exists()
