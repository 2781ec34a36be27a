"""The warehouse as a Thrift client and the audit reach it: directly, past any fault."""

from pathlib import Path
from typing import Protocol

from harness.minio import Minio
from harness.rest_api import path_of


class Warehouse(Protocol):
    root: str

    def read(self, location: str) -> bytes: ...

    def write(self, location: str, content: bytes) -> None: ...

    def locations(self) -> set[str]:
        """Every file and directory."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.root = f"file:{path}"

    def read(self, location: str) -> bytes:
        return path_of(location).read_bytes()

    def write(self, location: str, content: bytes) -> None:
        path_of(location).write_bytes(content)

    def locations(self) -> set[str]:
        return {f"file:{path}" for path in path_of(self.root).rglob("*")}


class Bucket:
    def __init__(self, minio: Minio) -> None:
        self._minio = minio
        self._name = minio.create_bucket()
        self._prefix = f"{minio.root(self._name)}/"
        self.root = f"{self._prefix}warehouse"

    def read(self, location: str) -> bytes:
        return self._minio.read(self._name, location.removeprefix(self._prefix))

    def write(self, location: str, content: bytes) -> None:
        self._minio.put(self._name, location.removeprefix(self._prefix), content)

    def locations(self) -> set[str]:
        return {self._prefix + key.removesuffix("/") for key in self._minio.keys(self._name)}
