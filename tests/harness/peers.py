"""The Java servers that Skep is compared with, run from their published jars on loopback ports."""

import subprocess
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import psycopg

from harness.iceberg_java import HADOOP, java_command
from harness.java import classpath_of, jars, java, maven
from harness.postgres import Postgres
from harness.system import CACHE, LOOPBACK, accepts, free_port, wait_until_ready

HIVE = "4.0.1"
_HIVE_SERVER = "hive-standalone-metastore-server"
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


def _hive_schema() -> bytes:
    """Hive publishes its SQL only in the binary archive."""
    archive = CACHE / f"{_HIVE_SERVER}-{HIVE}-bin.tar.gz"
    if not archive.exists():
        artifact = f"org.apache.hive:{_HIVE_SERVER}:{HIVE}:tar.gz:bin"
        maven("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={CACHE}", cwd=CACHE)
    with tarfile.open(archive) as files:
        for member in files:
            if member.name.endswith("/hive-schema-4.0.0.postgres.sql") and (script := files.extractfile(member)):
                return script.read()
    raise RuntimeError(f"{archive} has no schema for PostgreSQL")


@contextmanager
def hive_metastore(folder: Path, postgres: Postgres, settings: Mapping[str, object] | None = None) -> Iterator[Peer]:
    """Hive's metastore on a new database, with its warehouse in `folder`/warehouse."""
    database = postgres.create_database()
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute(_hive_schema())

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
    entries = (f"<property><name>{k}</name><value>{escape(str(v))}</value></property>" for k, v in site.items())
    (folder / "metastore-site.xml").write_text(f"<configuration>{''.join(entries)}</configuration>")
    for name in ("log4j2.properties", "metastore-log4j2.properties"):
        (folder / name).write_text(_LOG_WARNINGS)

    port = free_port()
    opens = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "net")]
    command: list[str | Path] = [java(), _HEAP, *opens, f"-Duser.home={folder}"]
    command += ["-cp", classpath_of([folder, *metastore_jars()]), "org.apache.hadoop.hive.metastore.HiveMetaStore"]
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
