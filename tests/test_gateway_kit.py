"""Iceberg's REST Compatibility Kit through `skep gateway`."""

import pytest

from harness.gateway import JAVA_RELEASES, Gateway, kinds, metastore_of
from harness.iceberg_java import run_junit
from test_iceberg_suites import NOT_IN_THE_KIT, check_outcomes, check_the_kit

NO_DOTS = dict.fromkeys(["testNamespaceWithDot", "testTableNameWithDot"], "Hive allows dots in names only from 4.0")


@pytest.mark.parametrize("kind", [pytest.param("skep", marks=pytest.mark.suites), *kinds(*JAVA_RELEASES)])
def test_the_rest_compatibility_kit(kind, request, tmp_path):
    # Hive 2.3 cannot be told so for one connection, as the later ones are.
    settings = {"metastore.disallow.incompatible.col.type.changes": "false"} if kind == "2.3.10" else {}
    with (
        metastore_of(kind, tmp_path / "metastore", request, settings) as metastore,
        Gateway(tmp_path / "gateway", [metastore.port]) as gateway,
    ):
        if kind in ("skep", "4.0.1"):
            check_the_kit({"skep.rest": gateway.rest_uri}, tmp_path)
        else:
            switches = {"rck.local": "false", "rck.requires-namespace-create": "true", "uri": gateway.rest_uri}
            outcomes = run_junit(["org.apache.iceberg.rest.RESTCompatibilityKitSuite"], tmp_path, switches)
            check_outcomes(outcomes, 145, NOT_IN_THE_KIT | NO_DOTS)
