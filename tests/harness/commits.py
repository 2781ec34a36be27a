"""Iceberg commits one step at a time, so that a test can come between the steps. Snapshots name no real files."""

import json
import uuid
from collections.abc import Mapping

import requests

from harness.hive import Fields, with_parameters
from harness.rest_api import Api, Json, append, ok, path_of, read_metadata
from harness.server import Skep

# Only a transaction that moves a pointer sends these two to the database.
POINTER_SWAP = (b".metadata.json", b"COMMIT")


class RestTable:
    """One table, over one connection."""

    def __init__(self, server: Skep, namespace: str, name: str) -> None:
        self._api = Api(server, namespace)
        self._name = name

    def create(self) -> Json:
        return self._api.create(self._name)

    def get(self, headers: Mapping[str, str] | None = None) -> requests.Response:
        return self._api.send("GET", self._api.table(self._name), headers=headers)

    def load(self) -> Json:
        return ok(self.get())

    def commit(self, body: Json, headers: Mapping[str, str] | None = None) -> requests.Response:
        return self._api.send("POST", self._api.table(self._name), body, headers)

    def append(self, snapshot_id: int) -> requests.Response:
        return self.commit(append(self.load()["metadata"], snapshot_id))

    def history(self) -> list[int]:
        """The current snapshot's id and its ancestors', oldest first."""
        metadata = self.load()["metadata"]
        parents = {each["snapshot-id"]: each.get("parent-snapshot-id") for each in metadata.get("snapshots", [])}
        ids, snapshot_id = [], metadata.get("refs", {}).get("main", {}).get("snapshot-id")
        while snapshot_id is not None:
            ids.append(snapshot_id)
            snapshot_id = parents[snapshot_id]
        return ids[::-1]


def pointer(row: Fields) -> str:
    return str(row["parameters"]["metadata_location"])


def with_snapshot(metadata: Json, snapshot_id: int) -> tuple[str, Json]:
    """The location and content of the next metadata file, as a Thrift client would make it."""
    snapshot = append(metadata, snapshot_id)["updates"][0]["snapshot"]
    location = f"{metadata['location']}/metadata/{snapshot['sequence-number']:05}-{uuid.uuid4()}.metadata.json"
    return location, metadata | {
        "snapshots": [*metadata.get("snapshots", []), snapshot],
        "current-snapshot-id": snapshot_id,
        "refs": {"main": {"type": "branch", "snapshot-id": snapshot_id}},
        "last-sequence-number": snapshot["sequence-number"],
        "last-updated-ms": snapshot["timestamp-ms"],
    }


def repointed(row: Fields, location: str) -> Fields:
    return with_parameters(row, metadata_location=location, previous_metadata_location=pointer(row))


def appended(row: Fields, snapshot_id: int) -> Fields:
    """Writes the next metadata file, and returns the row that commits it."""
    location, metadata = with_snapshot(read_metadata(pointer(row)), snapshot_id)
    path_of(location).write_text(json.dumps(metadata))
    return repointed(row, location)
