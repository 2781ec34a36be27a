"""The same random calls get the same answers from Skep and from Hive's metastore, and leave the same files.

`SKEP_TEST_SEEDS=10-50` runs those seeds instead of the usual ones.
"""

import os
from contextlib import closing

import pytest

from differential.deliberate import DELIBERATE
from differential.pair import Pair, Parted, Side, Tally
from differential.run import report, run_seed
from harness.peers import hive_metastore
from harness.server import Skep
from harness.system import ROOT

FIRST, _, LAST = os.environ.get("SKEP_TEST_SEEDS", "1-3").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)

HIVE_SETTINGS = {
    # A space turns table translation off.
    "metastore.metadata.transformer.class": " ",
    # That cache answers with the aggregate of a similar set of partitions, however old.
    "metastore.aggregate.stats.cache.enabled": "false",
    # Otherwise a refusal by Hive's database is tried again for 20 seconds.
    "metastore.hmshandler.retry.attempts": 1,
    "metastore.hmshandler.retry.interval": "0ms",
}
# A short run is quicker without the optimising compiler. The locale lets Java name any directory.
HIVE_ENVIRONMENT = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", "LC_ALL": "C.UTF-8", "TZ": "UTC"}

# For each seed, on average, how many calls of a kind must succeed on both servers.
ENOUGH = {
    "catalog": 3,
    "database": 30,
    "dataconnector": 2,
    "function": 3,
    "create_table": 15,
    "alter_table": 8,
    "truncate_table": 1,
    "drop_table": 1,
    "get_fields|get_schema": 1,
    "add_partition|append_partition": 10,
    "alter_partition": 3,
    "rename_partition": 1,
    "exchange_partition": 0.3,
    "drop_partition": 3,
    "_by_filter": 15,
    "_ps": 8,
    "_by_names": 2,
    "spec": 8,
    "[mM]arkedForEvent": 0.5,
    "update_.*_statistics|set_aggr": 5,
    "get_.*_statistics": 10,
    "get_aggr": 2,
    "delete_.*_statistics": 1,
    "add_.*_(key|constraint)": 5,
    "get_.*_(keys|constraints)": 10,
    "role": 10,
    "privilege": 10,
}


@pytest.fixture(scope="module")
def hive_side(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hive")
    with pytest.MonkeyPatch.context() as environment:
        for name, value in HIVE_ENVIRONMENT.items():
            environment.setenv(name, value)
        with hive_metastore(folder, postgres, HIVE_SETTINGS) as hive, closing(Side(hive.port, folder)) as side:
            yield side


@pytest.mark.suites
def test_skep_and_hive_agree(hive_side, postgres, tmp_path):
    tally = Tally()
    for seed in SEEDS:
        folder, database = tmp_path / f"seed-{seed}", None if seed % 2 else postgres.create_database()
        skep = Skep(folder, database, {"warehouse": folder / "warehouse"})
        with skep, closing(Side(skep.thrift_port, folder)) as skep_side:
            run_seed(Pair(hive_side, skep_side, tally), seed)

    print(f"{tally.sent.total()} calls of {len(tally.sent)} methods; both refused {tally.refused.total()}")
    print(f"deliberate differences: {dict(tally.explained)}")
    if tally.unexplained:
        pytest.fail(report(tally.unexplained), pytrace=False)
    assert tally.refused.total() > tally.sent.total() * 0.05
    counts = {kind: tally.successes(kind) for kind in ENOUGH}
    print(f"both succeeded: {counts}")
    assert not {kind: count for kind, count in counts.items() if count < ENOUGH[kind] * len(SEEDS)}, counts


@pytest.mark.suites
def test_a_server_that_differs_is_caught(hive_side, tmp_path):
    settings = {"warehouse": tmp_path / "warehouse"}
    with Skep(tmp_path, settings=settings) as skep, closing(Side(skep.thrift_port, tmp_path)) as skep_side:
        pair = Pair(hive_side, skep_side, Tally())
        pair.begin("caught", lambda _: False)
        pair.call("create_database", {"name": "caught", "ownerName": "ann"})
        skep_side.call("alter_database", ["caught", {"name": "caught", "ownerName": "bob"}])
        pair.call("get_database", "caught")
        skep_side.call("drop_database", ["caught", True, True])
        pair.call("get_database", "caught")
        with pytest.raises(Parted):
            pair.call("drop_role", "public")
    assert [each.where for each in pair.tally.unexplained] == [".ownerName", "outcome", "files"]


def test_each_deliberate_difference_is_documented():
    page = (ROOT / "docs/compatibility.md").read_text()
    assert [each.name for each in DELIBERATE if f"`{each.name}`" not in page] == []
