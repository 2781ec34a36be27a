"""The tables that the clients work on, and how their versions are recognised in replies, events and files."""

import json
from typing import Any

from faults.history import Event
from harness.commits import pointer
from harness.hive import Fields, columns, table
from harness.rest_api import Api
from harness.server import Skep
from harness.thrift import Client

DATABASE = "default"
HIVE_TABLE = "parts"
COMMIT = "commit"
"""The Iceberg property in which each commit leaves its number."""

# Ids of Thrift fields, which are all that names them in an event's JSON.
_TABLE_PARAMETERS, _PARTITION_VALUES, _PARTITION_STORAGE, _STORAGE_LOCATION = "9", "1", "6", "2"


def create_tables(server: Skep, iceberg_tables: list[str]) -> None:
    for name in iceberg_tables:
        Api(server).create(name, properties={"write.metadata.previous-versions-max": "1"})
    with Client(server.thrift_port) as client:
        client.create_table(table(DATABASE, HIVE_TABLE, partitionKeys=columns("batch int", "half string")))


def batch(commit: int) -> list[Fields]:
    """Two partitions that are added together."""
    storage = table(DATABASE, HIVE_TABLE)["sd"]
    return [
        {"dbName": DATABASE, "tableName": HIVE_TABLE, "values": [str(commit), half], "sd": storage} for half in "ab"
    ]


def partition_name(values: list[str]) -> str:
    return "batch={}/half={}".format(*values)


def batch_names(commit: int) -> tuple[str, ...]:
    return tuple(partition_name(partition["values"]) for partition in batch(commit))


def pointers(rows: list[Any]) -> dict[str, str]:
    return {row.tableName: pointer(row) for row in rows}


def event_of(notification: Any) -> Event:
    message, states = json.loads(notification.message), {}
    if notification.eventType == "ADD_PARTITION":
        for partition in map(json.loads, message["partitionListJson"]):
            name = partition_name(partition[_PARTITION_VALUES]["lst"][2:])
            states[name] = partition[_PARTITION_STORAGE]["rec"][_STORAGE_LOCATION]["str"]
    elif notification.eventType in ("CREATE_TABLE", "ALTER_TABLE") and notification.tableName != HIVE_TABLE:
        row = json.loads(message.get("tableObjAfterJson") or message["tableObjJson"])
        states[notification.tableName] = row[_TABLE_PARAMETERS]["map"][-1]["metadata_location"]
    return Event(notification.eventId, states)
