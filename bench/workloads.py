"""What is compared, and the targets."""

from collections.abc import Callable
from dataclasses import dataclass

import hive_workloads as hive
import rest_workloads as rest
from measuring import Load
from sides import Side


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    target: int
    """Skep's calls a second on PostgreSQL, as a multiple of Java's."""
    prepare: Callable[[Side], Load]
    reads: bool = False
    over_rest: bool = False


WORKLOADS = (
    Workload("get-table", "`get_table_req`, 50 columns, 1,000 tables", 100, hive.get_table, reads=True),
    Workload("reconnect", "The same, a connection for each call", 30, hive.get_table_reconnecting, reads=True),
    Workload("by-names", "`get_partitions_by_names`, 1,000 of 100,000", 15, hive.partitions_by_names, reads=True),
    Workload("by-filter", "`get_partitions_by_filter`, 100 of 100,000", 25, hive.partitions_by_filter, reads=True),
    Workload("add-partitions", "`add_partitions`, 1,000 a call", 15, hive.add_partitions),
    Workload("drop-table", "`drop_table`, 10,000 partitions", 15, hive.drop_table),
    Workload("thrift-commit", "Lock, get, alter, unlock, 16 tables", 20, hive.commit),
    Workload("rest-load", "REST load, 100 snapshots", 80, rest.load_table, reads=True, over_rest=True),
    Workload("rest-append", "REST append commit, 16 tables", 20, rest.append, over_rest=True),
    Workload("rest-properties", "REST property commits, one table", 10, rest.set_properties, over_rest=True),
)
