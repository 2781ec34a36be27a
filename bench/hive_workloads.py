"""Work over Thrift. Each function loads its data through the protocol, and checks the replies once."""

import itertools
from functools import cache
from pathlib import Path

import hive_data as data
from harness.thrift import Client, encode_call
from measuring import Load
from programs import Arguments
from scripts import decode, write_requests
from sides import Side

_PARTITIONS = 100_000


def _new_database(side: Side, name: str) -> Path:
    folder = side.warehouse / f"{name}.db"
    folder.mkdir(parents=True)
    with Client(side.thrift_port) as client:
        client.create_database({"name": name})
    return folder


def _replaying(side: Side, clients: int, script: Path, *manner: str) -> Load:
    work: Arguments = ["replay", "thrift", script, *manner]
    return Load(side.thrift_port, clients, lambda: work, floor=work)


@cache
def _wide_tables(folder: Path, port: int) -> Path:
    warehouse, numbers = folder / "warehouse/wide.db", range(1000)
    for number in numbers:
        (warehouse / data.table_name(number)).mkdir(parents=True)
    first = data.table("wide", data.table_name(0), f"file:{warehouse}/{data.table_name(0)}", 50)
    creates = data.for_each_table(encode_call("create_table", first), numbers)
    data.send(port, folder, [encode_call("create_database", {"name": "wide"}), *creates])

    script = folder / "get-table.script"
    call = encode_call("get_table_req", {"dbName": "wide", "tblName": data.table_name(0)})
    for number, reply in enumerate(data.record(port, script, data.for_each_table(call, numbers))):
        found = decode(reply).table
        assert found.tableName == data.table_name(number) and found.sd.location.endswith(found.tableName)
        assert found.sd.cols == first["sd"]["cols"]
    return script


def get_table(side: Side) -> Load:
    return _replaying(side, 16, _wide_tables(side.folder, side.thrift_port))


def get_table_reconnecting(side: Side) -> Load:
    return _replaying(side, 16, _wide_tables(side.folder, side.thrift_port), "--reconnect")


@cache
def _large_table(side: Side) -> None:
    folder = _new_database(side, "large") / "events"
    data.make_directories(folder, _PARTITIONS)
    create = encode_call("create_table", data.partitioned_table("large", "events", f"file:{folder}"))
    adds = data.add_partitions_calls("large", "events", f"file:{folder}", _PARTITIONS)
    data.send(side.thrift_port, side.folder, itertools.chain([create], adds))


def _fetching(side: Side, name: str, calls: list[bytes], wanted: list[list[str]]) -> Load:
    _large_table(side)
    script = side.folder / f"{name}.script"
    replies = data.record(side.thrift_port, script, calls)
    for reply, names in zip(replies, wanted, strict=True):
        assert reply.count(b"/events/day=") == len(names) and all(names[n].encode() in reply for n in (0, -1))
    partitions = decode(replies[-1])
    assert sorted(each.sd.location.partition("/events/")[2] for each in partitions) == wanted[-1]
    assert all(len(each.sd.cols) == 20 for each in partitions)
    return _replaying(side, 4, script)


def partitions_by_names(side: Side) -> Load:
    wanted = [[data.partition_name(start + n) for n in range(1000)] for start in range(0, _PARTITIONS, 1000)]
    calls = [encode_call("get_partitions_by_names", "large", "events", names) for names in wanted]
    return _fetching(side, "by-names", calls, wanted)


def partitions_by_filter(side: Side) -> Load:
    size = data.PARTITIONS_A_DAY
    days = range(_PARTITIONS // size)
    calls = [encode_call("get_partitions_by_filter", "large", "events", f'day = "{data.day(n)}"', -1) for n in days]
    return _fetching(side, "by-filter", calls, [[data.partition_name(n * size + m) for m in range(size)] for n in days])


class _Churn:
    """An external table of 10,000 partitions that is made and dropped again and again, over the same directories."""

    def __init__(self, side: Side, database: str) -> None:
        self.side, self.database = side, database
        folder = _new_database(side, database) / "events"
        data.make_directories(folder, 10_000)
        self.table = data.partitioned_table(database, "events", f"file:{folder}")
        self.adds = list(data.add_partitions_calls(database, "events", f"file:{folder}", 10_000))
        self.drop = encode_call("drop_table", database, "events", True)

    def create(self) -> None:
        with Client(self.side.thrift_port) as client:
            client.create_table(self.table)

    def send(self, calls: list[bytes]) -> None:
        data.send(self.side.thrift_port, self.side.folder, calls)

    def timed(self, calls: list[bytes]) -> Arguments:
        return ["replay", "thrift", write_requests(self.side.folder / f"{self.database}.script", calls), "--once"]


def add_partitions(side: Side) -> Load:
    churn = _Churn(side, "adding")

    def batch() -> Arguments:
        churn.create()
        return churn.timed(churn.adds)

    def check() -> None:
        with Client(side.thrift_port) as client:
            assert client.get_num_partitions_by_filter("adding", "events", 'day >= "D"') == 10_000
        churn.send([churn.drop])

    return Load(side.thrift_port, 1, batch, check)


def drop_table(side: Side) -> Load:
    churn = _Churn(side, "dropping")

    def batch() -> Arguments:
        churn.create()
        churn.send(churn.adds)
        return churn.timed([churn.drop])

    def check() -> None:
        with Client(side.thrift_port) as client:
            assert client.get_all_tables("dropping") == []

    return Load(side.thrift_port, 1, batch, check)


def commit(side: Side) -> Load:
    folder = _new_database(side, "locking")
    with Client(side.thrift_port) as client:
        for name in (f"table_{number}" for number in range(16)):
            (folder / name).mkdir()
            pointer = f"file:{folder}/{name}/metadata/00000.metadata.json"
            iceberg = {"table_type": "ICEBERG", "metadata_location": pointer}
            client.create_table(data.table("locking", name, f"file:{folder}/{name}", 20, **iceberg))
    return Load(side.thrift_port, 16, lambda: ["commit", "locking"])
