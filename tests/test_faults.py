"""The promises hold on three replicas under seeded faults, and the checker notices a server that breaks them."""

import os

import pytest

from faults import injectors
from faults.checker import Rule
from faults.clients import Worker
from faults.cluster import Door, start_cluster
from faults.mutant import build_mutant
from faults.run import FAULTS, Plan, run
from harness.minio import Minio
from harness.mysql import MariaDb
from harness.postgres import Postgres

SEED = int(os.environ.get("SKEP_TEST_FAULT_SEED", "1"))

COMMITTERS = {
    "REST append": Worker.rest_append,
    "keyed append": Worker.keyed_append,
    "keyed edit": Worker.keyed_edit,
    "transaction": Worker.transaction,
    "locking alter": Worker.locking_alter,
    "lock-free alter": Worker.lock_free_alter,
    "partitions": Worker.add_partitions,
}
READERS = [Worker.rest_read, Worker.thrift_read, Worker.partition_read, Worker.follow_events]
# In front of Hive there are no keys and no transactions.
THROUGH_GATEWAYS = {Door.GATEWAY: ["keyed edit", "transaction"], Door.HIVE_GATEWAY: ["REST append"]}
EVERYONE = [
    *((Door.REPLICAS, step) for step in [*COMMITTERS.values(), *READERS, Worker.take_lock, Worker.take_lock]),
    *((door, COMMITTERS[kind]) for door, kinds in THROUGH_GATEWAYS.items() for kind in kinds),
    *((door, Worker.rest_read) for door in THROUGH_GATEWAYS),
]
LANES = [injectors.PROCESSES, injectors.CLIENT_LINKS, injectors.DATABASE_LINKS, injectors.GATEWAYS, injectors.STORAGE]


def goals(faults):
    """Progress in step with the number of faults, so that no run passes by doing nothing."""
    reads = ["REST load", "REST 304", "Thrift table", "Thrift tables", "partitions"]
    reads += [f"REST 304, through the {door}" for door in THROUGH_GATEWAYS]
    commits = [
        *COMMITTERS,
        *(f"{kind}, through the {door}" for door, kinds in THROUGH_GATEWAYS.items() for kind in kinds),
    ]
    return {
        FAULTS: faults,
        **{f"fault: {name}": max(1, faults // 100) for lane in LANES for name in lane},
        **{f"acknowledged: {kind}": faults // 20 for kind in commits},
        **{f"read: {kind}": faults // 10 for kind in reads},
        **dict.fromkeys(("conflict", "unknown", "resends", "locks held"), faults // 4),
        "events followed": faults,
    }


@pytest.mark.parametrize(
    ("database", "faults"),
    [
        pytest.param(Postgres, 40, id="short"),
        pytest.param(Postgres, 1000, id="long", marks=pytest.mark.faults),
        pytest.param(MariaDb, 300, id="mariadb", marks=pytest.mark.faults),
    ],
)
def test_the_promises_hold_under_faults(tmp_path, database, faults):
    with Minio() as minio, start_cluster(tmp_path, database(), minio) as cluster:
        report = run(cluster, Plan(SEED, EVERYONE, LANES, goals(faults), deadline=300 + 2 * faults))
    print(f"Seed {SEED}: {report}")
    assert not report.violations
    assert not report.unmet
    assert report.counts["unknown, and applied"] and report.counts["unknown, and not applied"]


def broken_rules(folder, kinds, **server):
    """Writers of these kinds race on one table, and there are no faults."""
    with start_cluster(folder, Postgres(), **server) as cluster:
        clients = [(Door.REPLICAS, step) for step in [*(COMMITTERS[kind] for kind in kinds), *READERS]]
        report = run(cluster, Plan(SEED, clients, [], {f"acknowledged: {kind}": 12 for kind in kinds}, tables=1))
    print(report)
    assert not report.unmet
    return {violation.rule for violation in report.violations}


def test_the_checker_catches_a_server_without_the_pointer_fence(tmp_path):
    kinds = ["locking alter", *["lock-free alter"] * 4]
    assert Rule.LOST in broken_rules(tmp_path, kinds, settings={"iceberg.pointer_fence": False})


@pytest.mark.faults
def test_the_checker_catches_a_build_without_the_swap_check(tmp_path):
    kinds = ["REST append", "keyed append", "keyed edit", "lock-free alter"] * 2
    assert broken_rules(tmp_path / "real", kinds) == set()
    assert broken_rules(tmp_path / "mutant", kinds, binary=build_mutant()) >= {Rule.LOST, Rule.EVENT_MISMATCH}
