"""Two servers that get the same calls."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from differential.deliberate import FILES, OUTCOME, Difference, explain
from differential.replies import differences, map_strings, normal
from harness.hive import put_file
from harness.thrift import Client, ThriftError

# Stands for a server's own folder in calls and replies. It holds `warehouse`, and `elsewhere` for chosen locations.
ROOT = "/ROOT"
_FOLDERS = ("warehouse", "elsewhere")
_READS = ("get_", "fetch_", "list_", "partition_name_", "isPartition")


class Parted(Exception):
    """The servers now hold different things, so further calls would show nothing new."""


class Side:
    def __init__(self, port: int, root: Path) -> None:
        self._port = port
        self._root = root
        self._client = Client(port)

    def call(self, method: str, arguments: Sequence[Any]) -> Any:
        """The reply, or the `ThriftError`."""
        root = str(self._root)
        try:
            reply = self._client.call(method, *map_strings(arguments, lambda text: text.replace(ROOT, root)))
        except ThriftError as error:
            # Some of Hive's refusals leave a transaction open, and the connection's later writes are then lost.
            self._client.close()
            self._client = Client(self._port)
            return error
        return map_strings(reply, lambda text: text.replace(root, ROOT))

    def put_file(self, location: str) -> None:
        put_file(self._root / location.removeprefix(f"file:{ROOT}/"))

    def files(self) -> set[str]:
        """Every file, and every directory with a slash at its end."""
        found = set()
        for name in _FOLDERS:
            for parent, folders, files in os.walk(self._root / name):
                relative = parent.removeprefix(f"{self._root}/")
                found |= {f"{relative}/{each}/" for each in folders} | {f"{relative}/{each}" for each in files}
        return found

    def clear_files(self) -> None:
        for name in _FOLDERS:
            shutil.rmtree(self._root / name, ignore_errors=True)
            (self._root / name).mkdir()

    def close(self) -> None:
        self._client.close()


@dataclass
class Tally:
    """Calls by method, and the differences."""

    sent: Counter[str] = field(default_factory=Counter)
    succeeded: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    explained: Counter[str] = field(default_factory=Counter)
    unexplained: list[Difference] = field(default_factory=list)

    def successes(self, methods: str) -> int:
        return sum(count for method, count in self.succeeded.items() if re.search(methods, method))


def _outcome(reply: Any) -> str:
    return reply.kind if isinstance(reply, ThriftError) else "success"


class Pair:
    def __init__(self, hive: Side, skep: Side, tally: Tally) -> None:
        self.sides = (hive, skep)
        self.tally = tally
        self.places: dict[tuple[str, str], list[str]] = {}
        self._history: list[tuple[str, Sequence[Any]]] = []
        self._episode = ""
        self._is_leftover: Callable[[Any], bool] = lambda _: False

    def begin(self, episode: str, is_leftover: Callable[[Any], bool]) -> None:
        """Starts with empty folders. Listings are compared without what earlier episodes left."""
        self._episode, self._is_leftover, self._history = episode, is_leftover, []
        self.places.clear()
        for side in self.sides:
            side.clear_files()

    def put_file(self, location: str) -> None:
        self._history.append(("put_file", [location]))
        for side in self.sides:
            side.put_file(location)

    def call(self, method: str, *arguments: Any) -> Any:
        """Returns Hive's reply, or None if it refused."""
        hive, skep = (self._without_leftovers(side.call(method, arguments)) for side in self.sides)
        failures = [isinstance(reply, ThriftError) for reply in (hive, skep)]
        self.tally.sent[method] += 1
        self.tally.succeeded[method] += not any(failures)
        self.tally.refused[method] += all(failures)

        found: list[tuple[str, Any, Any]]
        if any(failures):
            found = [(OUTCOME, _outcome(hive), _outcome(skep))] if _outcome(hive) != _outcome(skep) else []
        else:
            found = list(differences(normal(method, hive), normal(method, skep)))
        parted = False
        if not method.startswith(_READS):
            hive_files, skep_files = (side.files() for side in self.sides)
            if failures[0] == failures[1] and hive_files != skep_files:
                found.append((FILES, sorted(hive_files - skep_files), sorted(skep_files - hive_files)))
            parted = failures[0] != failures[1] or hive_files != skep_files

        for where, left, right in found:
            difference = Difference(
                self._episode, [*self._history], method, arguments, (hive, skep), where, left, right, {**self.places}
            )
            if reason := explain(difference):
                self.tally.explained[reason.name] += 1
                parted |= reason.lasts
            else:
                self.tally.unexplained.append(difference)
        if not method.startswith(_READS) and not all(failures):
            self._history.append((method, arguments))
        if parted:
            raise Parted
        return None if failures[0] else hive

    def _without_leftovers(self, reply: Any) -> Any:
        if isinstance(reply, dict):
            return {key: self._without_leftovers(item) for key, item in reply.items()}
        return [item for item in reply if not self._is_leftover(item)] if isinstance(reply, list) else reply
