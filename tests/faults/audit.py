"""Reads what a run has left."""

import json

from faults.catalog import COMMIT, DATABASE, HIVE_TABLE, event_of, partition_name, pointers
from faults.cluster import Cluster
from faults.history import Event, Remains, Version
from faults.warehouse import Warehouse
from harness.thrift import Client


def _lineage(warehouse: Warehouse, existing: set[str], location: str) -> list[Version]:
    """Follows each metadata file to the one that it replaced."""
    versions = []
    while location in existing:
        metadata = json.loads(warehouse.read(location))
        commit = metadata["properties"].get(COMMIT)
        versions.append(Version(location, int(commit) if commit else None))
        if not metadata.get("metadata-log"):
            return versions[::-1]
        location = metadata["metadata-log"][-1]["metadata-file"]
    return [Version(location, None), *reversed(versions)]


def audit(cluster: Cluster, tables: list[str]) -> Remains:
    """Stops every server, so that no call is still under way, and asks a replica that has nothing cached."""
    for node in [*cluster.gateways, *cluster.replicas]:
        node.server.stop()
    events: list[Event] = []
    with Client(cluster.replicas[0].server.start().thrift_port) as client:
        current = pointers(client.get_table_objects_by_name(DATABASE, tables))
        partitions = client.get_partitions(DATABASE, HIVE_TABLE, -1)
        while page := client.get_next_notification({"lastEvent": events[-1].id if events else 0}).events:
            events += map(event_of, page)
    existing = cluster.warehouse.locations()
    lineages = {name: _lineage(cluster.warehouse, existing, location) for name, location in current.items()}
    for row in partitions:
        lineages[partition_name(row["values"])] = [Version(row.sd.location, int(row["values"][0]))]
    return Remains(lineages, events, existing)
