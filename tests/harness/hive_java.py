"""Hive's own jars, and running the programs in tests/java/hive on them.

`python -m harness.hive_java` compiles all of those, as a lint.
"""

import json
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from harness.iceberg_java import HADOOP, HIVE_CLIENTS
from harness.java import SOURCES, classpath_of, compile_java, jars, java
from harness.peers import HIVE, metastore_jars
from harness.system import LOOPBACK, read_log, run

# Each client, with the oldest JDK that loads it.
CLIENTS = {"2.3.10": 17, "3.1.3": 17, HIVE: 17, "4.2.0": 21}

_BESIDE_HIVE_4_2 = (
    "!org.apache.hive:hive-storage-api:4.2.0",
    "!org.apache.thrift:libthrift:0.16.0",
    "!org.apache.thrift:libfb303:0.9.3",
)
_SOURCES = SOURCES / "hive"
_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "--add-opens=java.base/java.net=ALL-UNNAMED")
_SECONDS_FOR_A_CLASS = 600


def _client_jars(release: str) -> list[Path]:
    if release == HIVE:
        return metastore_jars()
    if release == "4.2.0":
        parts = (f"!org.apache.hive:hive-standalone-metastore-{part}:{release}" for part in ("client", "common"))
        # Older Hadoop does not start on JDK 24 and later.
        return jars(*parts, *_BESIDE_HIVE_4_2, "org.apache.hadoop:hadoop-common:3.4.3")
    hive = (f"!{each}" for each in HIVE_CLIENTS[release])
    return [*jars(*hive, "!org.apache.thrift:libfb303:0.9.3", "!commons-lang:commons-lang:2.6"), *jars(*HADOOP)]


def _command(main: str, classpath: list[Path], folder: Path, jdk: int = 17) -> list[str | Path]:
    """Whatever the program makes under its home or a temporary folder lands in `folder`."""
    logging = folder / "log4j2.properties"
    logging.write_text("rootLogger.level = off\n")
    properties = dict.fromkeys(("user.home", "java.io.tmpdir", "test.tmp.dir"), folder)
    options = [f"-D{key}={value}" for key, value in {**properties, "log4j.configurationFile": logging}.items()]
    return [java(jdk), *_OPTIONS, *options, "-cp", classpath_of(classpath), main]


def _workflow_classpath(release: str) -> list[Path]:
    spelling = "before4" if release < "4" else "since4"
    sources = [_SOURCES / name for name in ("Workflow.java", "Json.java", f"{spelling}/Release.java")]
    return [compile_java(sources, _client_jars(release), CLIENTS[release]), *_client_jars(release)]


def run_workflow(release: str, port: int, database: str, folder: Path) -> Any:
    """What each step of Workflow.java saw through that release's client."""
    command = _command("Workflow", _workflow_classpath(release), folder, CLIENTS[release])
    run([*command, f"thrift://{LOOPBACK}:{port}", database, folder / "seen.json"], cwd=folder)
    return json.loads((folder / "seen.json").read_bytes())


def _reader_classes() -> Path:
    return compile_java([_SOURCES / "ReadMessages.java", _SOURCES / "Json.java"], metastore_jars())


def read_messages(release: str, messages: Sequence[Mapping[str, str]], folder: Path) -> Any:
    """The getters of each message, as ReadMessages.java reads it with that release's classes."""
    (folder / "messages.json").write_text(json.dumps(messages))
    command = _command("ReadMessages", [_reader_classes(), *_client_jars(release)], folder)
    run([*command, folder / "messages.json", folder / "read.json"], cwd=folder)
    return json.loads((folder / "read.json").read_bytes())


def _suite_jars() -> list[Path]:
    return jars(
        *(f"!org.apache.hive:hive-standalone-metastore-{part}:{HIVE}:tests" for part in ("server", "common")),
        "junit:junit:4.13.2",
        "org.mockito:mockito-core:4.11.0",
    )


def _suite_classpath() -> list[Path]:
    libraries = [*_suite_jars(), *metastore_jars()]
    sources = [_SOURCES / "HiveSuite.java", _SOURCES / "MetaStoreFactoryForTests.java"]
    return [compile_java(sources, libraries), *libraries]


def published_classes() -> set[str]:
    """The classes of client tests in Hive's tests jar."""
    with ZipFile(_suite_jars()[0]) as jar:
        files = [Path(name) for name in jar.namelist() if "$" not in name]
    return {file.stem for file in files if file.match("metastore/client/Test*.class")}


@contextmanager
def hive_suite(folder: Path) -> Iterator[Callable[[str, int, Path], dict[str, str]]]:
    """Gives a function that runs one class, given its name, the server's port and a scratch home.

    The server must keep `warehouse`, `external` and `.Trash` in that home. The tests empty all three.
    The function maps each case to `passed`, `skipped` or a stack trace.
    """
    command = _command("HiveSuite", _suite_classpath(), folder)
    log = folder / "junit.log"
    with log.open("wb") as errors:
        jvm = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, cwd=folder)

    def run_class(name: str, port: int, home: Path) -> dict[str, str]:
        assert jvm.stdin and jvm.stdout
        jvm.stdin.write(f"{name}\tthrift://{LOOPBACK}:{port}\t{home}\n".encode())
        jvm.stdin.flush()
        deadline = threading.Timer(_SECONDS_FOR_A_CLASS, jvm.kill)
        deadline.start()
        try:
            answer = jvm.stdout.readline()
        finally:
            deadline.cancel()
        assert answer, f"the JVM exited with {jvm.wait()}:\n{read_log(log)[-6000:]}"
        return dict(json.loads(answer))

    with jvm:
        try:
            yield run_class
        finally:
            jvm.kill()


if __name__ == "__main__":
    _suite_classpath()
    _reader_classes()
    for each in ("2.3.10", HIVE):  # one for each Release.java
        _workflow_classpath(each)
