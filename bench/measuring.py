"""Running the load client until a server is steady, and counting the CPU that the server spends."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.system import children, run

_STEADY_ROUNDS = 3
_STEADY_GAIN = 1.03


@dataclass(frozen=True)
class Figures:
    """Times are in seconds."""

    rate: float
    p50: float
    p99: float
    cpu_per_call: float


def _cpu_seconds(pids: Iterable[int]) -> float:
    """What the processes and their descendants, living or ended, have used."""
    total = 0.0
    for pid in pids:
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue  # it ended meanwhile
        total += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK") + _cpu_seconds(children(pid))
    return total


def run_round(load_command: Sequence[str | Path], pids: Sequence[int]) -> Figures:
    before = _cpu_seconds(pids)
    report = json.loads(run(load_command))
    cpu = _cpu_seconds(pids) - before
    return Figures(report["calls"] / report["seconds"], report["p50"], report["p99"], cpu / report["calls"])


def warm_up(next_round: Callable[[], Figures], most_rounds: int) -> bool:
    """Runs rounds until several in a row are no faster than an earlier one. Returns whether that happened."""
    rates: list[float] = []
    for _ in range(most_rounds):
        rates.append(next_round().rate)
        print(f"  warming: {rates[-1]:,.0f} calls/s", file=sys.stderr)
        earlier, latest = rates[:-_STEADY_ROUNDS], rates[-_STEADY_ROUNDS:]
        if earlier and max(latest) < max(earlier) * _STEADY_GAIN:
            return True
    return False
