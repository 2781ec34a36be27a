"""Iceberg's Java clients and the test suites that it publishes.

The tests marked `peers` hold the Java servers to the same expectations, which shows that those are Iceberg's.
"""

import json
import re
import time

import pyarrow as pa
import pytest

from harness.iceberg_java import java_command, run_junit
from harness.peers import hive_metastore, reference_rest_server
from harness.system import LOOPBACK, run

# Cases that a suite passes over by its own test of the catalog's abilities. None is excluded by us.
NESTED = "Hive has one level of namespaces"
EMPTY = "every table is in a database, so there is no namespace with an empty name"
NOT_FOR_HIVE = {
    "testDropNamespaceWithNestedNamespace": NESTED,
    "testListNestedNamespaces": NESTED,
    "createAndDropEmptyNamespace": EMPTY,
    "listNamespacesWithEmptyNamespace": EMPTY,
    "listTablesInEmptyNamespace": EMPTY,
    "listViewsInEmptyNamespace": EMPTY,
    "namespacePropertiesOnEmptyNamespace": EMPTY,
}
SLASH = "the Kit has no switch that turns on names with slashes"
NOT_IN_THE_KIT = {
    **NOT_FOR_HIVE,
    "testNamespaceWithSlash": SLASH,
    "testTableNameWithSlash": SLASH,
    "createTableInUniqueLocation": "the Kit disables it",
}
RETRY = "it is about a server that applies changes, and HiveCatalog applies them itself; the Kit runs it"
NOT_OVER_THRIFT = {
    **NOT_FOR_HIVE,
    "testConcurrentReplaceTransactionPartitionSpecConflict": RETRY,
    "testConcurrentReplaceTransactionSchemaConflict": RETRY,
    "testCreateOrReplaceTransactionConcurrentCreate": RETRY,
    "testUpdateTableSchemaServerSideRetry": RETRY,
    "testUpdateTableSortOrderServerSideRetry": RETRY,
    "testUpdateTableSpecServerSideRetry": RETRY,
}


def addresses(thrift_port, rest_port, warehouse):
    """The system properties that tests/java/Catalogs.java reads."""
    return {
        "skep.thrift": f"thrift://{LOOPBACK}:{thrift_port}",
        "skep.rest": f"http://{LOOPBACK}:{rest_port}",
        "skep.warehouse": f"file:{warehouse}",
    }


def addresses_of(skep):
    return addresses(skep.thrift_port, skep.rest_port, skep.warehouse)


def check_outcomes(outcomes, passed, not_applicable):
    assert not outcomes.failed, outcomes.failures()
    assert sorted(name.partition(".")[2] for name in outcomes.skipped) == sorted(not_applicable)
    assert len(outcomes.passed) == passed


def check_the_kit(server, folder):
    switches = {"rck.local": "false", "rck.requires-namespace-create": "true", "rck.supports-names-with-dot": "true"}
    suite = "org.apache.iceberg.rest.RESTCompatibilityKitSuite"
    check_outcomes(run_junit([suite], folder, {**switches, "uri": server["skep.rest"]}), 147, NOT_IN_THE_KIT)


def check_catalog_tests(server, folder, hive_client, commits):
    properties = {**server, "skep.locks": "true" if commits == "locking" else "false"}
    outcomes = run_junit(["TablesOverThrift", "ViewsOverThrift"], folder, properties, hive_client)
    check_outcomes(outcomes, 144, NOT_OVER_THRIFT)


def comparable_rows(steps, started):
    """Each step's row, with a label in place of each value that is new on every run."""
    labels, rows = {}, {}
    for step, recorded in steps.items():
        for fact, value in recorded["facts"].items():
            labels.setdefault(value, f"<{fact} of {step}>")
        any_fact = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        row = rows[step] = json.loads(re.sub(any_fact, lambda found: labels[found[0]], json.dumps(recorded["row"])))
        parameters = row["parameters"]
        for holder, key in ((row, "createTime"), (parameters, "transient_lastDdlTime")):
            if started - 1 <= int(holder[key]) <= time.time():
                holder[key] = "<now>"
        # HiveCatalog's lastAccessTime is noise: it cuts the milliseconds to 32 bits before it divides them.
        row.update({key: "<any>" for key in ("id", "lastAccessTime") if key in row})
        parameters.pop("created-at", None)  # the reference server adds this table property to a staged create
        if "current-snapshot-summary" in parameters:  # its keys have no order
            parameters["current-snapshot-summary"] = json.loads(parameters["current-snapshot-summary"])
    return rows


