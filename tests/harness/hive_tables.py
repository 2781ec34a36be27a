"""Builders and checks for tests of partitioned tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.hive import Fields, columns, table
from harness.server import Skep
from harness.thrift import Client


def partitioned(database: str, name: str, *keys: str, location: Path | str | None = None, **fields: Any) -> Fields:
    """As in `partitioned(db, "t", "day date", "hour int")`."""
    return table(database, name, location, partitionKeys=columns(*keys), **fields)


def partition(database: str, name: str, *values: object, location: Path | str | None = None, **fields: Any) -> Fields:
    return table(database, name, location, values=[str(value) for value in values], **fields)


def create_view(
    client: Client, database: str, name: str, keys: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    """A partitioned view, which needs no directories."""
    client.create_table(partitioned(database, name, *keys, tableType="VIRTUAL_VIEW"))
    client.add_partitions([partition(database, name, *values, sd=None) for values in rows])


def folder_of(row: Any) -> Path:
    """The directory of a table or partition."""
    return Path(row["sd"]["location"].removeprefix("file:"))


def counts(database: str, name: str, column: str = "a", part: str | None = None, **data: int) -> Fields:
    """The statistics of an integer column."""
    description = {"isTblLevel": part is None, "dbName": database, "tableName": name, "partName": part}
    numbers = {"longStats": {"lowValue": 1, "highValue": 9, "numNulls": 2, "numDVs": 3, **data}}
    return {"statsDesc": description, "statsObj": [{"colName": column, "colType": "int", "statsData": numbers}]}


@contextmanager
def changing_nothing(server: Skep, client: Client, database: str) -> Iterator[None]:
    """Fails if the block changes a database's tables or partitions, the event log or the warehouse's files."""

    def everything() -> list[Any]:
        names = client.get_all_tables(database)
        rows = [(client.get_table(database, name), client.get_partitions(database, name, -1)) for name in names]
        return [rows, client.get_current_notificationEventId(), sorted(server.warehouse.rglob("*"))]

    before = everything()
    yield
    after = everything()
    assert after == before, f"{before}\nbecame\n{after}"
