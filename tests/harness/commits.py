"""Iceberg commits one step at a time, so that a test can come between the steps. Snapshots name no real files."""

import json
import time
import uuid
from typing import Any

import requests

from harness.hive import Fields, path_of, with_parameters
from harness.server import Skep

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "n", "type": "long", "required": False}]}


class RestTable:
    """`uri` replaces the server's address, to go through a proxy."""

    def __init__(self, server: Skep, namespace: str, name: str, uri: str | None = None) -> None:
        self.name = name
        self._tables = f"{uri or server.rest_uri}/v1/namespaces/{namespace}/tables"
        self._session = requests.Session()
        self._session.trust_env = False

    def send(self, method: str, **options: Any) -> requests.Response:
        return self._session.request(method, f"{self._tables}/{self.name}", timeout=60, **options)

    def create(self, **fields: Any) -> Any:
        body = {"name": self.name, "schema": SCHEMA, **fields}
        return succeeded(self._session.post(self._tables, json=body, timeout=60))

    def load(self) -> Any:
        return succeeded(self.send("GET"))

    def commit(self, body: Fields, **options: Any) -> requests.Response:
        return self.send("POST", json=body, **options)

    def append(self, snapshot_id: int) -> requests.Response:
        return self.commit(append_request(self.load()["metadata"], snapshot_id))

    def history(self) -> list[int]:
        """The current snapshot's id and its ancestors', oldest first."""
        metadata = self.load()["metadata"]
        parents = {each["snapshot-id"]: each.get("parent-snapshot-id") for each in metadata.get("snapshots", [])}
        ids, snapshot_id = [], _head(metadata)
        while snapshot_id is not None:
            ids.append(snapshot_id)
            snapshot_id = parents[snapshot_id]
        return ids[::-1]


def succeeded(response: requests.Response) -> Any:
    assert response.status_code == 200, f"{response.status_code}: {response.text}"
    return response.json()


def _head(metadata: Fields) -> int | None:
    main = metadata.get("refs", {}).get("main")
    return int(main["snapshot-id"]) if main else None


def _snapshot(metadata: Fields, snapshot_id: int) -> Fields:
    return {
        "snapshot-id": snapshot_id,
        **({"parent-snapshot-id": _head(metadata)} if _head(metadata) else {}),
        "sequence-number": metadata["last-sequence-number"] + 1,
        "timestamp-ms": time.time_ns() // 1_000_000,
        "manifest-list": f"{metadata['location']}/metadata/snap-{snapshot_id}.avro",
        "summary": {"operation": "append"},
    }


def append_request(metadata: Fields, snapshot_id: int) -> Fields:
    return {
        "requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": _head(metadata)}],
        "updates": [
            {"action": "add-snapshot", "snapshot": _snapshot(metadata, snapshot_id)},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": snapshot_id},
        ],
    }


def pointer(row: Fields) -> str:
    return str(row["parameters"]["metadata_location"])


def appended(row: Fields, snapshot_id: int) -> Fields:
    """Writes the next metadata file as a Thrift client would, and returns the row that commits it."""
    metadata = json.loads(path_of(pointer(row)).read_text())
    snapshot = _snapshot(metadata, snapshot_id)
    metadata |= {
        "snapshots": [*metadata.get("snapshots", []), snapshot],
        "current-snapshot-id": snapshot_id,
        "refs": {"main": {"type": "branch", "snapshot-id": snapshot_id}},
        "last-sequence-number": snapshot["sequence-number"],
        "last-updated-ms": snapshot["timestamp-ms"],
    }
    location = f"{metadata['location']}/metadata/{snapshot['sequence-number']:05}-{uuid.uuid4()}.metadata.json"
    path_of(location).write_text(json.dumps(metadata))
    return with_parameters(row, metadata_location=location, previous_metadata_location=pointer(row))
