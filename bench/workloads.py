"""What is measured. A workload is a function that loads its data through the protocols, and a row in WORKLOADS."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from harness.system import LOOPBACK
from harness.thrift import Client
from recording import ThriftRecorder, record_get, write_script
from sides import Side

Load = list[str | Path]
"""The load client's arguments after PORT CLIENTS SECONDS."""


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    clients: int
    prepare: Callable[[Side, Path], tuple[int, Load]]
    """Loads and checks the data. Given a scratch folder; returns the port to call and what to do there."""


def _hive_table(database: str, name: str, location: Path) -> dict[str, Any]:
    types = ("bigint", "string", "double", "timestamp", "decimal(18,2)")
    parquet = "org.apache.hadoop.hive.ql.io.parquet"
    return {
        "dbName": database,
        "tableName": name,
        "owner": "bench",
        "tableType": "EXTERNAL_TABLE",
        "parameters": {"EXTERNAL": "TRUE"},
        "partitionKeys": [],
        "sd": {
            "cols": [{"name": f"column_{n}", "type": types[n % 5], "comment": f"Column {n}"} for n in range(50)],
            "location": f"file:{location}",
            "inputFormat": f"{parquet}.MapredParquetInputFormat",
            "outputFormat": f"{parquet}.MapredParquetOutputFormat",
            "serdeInfo": {"serializationLib": f"{parquet}.serde.ParquetHiveSerDe", "parameters": {}},
        },
    }


def _get_table(side: Side, scratch: Path) -> tuple[int, Load]:
    database = "wide"
    folders = [side.warehouse / f"{database}.db" / f"table_{number:04}" for number in range(1000)]
    tables = [_hive_table(database, folder.name, folder) for folder in folders]
    with Client(side.thrift_port) as client:
        client.create_database({"name": database})
        for folder, table in zip(folders, tables, strict=True):
            folder.mkdir()  # Hadoop would start a process to make it
            client.create_table(table)

    exchanges = []
    with ThriftRecorder(side.thrift_port) as recorder:
        for table in tables:
            result, exchange = recorder.record("get_table_req", {"dbName": database, "tblName": table["tableName"]})
            assert result.table.tableName == table["tableName"]
            assert (result.table.sd.cols, result.table.sd.location) == (table["sd"]["cols"], table["sd"]["location"])
            exchanges.append(exchange)
    return side.thrift_port, ["replay-thrift", write_script(scratch / "script", exchanges)]


def _post(side: Side, path: str, body: object) -> Any:
    response = requests.post(f"http://{LOOPBACK}:{side.rest_port}{path}", json=body, timeout=60)
    assert response.status_code == 200, response.text
    return response.json()


def _append_snapshot(location: str, number: int) -> dict[str, Any]:
    """The `number`th append, with the summary that Spark would write. No catalog opens its manifest list."""
    first_id = 5_000_000_000_000_000_000
    amounts = {"data-files": 4, "records": 250_000, "files-size": 48_000_000}
    return {
        "snapshot-id": first_id + number,
        **({"parent-snapshot-id": first_id + number - 1} if number > 1 else {}),
        "sequence-number": number,
        "timestamp-ms": time.time_ns() // 1_000_000,
        "summary": {
            "operation": "append",
            **{f"added-{name}": str(amount) for name, amount in amounts.items()},
            "changed-partition-count": "1",
            **{f"total-{name}": str(amount * number) for name, amount in amounts.items()},
            **{f"total-{name}": "0" for name in ("delete-files", "position-deletes", "equality-deletes")},
        },
        "manifest-list": f"{location}/metadata/snap-{first_id + number}-1-{number:036}.avro",
        "schema-id": 0,
    }


def _load_table(side: Side, scratch: Path) -> tuple[int, Load]:
    tables = "/v1/namespaces/history/tables"
    table = f"{tables}/events"
    location = f"file:{side.warehouse}/history.db/events"
    fields = [{"id": n, "name": f"column_{n}", "type": "string", "required": False} for n in range(1, 21)]
    _post(side, "/v1/namespaces", {"namespace": ["history"]})
    _post(side, tables, {"name": "events", "location": location, "schema": {"type": "struct", "fields": fields}})

    snapshots = []
    for number in range(1, 101):
        snapshot = _append_snapshot(location, number)
        head = {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": snapshot.get("parent-snapshot-id")}
        updates = [
            {"action": "add-snapshot", "snapshot": snapshot},
            {
                "action": "set-snapshot-ref",
                "ref-name": "main",
                "type": "branch",
                "snapshot-id": snapshot["snapshot-id"],
            },
        ]
        _post(side, table, {"requirements": [head], "updates": updates})
        snapshots.append(snapshot)

    loaded, exchange = record_get(side.rest_port, table)
    assert loaded["metadata"]["snapshots"] == snapshots
    assert loaded["metadata"]["current-snapshot-id"] == snapshots[-1]["snapshot-id"]
    return side.rest_port, ["replay-http", write_script(scratch / "script", [exchange])]


WORKLOADS = (
    Workload("get-table", "`get_table_req`, 50 columns, 1,000 tables", 16, _get_table),
    Workload("rest-load", "REST load, 100 snapshots", 16, _load_table),
)
