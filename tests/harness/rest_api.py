"""The Iceberg REST API over plain HTTP, for tests that look at statuses, headers and exact JSON."""

import gzip
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from harness.server import Skep

Json = dict[str, Any]

SCHEMA: Json = {"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "n", "required": False, "type": "long"}]}


class Api:
    """One connection, and the namespace that table and view names refer to."""

    def __init__(self, server: Skep, namespace: str = "default") -> None:
        self.server = server
        self.namespace = namespace
        self.base = f"namespaces/{quote(namespace, safe='')}"
        self._session = requests.Session()
        self._session.trust_env = False

    def send(
        self, method: str, path: str, body: Json | bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> requests.Response:
        """A relative `path` is under /v1."""
        url = self.server.rest_uri + (path if path.startswith("/") else f"/v1/{path}")
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        return self._session.request(method, url, data=data, headers=headers, timeout=60)

    def table(self, name: str) -> str:
        return f"{self.base}/tables/{quote(name, safe='')}"

    def view(self, name: str) -> str:
        return f"{self.base}/views/{quote(name, safe='')}"

    def identifier(self, name: str) -> Json:
        return {"namespace": [self.namespace], "name": name}

    def create(self, name: str, **members: object) -> Json:
        return ok(self.send("POST", f"{self.base}/tables", {"name": name, "schema": SCHEMA, **members}))

    def create_view(self, name: str, **members: object) -> Json:
        return ok(self.send("POST", f"{self.base}/views", new_view(name) | members))

    def load(self, name: str) -> Json:
        return ok(self.send("GET", self.table(name)))

    def commit(self, name: str, *updates: Json, requirements: Sequence[Json] = ()) -> requests.Response:
        return self.send("POST", self.table(name), {"requirements": requirements, "updates": updates})

    def register(self, name: str, file: str | Path, **members: object) -> requests.Response:
        return self.send("POST", f"{self.base}/register", {"name": name, "metadata-location": str(file), **members})

    def rename(self, source: str, destination: str, kind: str = "tables") -> requests.Response:
        names = {"source": self.identifier(source), "destination": self.identifier(destination)}
        return self.send("POST", f"{kind}/rename", names)

    def names(self, kind: str = "tables") -> list[str]:
        return [identifier["name"] for identifier in ok(self.send("GET", f"{self.base}/{kind}"))["identifiers"]]


def ok(response: requests.Response) -> Json:
    assert response.status_code == 200, response.text
    body: Json = response.json()
    return body


def done(response: requests.Response) -> None:
    assert (response.status_code, response.text) == (204, "")


def refused(response: requests.Response, status: int, exception: str | None = None) -> str:
    """Checks that the reply is this error, in the specification's form, and returns its message."""
    assert response.status_code == status, response.text[:1000]
    error = response.json()["error"]
    assert error["code"] == status
    assert exception in (None, error["type"]), error
    return str(error["message"])


def set_properties(properties: Mapping[str, str]) -> Json:
    return {"action": "set-properties", "updates": properties}


def append(metadata: Json, snapshot_id: int) -> Json:
    """A commit that adds a snapshot to `main`, if that is still where `metadata` has it. It has no manifests."""
    parent = metadata.get("refs", {}).get("main", {}).get("snapshot-id")
    snapshot = {
        "snapshot-id": snapshot_id,
        "sequence-number": metadata.get("last-sequence-number", 0) + 1,
        "timestamp-ms": time.time_ns() // 1_000_000,
        "manifest-list": f"{metadata['location']}/metadata/snap-{snapshot_id}.avro",
        "summary": {"operation": "append"},
    }
    if parent is not None:
        snapshot["parent-snapshot-id"] = parent
    return {
        "requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent}],
        "updates": [
            {"action": "add-snapshot", "snapshot": snapshot},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": snapshot_id},
        ],
    }


def view_version(*queries: tuple[str, str]) -> Json:
    """Each query is a dialect and its SQL."""
    return {
        "version-id": 1,
        "timestamp-ms": time.time_ns() // 1_000_000,
        "schema-id": 0,
        "summary": {},
        "default-namespace": ["default"],
        "representations": [{"type": "sql", "dialect": dialect, "sql": sql} for dialect, sql in queries],
    }


def new_view(name: str) -> Json:
    return {"name": name, "schema": SCHEMA, "view-version": view_version(("spark", "select 1")), "properties": {}}


def path_of(location: str) -> Path:
    return Path(location.removeprefix("file:"))


def files_in(location: str | Path) -> set[Path]:
    return {path for path in path_of(str(location)).rglob("*") if path.is_file()}


def read_metadata(location: str) -> Json:
    content = path_of(location).read_bytes()
    metadata: Json = json.loads(gzip.decompress(content) if location.endswith(".gz.metadata.json") else content)
    return metadata
