"""Each release's own client takes a database through its life, in tests/java/hive/Workflow.java.

The tests marked `peers` hold the Java server to the same results, which shows that those are Hive's.
"""

import json

import pytest

from harness.hive_java import CLIENTS, run_workflow
from harness.peers import hive_metastore

JAN_9, JAN_10_AB, JAN_10, FEB_1, MAR_1 = NAMES = [
    "day=2024-01-09/region=eu",
    "day=2024-01-10/region=a%2Fb",
    "day=2024-01-10/region=eu",
    "day=2024-02-01/region=日本",
    "day=2024-03-01/region=us",
]
COLUMNS = ["id bigint", "note string 注記"]
KEYS = ["day date", "region string"]


def partition(name, table="orders", columns=COLUMNS, **parameters):
    values = [part.partition("=")[2].replace("%2F", "/") for part in name.split("/")]
    return (table, values, f"/sales.db/{table}/{name}", columns, parameters)


def bigint(low, high, nulls, distinct):
    return [("id", "bigint", low, high, nulls, distinct)]


EXPECTED = {
    "create the database again": "AlreadyExistsException",
    "database": ("sales", "продажи", "/sales.db", {"team": "東京"}),
    "databases": ["default", "sales"],
    "databases by pattern": ["sales"],
    "create a table again": "AlreadyExistsException",
    "get a missing table": "NoSuchObjectException",
    "table": ("orders", "MANAGED_TABLE", "ann", "/sales.db/orders", COLUMNS, KEYS),
    "exists": [True, False],
    "tables": ["items", "orders"],
    "tables by pattern": ["orders"],
    "tables by type": ["items", "orders"],
    "tables by name": [("items", "MANAGED_TABLE", "ann", "/sales.db/items", COLUMNS, [])],
    "schema": [*COLUMNS, *KEYS],
    "added": 2,
    "add a partition again": "AlreadyExistsException",
    "added if absent": [partition(FEB_1)],
    "appended": partition(MAR_1),
    "names": NAMES,
    "names by values": [JAN_9, JAN_10],
    "first two": [partition(JAN_9), partition(JAN_10_AB)],
    "by values": [partition(JAN_10_AB), partition(JAN_10)],
    "by names": [partition(JAN_10_AB)],
    "by filter": [partition(JAN_10_AB), partition(FEB_1), partition(MAR_1)],
    "count by filter": 3,
    "by name": partition(FEB_1),
    "with privileges": partition(JAN_9),
    "get a missing partition": "NoSuchObjectException",
    "a broken filter": "MetaException",
    "table statistics": bigint(1, 50, 2, 49),
    "deleted table statistics": [],
    "partition statistics": {JAN_9: bigint(1, 10, 2, 9), JAN_10: bigint(5, 90, 2, 85)},
    "aggregate": (2, bigint(1, 90, 4, 85)),
    "partitions that keep statistics": [JAN_10],
    "events": [("INSERT", "sales", "orders", ["file:/data/one###", "file:/data/two###"])],
    "altered partition": partition(
        "day=2024-03-02/region=us", "sold", [*COLUMNS, "price decimal(9,2)"], checked="yes", numFiles="1", totalSize="5"
    ),
    "moved file": "12345",
    "names after drops": [JAN_9, JAN_10, FEB_1],
    # A drop removes the parents that it empties, and a rename does not.
    "folders after drops": ["day=2024-01-09", "day=2024-01-10", "day=2024-02-01", "day=2024-03-01"],
    "the table's folder is left": False,
    "tables after a drop": ["items"],
    "drop a database with a table": "InvalidOperationException",
    "get a dropped database": "NoSuchObjectException",
}


def essentials(seen, warehouse):
    """Shortens each struct to the fields that the workflow decides."""

    def path(location):
        return location.removeprefix(f"file:{warehouse}")

    def short(value):
        match value:
            case {"struct": "Database"}:
                return (value["name"], value["description"], path(value["locationUri"]), value["parameters"])
            case {"struct": "Table", "sd": sd}:
                shape = (path(sd["location"]), short(sd["cols"]), short(value["partitionKeys"]))
                return (value["tableName"], value["tableType"], value["owner"], *shape)
            case {"struct": "Partition", "sd": sd, "parameters": parameters}:
                kept = {key: parameters[key] for key in ("checked", "numFiles", "totalSize") if key in parameters}
                return (value["tableName"], value["values"], path(sd["location"]), short(sd["cols"]), kept)
            case {"struct": "FieldSchema"}:
                return " ".join(filter(None, (value["name"], value["type"], value["comment"])))
            case {"struct": "ColumnStatisticsObj", "statsData": {"longStats": data}}:
                numbers = (data[key] for key in ("lowValue", "highValue", "numNulls", "numDVs"))
                return (value["colName"], value["colType"], *numbers)
            case {"struct": "AggrStats"}:
                return (value["partsFound"], short(value["colStats"]))
            case {"struct": "NotificationEvent"}:
                return (value["eventType"], value["dbName"], value["tableName"], json.loads(value["message"])["files"])
            case dict():
                return {key: short(item) for key, item in value.items()}
            case list():
                return [short(item) for item in value]
        return value

    return short(seen)


@pytest.mark.suites
@pytest.mark.parametrize("release", CLIENTS)
def test_the_workflow(new_skep, tmp_path, release):
    skep = new_skep()
    assert essentials(run_workflow(release, skep.thrift_port, "sales", tmp_path), skep.warehouse) == EXPECTED


@pytest.mark.peers
@pytest.mark.parametrize("release", ["3.1.3", "4.0.1"])  # Hive 4.0.1 lacks calls that the other two make
def test_the_workflow_on_java(postgres, tmp_path, release):
    settings = {
        "metastore.metadata.transformer.class": " ",
        "metastore.metastore.event.db.notification.api.auth": "false",  # 4.0.1 doubles the prefix
    }
    with hive_metastore(tmp_path / "java", postgres, settings) as hive:
        seen = essentials(run_workflow(release, hive.port, "sales", tmp_path), tmp_path / "java" / "warehouse")
    # The listener that writes events is not part of the metastore's jars.
    assert seen == {**EXPECTED, "events": []}
