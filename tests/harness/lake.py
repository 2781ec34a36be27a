"""A Skep whose warehouse is in a bucket, and an engine's view of that bucket."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.io import FileIO, InputFile, OutputFile

from harness.file_server import FileServer
from harness.server import Skep


@dataclass
class Lake:
    """`root` is the bucket as clients spell it. Locations here are whole URIs that begin with it."""

    skep: Skep
    store: FileServer
    bucket: str
    root: str

    def _key(self, location: str) -> str:
        assert location.startswith(f"{self.root}/"), f"{location} is not spelled as {self.root}"
        return location.removeprefix(f"{self.root}/")

    def put(self, location: str, content: bytes = b"rows") -> None:
        self.store.put(self.bucket, self._key(location), b"" if location.endswith("/") else content)

    def read(self, location: str) -> bytes:
        return self.store.read(self.bucket, self._key(location))

    def read_json(self, location: str) -> Any:
        return json.loads(self.read(location))

    def _below(self, directory: str) -> list[str]:
        prefix = f"{self._key(directory)}/"
        return [key.removeprefix(prefix) for key in self.store.keys(self.bucket, prefix)]

    def is_directory(self, location: str) -> bool:
        return bool(self._below(location))

    def files(self, directory: str) -> list[str]:
        """Relative paths, sorted."""
        return [name for name in self._below(directory) if name and not name.endswith("/")]

    def rest_catalog(self) -> RestCatalog:
        """PyIceberg, whose files go through this class on every store."""
        files = _Files(self)

        class Catalog(RestCatalog):
            def _load_file_io(self, *_: object, **__: object) -> FileIO:
                return files

        return Catalog("rest", uri=self.skep.rest_uri)


@contextmanager
def lake_in(
    store: FileServer, folder: Path, settings: Mapping[str, object] | None = None, mount: str | None = None
) -> Iterator[Lake]:
    """Uses a new bucket, for which the prefix `mount` may stand. In a setting, `ROOT` stands for the bucket."""
    bucket = store.create_bucket()
    root = mount or store.root(bucket)
    own = {key: str(value).replace("ROOT", root) for key, value in (settings or {}).items()}
    mounts = {"storage.mounts": f'{{"{mount}" = "{store.root(bucket)}"}}'} if mount else {}
    with Skep(folder, settings={**store.settings(), **mounts, "warehouse": f"{root}/warehouse", **own}) as skep:
        yield Lake(skep, store, bucket, root)


class _Upload(io.BytesIO):
    def __init__(self, lake: Lake, location: str) -> None:
        super().__init__()
        self._lake, self._location = lake, location

    def close(self) -> None:
        if not self.closed:
            self._lake.put(self._location, self.getvalue())
        super().close()


class _File(InputFile, OutputFile):
    def __init__(self, lake: Lake, location: str) -> None:
        super().__init__(location)
        self._lake = lake

    def __len__(self) -> int:
        return len(self._lake.read(self.location))

    def exists(self) -> bool:
        directory, _, name = self.location.rpartition("/")
        return name in self._lake.files(directory)

    def open(self, seekable: bool = True) -> Any:
        return io.BytesIO(self._lake.read(self.location))

    def create(self, overwrite: bool = False) -> Any:
        return _Upload(self._lake, self.location)

    def to_input_file(self) -> InputFile:
        return self


class _Files(FileIO):
    def __init__(self, lake: Lake) -> None:
        super().__init__()
        self._lake = lake

    def new_input(self, location: str) -> InputFile:
        return _File(self._lake, location)

    def new_output(self, location: str) -> OutputFile:
        return _File(self._lake, location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        raise AssertionError(f"only the server should delete, but the client would delete {location}")
