"""The Java servers that Skep is compared with, run from their published jars on loopback ports."""

import subprocess
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from xml.sax.saxutils import escape

import psycopg

from harness.iceberg_java import HADOOP, HIVE_CLIENTS, java_command
from harness.java import classpath_of, jars, java, maven
from harness.postgres import Postgres
from harness.system import CACHE, LOOPBACK, accepts, free_port, wait_until_ready

HIVE = "4.0.1"
_HIVE_SERVER = "hive-standalone-metastore-server"
_STEPS_TO_2_3 = [f"upgrade-{old}-to-{new}" for old, new in pairwise(["1.2.0", "2.0.0", "2.1.0", "2.2.0", "2.3.0"])]
# For each release, the archive that has its schema, and the scripts.
_SCHEMAS = {
    "2.3.10": ("hive-standalone-metastore", "3.1.3", ["hive-schema-1.2.0", *_STEPS_TO_2_3]),
    "3.1.3": ("hive-standalone-metastore", "3.1.3", ["hive-schema-3.1.0"]),
    HIVE: (_HIVE_SERVER, HIVE, ["hive-schema-4.0.0"]),
}
_HEAP = "-Xmx2g"
_LOG_WARNINGS = """
appender.out.type = Console
appender.out.name = out
rootLogger.level = warn
rootLogger.appenderRef.out.ref = out
"""


@dataclass(frozen=True)
class Peer:
    port: int
    pid: int


@contextmanager
def _serving(command: Sequence[str | Path], port: int, log: Path) -> Iterator[Peer]:
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent)
    try:
        wait_until_ready(process, log, lambda: accepts(port))
        yield Peer(port, process.pid)
    finally:
        process.kill()
        process.wait()


def metastore_jars() -> list[Path]:
    return jars(
        f"org.apache.hive:{_HIVE_SERVER}:{HIVE}",
        *HADOOP,
        "org.apache.hadoop:hadoop-hdfs-client:3.3.6",
        "!org.apache.hadoop:hadoop-hdfs:3.3.6",
        "org.postgresql:postgresql:42.7.7",
        without=["org.apache.hadoop:hadoop-client-api", "org.slf4j:slf4j-reload4j", "org.slf4j:slf4j-log4j12"],
    )


def _older_metastore_jars(release: str) -> list[Path]:
    if release == "3.1.3":
        server = [f"org.apache.hive:hive-standalone-metastore:{release}"]
    else:
        # Hive's jars are named one by one, because their dependencies are HBase and most of Hadoop.
        server = [
            *(f"!{each}" for each in HIVE_CLIENTS[release]),
            # Its stand-in for the expression evaluator, which is otherwise in the query engine.
            f"!org.apache.hive:hive-metastore:{release}:tests",
            "!org.apache.thrift:libfb303:0.9.3",
            "org.datanucleus:datanucleus-api-jdo:4.2.4",
            "org.datanucleus:datanucleus-core:4.1.17",
            "org.datanucleus:datanucleus-rdbms:4.1.19",
            "org.datanucleus:javax.jdo:3.2.0-m3",
            "com.jolbox:bonecp:0.8.0.RELEASE",
            "com.zaxxer:HikariCP:2.5.1",
            "commons-dbcp:commons-dbcp:1.4",
            "commons-lang:commons-lang:2.6",
            "io.dropwizard.metrics:metrics-core:3.1.0",
            "javolution:javolution:5.5.1",
            "joda-time:joda-time:2.8.1",
            "org.antlr:antlr-runtime:3.5.2",
            "org.apache.logging.log4j:log4j-core:2.17.2",
        ]
    return jars(*server, *HADOOP, "org.postgresql:postgresql:42.7.7", without=["org.slf4j:slf4j-log4j12"])


def _hive_schema(release: str) -> bytes:
    """Hive publishes its SQL only in the binary archives."""
    name, version, scripts = _SCHEMAS[release]
    archive = CACHE / f"{name}-{version}-bin.tar.gz"
    if not archive.exists():
        artifact = f"org.apache.hive:{name}:{version}:tar.gz:bin"
        maven("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={CACHE}", cwd=CACHE)
    found = {}
    with tarfile.open(archive) as files:
        for member in files:
            if member.name.endswith(".postgres.sql") and (script := files.extractfile(member)):
                found[Path(member.name).name.removesuffix(".postgres.sql")] = script.read()
    return b"\n".join(found[script] for script in scripts)


@contextmanager
def hive_metastore(
    folder: Path, postgres: Postgres, settings: Mapping[str, object] | None = None, release: str = HIVE
) -> Iterator[Peer]:
    """Hive's metastore on a new database, with its warehouse in `folder`/warehouse.

    Before Hive 4 it listens on every interface.
    """
    database = postgres.create_database()
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute(_hive_schema(release))

    (folder / "warehouse").mkdir(parents=True)
    site = {
        "javax.jdo.option.ConnectionURL": database.replace("postgres://postgres@", "jdbc:postgresql://"),
        "javax.jdo.option.ConnectionUserName": "postgres",
        "javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
        "datanucleus.connectionPool.maxPoolSize": 20,
        "metastore.thrift.bind.host": LOOPBACK,
        "metastore.warehouse.dir": f"file:{folder}/warehouse",
        # The defaults of these three name classes from outside the metastore's jars.
        "metastore.async.log.enabled": "false",
        "metastore.expression.proxy": "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
        "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events.EventCleanerTask",
        **(settings or {}),
    }
    if release == "2.3.10":
        site = {f"hive.{key}" if key.startswith("metastore.") else key: value for key, value in site.items()}
        site["hive.metastore.expression.proxy"] = "org.apache.hadoop.hive.metastore.MockPartitionExpressionForMetastore"
        site["hive.async.log.enabled"] = "false"
    entries = (f"<property><name>{k}</name><value>{escape(str(v))}</value></property>" for k, v in site.items())
    site_file = folder / ("hive-site.xml" if release == "2.3.10" else "metastore-site.xml")
    site_file.write_text(f"<configuration>{''.join(entries)}</configuration>")
    for name in ("log4j2.properties", "metastore-log4j2.properties"):
        (folder / name).write_text(_LOG_WARNINGS)

    port = free_port()
    opens = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "net")]
    command: list[str | Path] = [java(), _HEAP, *opens, f"-Duser.home={folder}"]
    libraries = metastore_jars() if release == HIVE else _older_metastore_jars(release)
    command += ["-cp", classpath_of([folder, *libraries]), "org.apache.hadoop.hive.metastore.HiveMetaStore"]
    with _serving([*command, "-p", str(port)], port, folder / "metastore.log") as peer:
        yield peer


@contextmanager
def reference_rest_server(folder: Path, metastore: Peer) -> Iterator[Peer]:
    """Iceberg's reference REST server over a metastore that `hive_metastore` started in the same folder."""
    port = free_port()
    arguments = [str(port), f"thrift://{LOOPBACK}:{metastore.port}", f"file:{folder}/warehouse"]
    # Hive 4 no longer answers the 2.3 client's get_table.
    command = java_command("ReferenceRestServer", arguments, hive_client="3.1.3", options=[_HEAP])
    with _serving(command, port, folder / "rest.log") as peer:
        yield peer
