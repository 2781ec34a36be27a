"""Statistics of columns and of files."""

from concurrent.futures import ThreadPoolExecutor

from harness.hive import alter, columns, put_file, refused, table
from harness.hive_tables import changing_nothing, counts, folder_of, partition, partitioned
from harness.thrift import Client

pytest_plugins = ["harness.hive_fixtures"]


def stored(client, db, name, engine=None):
    reply = client.get_table_statistics_req({"dbName": db, "tblName": name, "colNames": ["a", "b"], "engine": engine})
    return {each.colName: each.statsData.longStats for each in reply.tableStats}


def partitions_with_statistics(client, db, name):
    request = {"dbName": db, "tblName": name, "colNames": ["a"], "partNames": ["n=1", "n=2", "n=3"]}
    return sorted(client.get_partitions_statistics_req(request).partStats)


def files(row):
    return row.parameters.get("numFiles"), row.parameters.get("totalSize")


def test_a_client_that_names_no_engine_shares_hives_statistics(client, db):
    client.create_table(table(db, "t"))
    client.update_table_column_statistics(counts(db, "t", numNulls=1))
    client.update_table_column_statistics({**counts(db, "t", numNulls=2), "engine": "impala"})
    assert [stored(client, db, "t", engine)["a"].numNulls for engine in (None, "hive", "impala")] == [1, 1, 2]
    client.delete_table_column_statistics(db, "t", "a", "impala")
    assert [list(stored(client, db, "t", engine)) for engine in ("hive", "impala")] == [["a"], []]


def test_a_refused_update_stores_nothing(skep, client, db):
    client.create_table(table(db, "t"))
    client.create_table(partitioned(db, "p", "n int"))
    client.append_partition(db, "p", ["1"])
    both = counts(db, "t")["statsObj"] + counts(db, "t", "missing")["statsObj"]
    with changing_nothing(skep, client, db):
        with refused("Meta", "missing"):
            client.update_table_column_statistics({**counts(db, "t"), "statsObj": both})
        with refused("NoSuchObject"):
            client.set_aggr_stats_for({"colStats": [counts(db, "p", part="n=1"), counts(db, "p", part="n=2")]})
    assert not stored(client, db, "t") and not partitions_with_statistics(client, db, "p")


def test_racing_merges_lose_nothing(skep, client, db):
    def merge(number):
        with Client(skep.thrift_port) as own:
            added = counts(db, "t", numNulls=1, lowValue=-number, highValue=number)
            own.set_aggr_stats_for({"colStats": [added], "needMerge": True})

    client.create_table(table(db, "t"))
    client.update_table_column_statistics(counts(db, "t", numNulls=0))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(merge, range(1, 17)))
    assert stored(client, db, "t")["a"] == {"lowValue": -16, "highValue": 16, "numNulls": 16, "numDVs": 3}


def test_a_merge_treats_each_partition_by_its_own_state(client, db):
    client.create_table(partitioned(db, "t", "n int"))
    client.add_partitions([partition(db, "t", n) for n in (1, 2, 3)])
    client.set_aggr_stats_for({"colStats": [counts(db, "t", part=f"n={n}", numNulls=n) for n in (1, 3)]})
    more = [counts(db, "t", part=f"n={n}", numNulls=10 * n) for n in (3, 2, 1)]
    assert client.set_aggr_stats_for({"colStats": more, "needMerge": True})
    merged = (client.get_partition_column_statistics(db, "t", name, "a").statsObj[0] for name in ("n=1", "n=3"))
    assert [each.statsData.longStats.numNulls for each in merged] == [11, 33]
    # Its earlier rows were never described, so there is nothing to add to.
    assert "n=2" not in partitions_with_statistics(client, db, "t")


def test_statistics_follow_a_rename_and_end_with_their_column(client, db):
    client.create_table(table(db, "t"))
    client.update_table_column_statistics(counts(db, "t"))
    client.alter_table(db, "t", {**client.get_table(db, "t"), "tableName": "u"})
    client.create_table(table(db, "t"))
    assert (list(stored(client, db, "u")), list(stored(client, db, "t"))) == (["a"], [])
    for first in ("z int", "a int"):
        row = client.get_table(db, "u")
        alter(client, {**row, "sd": {**row.sd, "cols": columns(first, "b string")}})
    assert not stored(client, db, "u")


def test_statistics_follow_a_partitions_rename_and_end_with_it(client, db):
    client.create_table(partitioned(db, "t", "n int"))
    client.add_partitions([partition(db, "t", n) for n in (1, 2)])
    client.set_aggr_stats_for({"colStats": [counts(db, "t", part=f"n={n}") for n in (1, 2)]})
    client.rename_partition(db, "t", ["1"], {**client.get_partition(db, "t", ["1"]), "values": ["3"]})
    client.drop_partition(db, "t", ["2"], True)
    client.add_partitions([partition(db, "t", n) for n in (1, 2)])
    assert partitions_with_statistics(client, db, "t") == ["n=3"]


def test_a_tables_files_are_counted_unless_the_client_declines(client, db, tmp_path):
    for name in ("part-0", "nested/part-1", "_SUCCESS", ".part-0.crc", "_temporary/part-2"):
        put_file(tmp_path / name)
    client.create_table(table(db, "t", tmp_path))
    assert files(client.get_table(db, "t")) == ("2", "8")
    put_file(tmp_path / "part-3")
    alter(client, client.get_table(db, "t"), DO_NOT_UPDATE_STATS="true")
    assert files(client.get_table(db, "t")) == ("2", "8")
    alter(client, client.get_table(db, "t"))
    assert files(client.get_table(db, "t")) == ("3", "12")
    client.truncate_table(db, "t", None)
    assert files(client.get_table(db, "t")) == ("0", "0")


def test_a_partitions_files_are_counted_when_it_is_added_or_altered(skep, client, db):
    client.create_table(partitioned(db, "t", "n int"))
    put_file(skep.warehouse / f"{db}.db/t/n=1/part-0")
    added = client.add_partition(partition(db, "t", 1))
    assert files(added) == ("1", "4")
    put_file(folder_of(added) / "part-1")
    client.alter_partition(db, "t", {**added, "parameters": {}})
    assert files(client.get_partition(db, "t", ["1"])) == ("2", "8")
    assert files(client.get_table(db, "t")) == (None, None)
