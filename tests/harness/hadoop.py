"""Hadoop's own file-system clients, in a JVM that takes the commands of tests/java/hadoop/FileCommands.java.

`python -m harness.hadoop` compiles that folder, as a lint.
"""

import base64
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from harness.java import SOURCES, classpath_of, compile_java, jars, java
from harness.system import LOOPBACK, read_log

# S3A is that of PySpark's Hadoop. ABFS must be new enough to use the Blob API, the only one that Azurite has.
_CONNECTORS = {"aws": "3.3.4", "azure": "3.4.2"}


def cluster_jars() -> list[Path]:
    return jars(*(f"org.apache.hadoop:hadoop-client-{part}:3.5.0" for part in ("minicluster", "api", "runtime")))


def connector_jars(name: str) -> list[Path]:
    """S3A is in `aws`, and WASB and ABFS in `azure`."""
    return jars(f"org.apache.hadoop:hadoop-{name}:{_CONNECTORS[name]}")


def client_jars(connector: str) -> list[Path]:
    return [*jars(f"org.apache.hadoop:hadoop-common:{_CONNECTORS[connector]}"), *connector_jars(connector)]


def _classes() -> Path:
    return compile_java(sorted((SOURCES / "hadoop").glob("*.java")), cluster_jars())


class HadoopError(Exception):
    pass


class Hadoop:
    """Runs until `stop`, or for a `with` block. Paths are whole URIs.

    The JVM can resolve only this machine's names and `hosts`, all to loopback.
    """

    def __init__(
        self,
        folder: Path,
        classpath: Sequence[Path],
        settings: Mapping[str, object],
        main: str = "FileCommands",
        hosts: Sequence[str] = (),
    ) -> None:
        self._log = folder / "hadoop.log"
        self._turn = threading.Lock()
        (folder / "hosts").write_text(" ".join([LOOPBACK, "localhost", socket.gethostname(), *hosts]))
        command: list[str | Path] = [java(), "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        command += [f"-Djava.io.tmpdir={folder}", f"-Djdk.net.hosts.file={folder / 'hosts'}"]
        command += ["-Dcom.amazonaws.sdk.disableEc2Metadata=true"]
        command += ["-cp", classpath_of([_classes(), *classpath]), main]
        command += [f"{key}={value}" for key, value in {"hadoop.tmp.dir": folder, **settings}.items()]
        with self._log.open("ab") as log:
            self._jvm = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, cwd=folder, encoding="utf-8"
            )

    def ask(self, *words: object) -> list[str]:
        assert self._jvm.stdin and self._jvm.stdout
        deadline = threading.Timer(180, self._jvm.kill)
        with self._turn:
            deadline.start()
            try:
                print(*words, sep="\t", file=self._jvm.stdin, flush=True)
                line = self._jvm.stdout.readline()
            finally:
                deadline.cancel()
        assert line, f"the JVM exited with {self._jvm.wait()}:\n{read_log(self._log)[-6000:]}"
        outcome, *answer = line.removesuffix("\n").split("\t")
        if outcome != "ok":
            raise HadoopError(f"{answer[0]}\n{self._log} ends:\n{read_log(self._log)[-3000:]}")
        return answer

    def kind(self, path: str) -> str | None:
        """`directory`, `file` or None."""
        return next(iter(self.ask("status", path)), None)

    def tree(self, directory: str) -> list[str]:
        """The sorted relative paths of all that is below a directory. That of a directory ends in a slash."""
        # On Azurite, ABFS lists some directories twice, also those that it made itself.
        return sorted(set(self.ask("tree", directory)))

    def put(self, path: str, content: bytes = b"") -> None:
        """Writes a file, or makes a directory if the path ends in a slash."""
        self.ask("mkdirs" if path.endswith("/") else "put", path, base64.b64encode(content).decode())

    def read(self, path: str) -> bytes:
        return base64.b64decode(self.ask("read", path)[0])

    def stop(self) -> None:
        with self._jvm:
            self._jvm.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


if __name__ == "__main__":
    _classes()
