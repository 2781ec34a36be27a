"""Work over the Iceberg REST API. Each function loads its data through the protocol, and checks the replies once."""

import itertools
import shutil
import time
from collections.abc import Sequence
from typing import Any

import requests

from harness.system import LOOPBACK
from measuring import Load
from programs import Arguments
from scripts import http_request, write_requests, write_script
from sides import Side

_FIRST_SNAPSHOT_ID = 5_000_000_000_000_000_000
_APPENDS_A_TABLE = 50
_PROPERTY_VALUES = 1000


def _call(side: Side, path: str, body: object = None) -> requests.Response:
    url = f"http://{LOOPBACK}:{side.rest_port}{path}"
    response = requests.request("GET" if body is None else "POST", url, json=body, timeout=60)
    assert response.status_code == 200, response.text
    return response


class Table:
    """A new table of 20 columns."""

    def __init__(self, side: Side, namespace: str, name: str) -> None:
        self.side, self.path = side, f"/v1/namespaces/{namespace}/tables/{name}"
        self.folder = side.warehouse / f"{namespace}.db" / name
        (self.folder / "metadata").mkdir(parents=True)
        fields = [{"id": n, "name": f"column_{n}", "type": "string", "required": False} for n in range(1, 21)]
        definition = {"name": name, "location": f"file:{self.folder}", "schema": {"type": "struct", "fields": fields}}
        _call(side, self.path.rpartition("/")[0], definition)

    def load(self) -> requests.Response:
        return _call(self.side, self.path)

    def commit(self, change: object) -> None:
        _call(self.side, self.path, change)

    def _snapshot(self, number: int) -> dict[str, Any]:
        """The `number`th append, with the summary that Spark would write. No catalog opens its manifest list."""
        snapshot_id = _FIRST_SNAPSHOT_ID + number
        amounts = {"data-files": 4, "records": 250_000, "files-size": 48_000_000}
        return {
            "snapshot-id": snapshot_id,
            **({"parent-snapshot-id": snapshot_id - 1} if number > 1 else {}),
            "sequence-number": number,
            "timestamp-ms": time.time_ns() // 1_000_000,
            "summary": {
                "operation": "append",
                **{f"added-{name}": str(amount) for name, amount in amounts.items()},
                "changed-partition-count": "1",
                **{f"total-{name}": str(amount * number) for name, amount in amounts.items()},
                **{f"total-{name}": "0" for name in ("delete-files", "position-deletes", "equality-deletes")},
            },
            "manifest-list": f"file:{self.folder}/metadata/snap-{snapshot_id}-1-{number:036}.avro",
            "schema-id": 0,
        }

    def append(self, numbers: Sequence[int]) -> dict[str, Any]:
        """The commit that adds these snapshots, and makes the last one current."""
        snapshots = [self._snapshot(number) for number in numbers]
        parent, head = snapshots[0].get("parent-snapshot-id"), snapshots[-1]["snapshot-id"]
        return {
            "requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent}],
            "updates": [
                *({"action": "add-snapshot", "snapshot": snapshot} for snapshot in snapshots),
                {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": head},
            ],
        }

    def check_snapshots(self, count: int) -> None:
        metadata = self.load().json()["metadata"]
        assert [each["sequence-number"] for each in metadata["snapshots"]] == list(range(1, count + 1))
        assert metadata["current-snapshot-id"] == _FIRST_SNAPSHOT_ID + count

    def property_commits(self, key: str) -> list[bytes]:
        updates = ({"action": "set-properties", "updates": {key: str(n)}} for n in range(_PROPERTY_VALUES))
        return [http_request(self.path, {"requirements": [], "updates": [update]}) for update in updates]


def new_namespace(side: Side, name: str) -> str:
    _call(side, "/v1/namespaces", {"namespace": [name]})
    return name


def load_table(side: Side) -> Load:
    table = Table(side, new_namespace(side, "history"), "events")
    for number in range(1, 101):
        table.commit(table.append([number]))
    table.check_snapshots(100)
    script = write_script(side.folder / "rest-load.script", [(http_request(table.path), table.load().content)])
    work: Arguments = ["replay", "http", script]
    return Load(side.rest_port, 16, lambda: work, floor=work)


def append(side: Side) -> Load:
    """Every batch gets new tables, or the faster server would end with the larger files."""
    namespace, names = new_namespace(side, "appending"), (f"table_{number}" for number in itertools.count())
    tables: list[Table] = []

    def batch() -> Arguments:
        tables[:] = (Table(side, namespace, name) for name in itertools.islice(names, 16))
        numbers = range(1, _APPENDS_A_TABLE + 1)
        commits = (http_request(table.path, table.append([number])) for table in tables for number in numbers)
        return ["replay", "http", write_requests(side.folder / "append.script", commits), "--once"]

    def check() -> None:
        for table in tables:
            table.check_snapshots(_APPENDS_A_TABLE)
            shutil.rmtree(table.folder)

    average = Table(side, namespace, "average")
    for number in range(1, _APPENDS_A_TABLE // 2 + 1):
        average.commit(average.append([number]))
    floor: Arguments = ["sync-files", side.folder / "floor", str(len(average.load().content))]
    return Load(side.rest_port, 16, batch, check, floor)


def set_properties(side: Side) -> Load:
    """Only commits that succeed count. The others are tallied by status."""
    table, keys = Table(side, new_namespace(side, "contending"), "events"), [f"writer_{n}" for n in range(8)]
    commits = (commit for key in keys for commit in table.property_commits(key))
    script = write_requests(side.folder / "properties.script", commits)

    def check() -> None:
        assert set(keys) & set(table.load().json()["metadata"]["properties"])

    return Load(side.rest_port, len(keys), lambda: ["replay", "http", script, "--tolerate"], check)


def background_commits(side: Side) -> Arguments:
    """For 16 clients, each on a table of its own."""
    namespace = new_namespace(side, "background")
    commits = (commit for n in range(16) for commit in Table(side, namespace, f"table_{n}").property_commits("n"))
    return ["replay", "http", write_requests(side.folder / "background.script", commits)]
