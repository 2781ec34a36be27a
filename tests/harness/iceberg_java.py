"""Iceberg's Java library with each Hive client, and running our Java programs and JUnit suites on it.

`python -m harness.iceberg_java` compiles the files directly in tests/java, as a lint.
"""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from harness.java import SOURCES, classpath_of, compile_java, jars, java

# The newest release whose REST Compatibility Kit is published.
ICEBERG = "1.11.0"
HADOOP = ("org.apache.hadoop:hadoop-common:3.3.6", "org.apache.hadoop:hadoop-mapreduce-client-core:3.3.6")
_JETTY = "12.1.8"

# Hive's jars are named one by one, because their dependencies are most of Hadoop.
_HIVE_CONF = ("hive:hive-common", "hive:hive-serde", "hive.shims:hive-shims-common", "hive.shims:hive-shims-0.23")
HIVE_CLIENTS = {
    "2.3.10": (
        *(f"org.apache.{artifact}:2.3.10" for artifact in (*_HIVE_CONF, "hive:hive-metastore")),
        "org.apache.hive:hive-storage-api:2.4.0",
        "org.apache.thrift:libthrift:0.14.1",
    ),
    "3.1.3": (
        *(f"org.apache.{artifact}:3.1.3" for artifact in (*_HIVE_CONF, "hive:hive-metastore")),
        "org.apache.hive:hive-standalone-metastore:3.1.3",
        "org.apache.hive:hive-storage-api:2.7.0",
        "org.apache.thrift:libthrift:0.9.3",
    ),
    # Iceberg names HiveConf constants that Hive 4 renamed, so this client gets its HiveConf from 3.1.3.
    "4.0.1": (
        *(f"org.apache.{artifact}:3.1.3" for artifact in _HIVE_CONF),
        "org.apache.hive:hive-standalone-metastore-common:4.0.1",
        "org.apache.hive:hive-standalone-metastore-server:4.0.1",
        "org.apache.hive:hive-storage-api:4.0.1",
        "org.apache.thrift:libthrift:0.16.0",
    ),
}
_COMPILED_AGAINST = "2.3.10"  # as Iceberg is


def _libraries(hive_client: str) -> list[Path]:
    iceberg = ("core", "hive-metastore")
    test_jars = (("core", "tests"), ("api", "tests"), ("open-api", "tests"), ("open-api", "test-fixtures"))
    return [
        *jars(
            *(f"org.apache.iceberg:iceberg-{name}:{ICEBERG}" for name in iceberg),
            *(f"org.apache.iceberg:iceberg-{name}:{ICEBERG}:{kind}" for name, kind in test_jars),
            f"org.eclipse.jetty.ee10:jetty-ee10-servlet:{_JETTY}",
            f"org.eclipse.jetty.compression:jetty-compression-server:{_JETTY}",
            f"org.eclipse.jetty.compression:jetty-compression-gzip:{_JETTY}",
            "org.slf4j:slf4j-simple:2.0.17",
            "org.junit.platform:junit-platform-console-standalone:1.13.4",
            "org.assertj:assertj-core:3.27.3",
            "org.awaitility:awaitility:4.3.0",
            "org.mockito:mockito-core:4.11.0",
        ),
        *jars(
            *(f"!{each}" for each in HIVE_CLIENTS[hive_client]),
            "!org.apache.thrift:libfb303:0.9.3",
            "!commons-lang:commons-lang:2.6",
        ),
        *jars(*HADOOP, without=["org.slf4j:*"]),
    ]


def _classes() -> Path:
    return compile_java(sorted(SOURCES.glob("*.java")), _libraries(_COMPILED_AGAINST))


def java_command(
    main: str,
    arguments: Sequence[str | Path] = (),
    properties: Mapping[str, object] | None = None,
    hive_client: str = _COMPILED_AGAINST,
    options: Sequence[str] = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"),  # the quickest for a short run
) -> list[str | Path]:
    """The command that runs a class of tests/java or of Iceberg, with the given system properties."""
    properties = {"org.slf4j.simpleLogger.defaultLogLevel": "warn", **(properties or {})}
    return [
        java(),
        *options,
        "--add-opens=java.base/java.net=ALL-UNNAMED",
        *(f"-D{key}={value}" for key, value in properties.items()),
        *("-cp", classpath_of([_classes(), *_libraries(hive_client)])),
        main,
        *arguments,
    ]


@dataclass
class Outcomes:
    """A JUnit run's cases, each named `Class.method`, with `[n]` after it if it takes parameters."""

    passed: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def failures(self) -> str:
        return "\n\n".join(f"{name}: {trace[:1500]}" for name, trace in self.failed.items())


def run_junit(
    classes: Sequence[str], folder: Path, properties: Mapping[str, object], hive_client: str = _COMPILED_AGAINST
) -> Outcomes:
    """Runs JUnit classes. Their reports, log and temporary files go to `folder`."""
    arguments = ["execute", "--disable-ansi-colors", f"--reports-dir={folder}"]
    arguments += [f"--select-class={name}" for name in classes]
    properties = {"java.io.tmpdir": folder, **properties}
    command = java_command("org.junit.platform.console.ConsoleLauncher", arguments, properties, hive_client)
    log = folder / "junit.log"
    with log.open("wb") as output:
        code = subprocess.run(command, stdout=output, stderr=output, cwd=folder, timeout=1200).returncode

    outcomes = Outcomes()
    for report in folder.glob("TEST-*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            method, _, rest = case.attrib["name"].partition("(")
            name = f"{case.attrib['classname'].rpartition('.')[2]}.{method}{rest.partition(')')[2]}"
            if faults := [*case.iter("failure"), *case.iter("error")]:
                outcomes.failed[name] = faults[0].text or ""
            elif (skip := case.find("skipped")) is not None:
                outcomes.skipped[name] = skip.text or ""
            else:
                outcomes.passed.add(name)
    if code != 0 and not outcomes.failed:
        raise RuntimeError(f"JUnit exited with {code}:\n{log.read_text()[-6000:]}")
    return outcomes


if __name__ == "__main__":
    _classes()
