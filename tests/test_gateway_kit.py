"""Iceberg's REST Compatibility Kit through `skep gateway`."""

import pytest

from harness.gateway import JAVA_RELEASES, Gateway, kinds, metastore_of
from test_iceberg_suites import check_the_kit


@pytest.mark.parametrize("kind", [pytest.param("skep", marks=pytest.mark.suites), *kinds(*JAVA_RELEASES)])
def test_the_rest_compatibility_kit(kind, request, tmp_path):
    # Hive 2.3 cannot be told so for one connection, as the later ones are.
    settings = {"metastore.disallow.incompatible.col.type.changes": "false"} if kind == "2.3.10" else {}
    with (
        metastore_of(kind, tmp_path / "metastore", request, settings) as metastore,
        Gateway(tmp_path / "gateway", [metastore.port]) as gateway,
    ):
        check_the_kit({"skep.rest": gateway.rest_uri}, tmp_path)
