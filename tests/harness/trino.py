"""A one-node Trino whose catalog `hive` is a metastore on loopback."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from harness.java import java, maven
from harness.system import CACHE, LOOPBACK, exclusively, free_port, read_log, run, wait_until_ready

TRINO = "476"
_STATEMENT_SECONDS = 300


class TrinoError(Exception):
    """Its text starts with Trino's name for the error, such as TABLE_NOT_FOUND."""


@dataclass(frozen=True)
class Trino:
    uri: str

    def sql(self, statement: str, session: str = "") -> list[tuple[Any, ...]]:
        """Runs a statement and returns its rows. `session` sets properties, as in `name=value`."""
        headers = {"X-Trino-User": "ann", "X-Trino-Catalog": "hive", "X-Trino-Session": session}
        reply = requests.post(f"{self.uri}/v1/statement", statement.encode(), headers=headers, timeout=60)
        rows: list[tuple[Any, ...]] = []
        deadline = time.monotonic() + _STATEMENT_SECONDS
        while time.monotonic() < deadline:
            reply.raise_for_status()
            page = reply.json()
            if error := page.get("error"):
                raise TrinoError(f"{error['errorName']}: {'; caused by '.join(_causes(error['failureInfo']))}")
            rows += map(tuple, page.get("data", []))
            if "nextUri" not in page:
                return rows
            reply = requests.get(page["nextUri"], headers=headers, timeout=60)
        raise TimeoutError(statement)


def _causes(failure: Mapping[str, Any] | None) -> Iterator[str]:
    while failure:
        yield failure.get("message", failure["type"])
        failure = failure.get("cause")


def _installation() -> Path:
    """The server's libraries and the Hive plugin. The other plugins would only slow the start."""
    home = CACHE / f"trino-server-{TRINO}"
    with exclusively("trino"):
        if not home.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as name:
                work = Path(name)
                artifact = f"io.trino:trino-server:{TRINO}:tar.gz"
                maven("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={work}", cwd=work)
                # Plugins share jars through hard links, so one cannot be unpacked alone.
                run(["tar", "-xzf", f"{home.name}.tar.gz"], cwd=work)
                (work / "kept" / "plugin").mkdir(parents=True)
                for part in ("lib", "plugin/hive"):
                    (work / home.name / part).rename(work / "kept" / part)
                (work / "kept").rename(home)
    return home


def _write_properties(file: Path, properties: Mapping[str, object]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


@contextmanager
def trino_server(folder: Path, metastore_uri: str) -> Iterator[Trino]:
    home, port = _installation(), free_port()
    uri = f"http://{LOOPBACK}:{port}"
    node = {
        "node.environment": "test",
        "node.bind-ip": LOOPBACK,
        "node.internal-address": LOOPBACK,
        "http-server.http.port": port,
        "discovery.uri": uri,
        "plugin.dir": home / "plugin",
        "catalog.config-dir": folder / "catalog",
    }
    _write_properties(folder / "config.properties", node)
    # The connector has no file system by default, and Hadoop's is the one that takes `file:` locations.
    catalog = {"connector.name": "hive", "hive.metastore.uri": metastore_uri, "fs.hadoop.enabled": "true"}
    _write_properties(folder / "catalog" / "hive.properties", catalog)

    command: list[str | Path] = [java(at_least=25), "-Xmx2g", "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC"]
    command += ["-Djdk.attach.allowAttachSelf=true", f"-Djava.io.tmpdir={folder}", "-Dconfig=config.properties"]
    command += ["-cp", home / "lib" / "*", "io.trino.server.TrinoServer"]
    environment = {**os.environ, "AWS_EC2_METADATA_DISABLED": "true"}
    log = folder / "trino.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, env=environment)
    try:
        wait_until_ready(process, log, lambda: "SERVER STARTED" in read_log(log), timeout=300)
        yield Trino(uri)
    finally:
        process.kill()
        process.wait()
