"""Running the load client until a server is steady, and counting the CPU and memory that the server spends."""

import json
import math
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.system import children, run
from programs import Arguments, load_command

_STEADY_ROUNDS = 3
_STEADY_GAIN = 1.03
_MOST_BATCHES = 4


@dataclass(frozen=True)
class Load:
    """`batch` gives the load client's work. It is called, untimed, before each run, and may set up what that needs.

    Work that ends by itself is run several times to fill a round. `check` is called after each run.
    """

    port: int
    clients: int
    batch: Callable[[], Arguments]
    check: Callable[[], None] = lambda: None
    floor: Arguments | None = None
    """The load client's arguments for the least that any server must do."""


@dataclass(frozen=True)
class Pace:
    seconds: float
    rounds: int
    warm_rounds: int


@dataclass
class Round:
    """Times are in seconds."""

    seconds: float = 0
    cpu: float = 0
    latencies: list[float] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)

    def add(self, report: str) -> None:
        figures = json.loads(report)
        self.seconds += figures["seconds"]
        self.latencies = sorted(self.latencies + [each / 1e6 for each in figures["microseconds"]])
        self.refusals.update(figures["refusals"])

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def percentile(self, percent: int) -> float:
        """By nearest rank."""
        return self.latencies[math.ceil(len(self.latencies) * percent / 100) - 1]


@dataclass(frozen=True)
class Result:
    """The median round's figures, with the range of all rounds' rates and their refusals."""

    rate: float
    slowest: float
    fastest: float
    p50: float
    p99: float
    cpu_per_call: float
    peak_bytes: int
    refusals: dict[str, int]
    steady: bool


def cpu_seconds(pids: Iterable[int]) -> float:
    """What the processes and their descendants, living or ended, have used."""
    total = 0.0
    for pid in pids:
        try:
            # The kernel's id for a process's CPU clock, which is finer than the ticks in /proc.
            own = time.clock_gettime((~pid << 3) | 2)
            ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        except OSError:
            continue  # it ended meanwhile
        total += own + sum(map(int, ended)) / os.sysconf("SC_CLK_TCK") + cpu_seconds(children(pid))
    return total


def memory(pid: int, figure: str = "VmRSS") -> int:
    found = re.search(rf"{figure}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024


def peak_memory(pid: int) -> int:
    return memory(pid, "VmHWM")


def reset_peak_memory(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def run_round(load: Load, seconds: float, pids: Sequence[int]) -> Round:
    done = Round()
    for _ in range(_MOST_BATCHES):
        work = load.batch()
        command = load_command(load.port, work, load.clients, None if "--once" in work else seconds)
        before = cpu_seconds(pids)
        report = run(command)
        done.cpu += cpu_seconds(pids) - before
        done.add(report)
        load.check()
        if done.seconds >= seconds:
            break
    return done


def _warm_up(next_round: Callable[[], Round], most_rounds: int) -> bool:
    """Runs rounds until several in a row are no faster than an earlier one. Returns whether that happened."""
    rates: list[float] = []
    for _ in range(most_rounds):
        rates.append(next_round().rate)
        print(f"  warming: {rates[-1]:,.1f} calls/s", file=sys.stderr)
        earlier, latest = rates[:-_STEADY_ROUNDS], rates[-_STEADY_ROUNDS:]
        if earlier and max(latest) < max(earlier) * _STEADY_GAIN:
            return True
    return False


def measure(load: Load, pace: Pace, servers: Sequence[int], others: Sequence[int] = (), jvm: bool = False) -> Result:
    """CPU is that of `servers` and `others`, and memory that of `servers`. Without a JVM, one short round warms."""
    pids = [*servers, *others]
    for pid in servers:
        reset_peak_memory(pid)
    if jvm:
        steady = _warm_up(lambda: run_round(load, pace.seconds, pids), pace.warm_rounds)
    else:
        steady = bool(run_round(load, pace.seconds / 5, pids))
    rounds = sorted((run_round(load, pace.seconds, pids) for _ in range(pace.rounds)), key=lambda each: each.rate)
    median = rounds[len(rounds) // 2]
    print(f"  {median.rate:,.1f} calls/s", file=sys.stderr)
    return Result(
        median.rate,
        rounds[0].rate,
        rounds[-1].rate,
        median.percentile(50),
        median.percentile(99),
        median.cpu / len(median.latencies),
        sum(map(peak_memory, servers)),
        dict(sum((each.refusals for each in rounds), Counter[str]())),
        steady,
    )
