"""What an engine's statements did, as seen on the server and in the warehouse."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests

from harness.server import Skep

_CALLS = re.compile(r'^skep_thrift_calls_total\{method="(\w+)",outcome="(\w+)"\} (\d+)$', re.MULTILINE)


def _calls_so_far(skep: Skep) -> Counter[tuple[str, str]]:
    metrics = requests.get(f"{skep.rest_uri}/metrics", timeout=30).text
    return Counter({(method, outcome): int(count) for method, outcome, count in _CALLS.findall(metrics)})


@contextmanager
def thrift_calls(skep: Skep) -> Iterator[Counter[tuple[str, str]]]:
    """After the block, the counter holds its calls by method and outcome (`ok` or `error`)."""
    before = _calls_so_far(skep)
    calls: Counter[tuple[str, str]] = Counter()
    yield calls
    calls.update(_calls_so_far(skep) - before)


def data_folders(root: Path) -> list[str]:
    """The folders that hold a data file, relative to `root`, which itself is `.`."""
    files = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return sorted({str(file.parent) for file in files if not any(part[0] in "._" for part in file.parts)})
