"""The client tests that Hive 4.0.1 publishes, unchanged, with a new server for each class.

The tests marked `peers` run them against the Java server, which shows which cases an outside server can pass.
"""

import tomllib
from pathlib import Path

import pytest

from harness.hive_java import hive_suite, published_classes
from harness.peers import hive_metastore

LISTS = tomllib.loads(Path(__file__).with_name("hive_suite.toml").read_text())
CLASSES = LISTS["classes"]

# Where a class configures Hive's own test server, each server here is given the same.
UNTRANSLATED = "TestTablesCreateDropAlterTruncate"
WITH_SKETCHES = "TestPartitionStat"


@pytest.fixture(scope="module")
def run_class(tmp_path_factory):
    with hive_suite(tmp_path_factory.mktemp("junit")) as run:
        yield run


def check(name, outcomes, expected_to_fail):
    cases = {f"{name}.{case}": outcome for case, outcome in outcomes.items()}
    failed = {case: trace for case, trace in cases.items() if trace not in ("passed", "skipped")}

    def in_this_class(listed):
        return {case for case in listed if case.startswith(f"{name}.")}

    unexpected = [f"{case}: {trace[:1500]}" for case, trace in failed.items() if case not in expected_to_fail]
    assert not unexpected, "\n\n".join(unexpected)
    assert set(failed) == in_this_class(expected_to_fail), "a case that is listed as failing no longer fails"
    assert {case for case, outcome in cases.items() if outcome == "skipped"} == in_this_class(LISTS["skipped"])
    assert len(cases) == CLASSES[name]


@pytest.mark.suites
def test_every_published_class_is_listed_and_few_cases_are_excluded():
    assert sorted([*CLASSES, *LISTS["not_run"]]) == sorted(published_classes())
    listed = [case for kind in ("skipped", "fail_on_skep", "fail_on_both", "fail_on_java") for case in LISTS[kind]]
    assert all(case.partition(".")[0] in CLASSES for case in listed)
    ran = sum(CLASSES.values()) - len(LISTS["skipped"])
    assert ran == 842
    assert len(LISTS["fail_on_skep"]) < 0.01 * (ran - len(LISTS["fail_on_both"]) - len(LISTS["fail_on_java"]))


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize(
    "backend",
    [pytest.param("sqlite", marks=pytest.mark.suites), pytest.param("postgres", marks=pytest.mark.long)],
    indirect=True,
)
def test_skep(run_class, new_skep, tmp_path, name):
    settings = {
        "warehouse": f"file:{tmp_path}/warehouse",
        "hive.external_warehouse": f"file:{tmp_path}/external",
        "hive.trash": tmp_path / ".Trash",
        "hive.max_partitions_per_request": 100,
        "hive.translate_managed_tables": name != UNTRANSLATED,
        "hive.return_sketches": name == WITH_SKETCHES,
    }
    outcomes = run_class(name, new_skep(settings).thrift_port, tmp_path)
    check(name, outcomes, {*LISTS["fail_on_skep"], *LISTS["fail_on_both"]})


@pytest.mark.peers
@pytest.mark.parametrize("name", CLASSES)
def test_java(run_class, postgres, tmp_path, name):
    settings = {
        "metastore.warehouse.external.dir": f"file:{tmp_path}/external",
        "fs.trash.interval": 30,
        "metastore.limit.partition.request": 100,
        "metastore.batch.retrieve.max": 2,
        "metastore.batch.retrieve.table.partition.max": 2,
    }
    if name == UNTRANSLATED:
        settings["metastore.metadata.transformer.class"] = " "
        settings |= {"hive.in.test": "true", "metastore.authorization.storage.checks": "true"}
    if name == WITH_SKETCHES:
        settings |= dict.fromkeys(
            ("hive.in.test", "metastore.stats.fetch.bitvector", "metastore.stats.fetch.kll"), "true"
        )
    with hive_metastore(tmp_path, postgres, settings) as hive:
        outcomes = run_class(name, hive.port, tmp_path)
    check(name, outcomes, {*LISTS["fail_on_java"], *LISTS["fail_on_both"]})
