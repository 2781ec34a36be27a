"""What the object stores and HDFS have in common, so that one test can run on each."""

import itertools
import os
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

import requests

from harness.system import LOOPBACK, free_port, wait_until_ready


class FileServer(ABC):
    """Runs on a loopback port from `start` to `stop`, or for a `with` block. Its data is deleted at the end.

    `keys`, `put` and `read` share no code with Skep. A key is a path inside a bucket, and is never encoded.
    """

    def __init__(self) -> None:
        self.port = free_port()
        self._bucket_numbers = itertools.count(1)

    @abstractmethod
    def _launch(self) -> None:
        """Starts the server through `_spawn`."""

    @abstractmethod
    def _make_bucket(self, bucket: str) -> None: ...

    @abstractmethod
    def root(self, bucket: str) -> str:
        """The bucket's URI, with no slash at the end."""

    @abstractmethod
    def settings(self, port: int | None = None) -> dict[str, object]:
        """Skep's keys for this server, or for a proxy on `port` in front of it."""

    @abstractmethod
    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        """The sorted keys that begin with `prefix`. That of a directory, or of its marker, ends in a slash."""

    @abstractmethod
    def put(self, bucket: str, key: str, content: bytes = b"") -> None:
        """Writes a file. A key that ends in a slash makes a directory, as Hadoop's connector for this store does."""

    @abstractmethod
    def read(self, bucket: str, key: str) -> bytes: ...

    def files(self, bucket: str, prefix: str = "") -> list[str]:
        return [key for key in self.keys(bucket, prefix) if not key.endswith("/")]

    def create_bucket(self, name: str | None = None) -> str:
        name = name or f"bucket-{next(self._bucket_numbers)}"
        self._make_bucket(name)
        return name

    def endpoint(self, port: int | None = None) -> str:
        return f"http://{LOOPBACK}:{port or self.port}"

    def _spawn(
        self, command: Sequence[str | Path], ready: Callable[[], object], environment: Mapping[str, str] | None = None
    ) -> None:
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self._folder,
                env={**os.environ, **(environment or {})},
            )
        try:
            wait_until_ready(self._process, log, ready)
        except BaseException:
            self._end()
            raise

    def _end(self) -> None:
        self._process.kill()
        self._process.wait(timeout=60)

    def start(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix=f"skep-{type(self).__name__.lower()}-"))
        self._launch()
        return self

    def stop(self) -> None:
        self._end()
        shutil.rmtree(self._folder)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def send(method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes = b"") -> requests.Response:
    """Raises, with the server's words, unless the answer is a success."""
    response = requests.request(method, url, headers=headers, data=body, timeout=60)
    if not response.ok:
        raise requests.HTTPError(f"{method} {url}: {response.status_code} {response.text[:1000]}", response=response)
    return response
