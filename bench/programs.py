"""The two programs of ours that the benchmark runs."""

import os
import sys
from functools import cache
from pathlib import Path

from harness.system import ROOT, prepare_rust, run

Arguments = list[str | Path]


@cache
def _program(package: str, variable: str) -> Path:
    if given := os.environ.get(variable):
        return Path(given).resolve()
    print(f"Building {package}", file=sys.stderr)
    prepare_rust()
    run(["cargo", "build", "--locked", "--release", "--workspace"], cwd=ROOT, timeout=3600)
    return ROOT / "target" / "release" / package


def skep_binary() -> Path:
    return _program("skep", "SKEP_BINARY")


def load_command(port: int, work: Arguments, clients: int = 1, seconds: float | None = None) -> Arguments:
    limit = [] if seconds is None else [f"--milliseconds={round(seconds * 1000)}"]
    return [_program("skep-load", "SKEP_LOAD_BINARY"), f"--port={port}", f"--clients={clients}", *limit, *work]