def differences(one, other, path=()):
    if isinstance(one, dict) and isinstance(other, dict):
        for key in sorted({*one, *other}):
            yield from differences(one.get(key), other.get(key), (*path, key))
    elif one != other:
        yield (*path, one, other)


def row_differences(properties, folder, hive_client):
    """Each is the step, the path to a value, the value after REST, and the value after HiveCatalog."""
    started = time.time()
    run(java_command("HiveRows", [folder / "rows.json"], properties, hive_client))
    recorded = json.loads((folder / "rows.json").read_text())
    by_rest, by_hive = (comparable_rows(recorded[catalog], started) for catalog in ("rest", "hive"))

    assert len(by_rest) == (21 if "skep.variants" in properties else 20)
    assert by_rest["append"]["parameters"]["previous_metadata_location"] == "<metadata of create>"
    return list(differences(by_rest, by_hive))


@pytest.mark.suites
class TestSkep:
    def test_the_rest_compatibility_kit(self, new_skep, tmp_path):
        check_the_kit(addresses_of(new_skep()), tmp_path)

    # Each client, database and way to commit is covered, though not each combination.
    @pytest.mark.parametrize(
        ("hive_client", "commits", "backend"),
        [("2.3.10", "locking", "sqlite"), ("3.1.3", "lock-free", "postgres"), ("4.0.1", "locking", "postgres")],
        indirect=["backend"],
    )
    def test_catalog_tests_through_hive_catalog(self, new_skep, tmp_path, hive_client, commits):
        check_catalog_tests(addresses_of(new_skep()), tmp_path, hive_client, commits)

    @pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
    def test_a_rest_commit_leaves_the_row_that_hive_catalog_does(self, new_skep, tmp_path):
        # A row's owner is its creator, and a REST caller who gives no name is `anonymous`.
        properties = {**addresses_of(new_skep()), "skep.variants": "true", "HADOOP_USER_NAME": "anonymous"}
        # HiveCatalog forgets the parameter that stands for gc.enabled. A stale `true` there lets a drop delete data.
        on_purpose = ("remove gc.enabled", "parameters", "external.table.purge", None, "false")
        assert row_differences(properties, tmp_path, "2.3.10") == [on_purpose]

    @pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
    def test_java_and_pyiceberg_tell_a_space_from_a_plus(self, skep, rest, hive):
        """In a path Java sends a space as `+` and PyIceberg as `%20`. Both send a plus as `%2B`."""
        names = ["a b", "a+b"]
        for namespace in names:
            rest.create_namespace(namespace)
        for namespace in names:
            schema = pa.schema([("id", pa.int64())])
            created = [rest.create_table((namespace, name), schema).metadata.table_uuid for name in names]
            assert len(set(created)) == 2
            for catalog in (rest, hive):
                assert [catalog.load_table((namespace, name)).metadata.table_uuid for name in names] == created
            by_java = run(java_command("LoadTables", [namespace, *names], addresses_of(skep)))
            assert by_java.split() == [str(uuid) for uuid in created]


@pytest.mark.peers
class TestJava:
    """Hive 4 no longer answers the 2.3 client, which is therefore not run here."""

    @pytest.fixture
    def servers(self, postgres, tmp_path):
        folder = tmp_path / "java"
        # Otherwise Hive refuses to drop or move an Iceberg column.
        settings = {"metastore.disallow.incompatible.col.type.changes": "false"}
        with hive_metastore(folder, postgres, settings) as hive, reference_rest_server(folder, hive) as rest:
            yield addresses(hive.port, rest.port, folder / "warehouse")

    def test_the_rest_compatibility_kit(self, servers, tmp_path):
        check_the_kit(servers, tmp_path)

    @pytest.mark.parametrize(("hive_client", "commits"), [("3.1.3", "lock-free"), ("4.0.1", "locking")])
    def test_catalog_tests_through_hive_catalog(self, servers, tmp_path, hive_client, commits):
        check_catalog_tests(servers, tmp_path, hive_client, commits)

    def test_a_rest_commit_leaves_the_row_that_hive_catalog_does(self, servers, tmp_path):
        # Without variants, whose column type Hive 4.0.1 refuses.
        assert row_differences(servers, tmp_path, "3.1.3") == []
