"""A local Spark, in a JVM of its own."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from pyspark import SparkContext
from pyspark.sql import SparkSession

from harness.java import java
from harness.server import Skep
from harness.system import LOOPBACK

ICEBERG_RUNTIME = "!org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0"
ICEBERG_EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"


def iceberg_catalogs(skep: Skep) -> dict[str, str]:
    """Settings for the catalogs `rest` and `hive`, which are the server's two ports."""
    settings = {}
    for kind, uri in (("rest", skep.rest_uri), ("hive", skep.thrift_uri)):
        catalog = f"spark.sql.catalog.{kind}"
        settings[catalog] = "org.apache.iceberg.spark.SparkCatalog"
        # With its cache, Spark serves a table for 30 seconds without asking again.
        settings |= {f"{catalog}.type": kind, f"{catalog}.uri": uri, f"{catalog}.cache-enabled": "false"}
    return settings


def _end_jvm() -> None:
    """PySpark keeps its JVM after a stop, and the next session would get this one's class path and settings."""
    gateway: Any = SparkContext._gateway
    SparkContext._gateway = SparkContext._jvm = None
    gateway.shutdown()
    gateway.proc.kill()
    gateway.proc.wait()


@contextmanager
def local_spark(folder: Path, settings: Mapping[str, str]) -> Iterator[SparkSession]:
    """Starting takes most of a short test's time, so share one among a module's tests."""
    defaults = {
        "spark.driver.extraJavaOptions": f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={folder}",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder / "unused"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    environment = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "JAVA_HOME": str(java().parents[1]),
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": LOOPBACK,
    }
    with mock.patch.dict(os.environ, environment):
        session = SparkSession.builder.master("local[2]").config(map={**defaults, **settings}).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
        _end_jvm()
