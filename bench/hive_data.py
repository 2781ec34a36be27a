"""Hive tables and partitions, and loading them in bulk."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.system import run
from harness.thrift import encode_call
from programs import load_command
from scripts import read_replies, write_requests

PARTITIONS_A_DAY = 100
_TYPES = ("bigint", "string", "double", "timestamp", "decimal(18,2)")
_PARQUET = "org.apache.hadoop.hive.ql.io.parquet"
_KEYS = [{"name": "day", "type": "string"}, {"name": "shard", "type": "string"}]


def _storage(columns: int, location: str) -> dict[str, Any]:
    return {
        "cols": [{"name": f"column_{n}", "type": _TYPES[n % 5], "comment": f"Column {n}"} for n in range(columns)],
        "location": location,
        "inputFormat": f"{_PARQUET}.MapredParquetInputFormat",
        "outputFormat": f"{_PARQUET}.MapredParquetOutputFormat",
        "serdeInfo": {"serializationLib": f"{_PARQUET}.serde.ParquetHiveSerDe", "parameters": {}},
    }


def table(database: str, name: str, location: str, columns: int, **parameters: str) -> dict[str, Any]:
    return {
        "dbName": database,
        "tableName": name,
        "owner": "bench",
        "tableType": "EXTERNAL_TABLE",
        "parameters": {"EXTERNAL": "TRUE", **parameters},
        "partitionKeys": [],
        "sd": _storage(columns, location),
    }


def partitioned_table(database: str, name: str, location: str) -> dict[str, Any]:
    return {**table(database, name, location, 20), "partitionKeys": _KEYS}


def day(number: int) -> str:
    return f"D{number:05}"


def _values(number: int) -> tuple[str, str]:
    return day(number // PARTITIONS_A_DAY), f"S{number % PARTITIONS_A_DAY:02}"


def partition_name(number: int) -> str:
    return "day={}/shard={}".format(*_values(number))


def make_directories(folder: Path, partitions: int) -> None:
    """Engines make them first. Left to itself, Hadoop would start a process for each."""
    for number in range(partitions):
        (folder / partition_name(number)).mkdir(parents=True)


def add_partitions_calls(database: str, name: str, location: str, count: int) -> Iterator[bytes]:
    """Calls of 1,000 partitions. Encoding each in Python would take minutes, so the first one's bytes are edited."""
    first = {
        "dbName": database,
        "tableName": name,
        "values": _values(0),
        "parameters": {},
        "sd": _storage(20, f"{location}/{partition_name(0)}"),
    }
    empty = encode_call("add_partitions", [])
    opening, closing = empty[:-5], empty[-1:]  # around the list's length
    template = encode_call("add_partitions", [first])[len(empty) - 1 : -1]

    def encoded(number: int) -> bytes:
        (old_day, old_shard), (new_day, new_shard) = _values(0), _values(number)
        return template.replace(old_day.encode(), new_day.encode()).replace(old_shard.encode(), new_shard.encode())

    for start in range(0, count, 1000):
        yield b"".join([opening, (1000).to_bytes(4), *map(encoded, range(start, start + 1000)), closing])


def table_name(number: int) -> str:
    return f"table_{number:06}"


def for_each_table(call: bytes, numbers: Iterable[int]) -> Iterator[bytes]:
    """Turns a call about table 0 into calls about others."""
    return (call.replace(table_name(0).encode(), table_name(number).encode()) for number in numbers)


def send(port: int, folder: Path, calls: Iterable[bytes], clients: int = 1) -> None:
    """Every call must succeed."""
    script = write_requests(folder / "loading.script", calls)
    run(load_command(port, ["replay", "thrift", script, "--once"], clients), timeout=3600)
    script.unlink()


def record(port: int, script: Path, calls: Iterable[bytes]) -> Sequence[bytes]:
    """Writes a script of these calls with the server's replies, and returns those for the caller to check."""
    run(load_command(port, ["record", write_requests(script, calls)]))
    return read_replies(script)


def spread(count: int, among: int) -> Iterator[int]:
    """Numbers below `among`, evenly apart."""
    return itertools.islice(range(0, among, among // count), count)
