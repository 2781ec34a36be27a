"""Runs clients and faults until the goals are met, then audits and checks.

A run ends by counts and not by time, so a slow machine makes it longer and no weaker.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass

from faults.audit import audit
from faults.catalog import create_tables
from faults.checker import Violation, check
from faults.clients import Shared, Worker
from faults.cluster import LEASE_SECONDS, Cluster, Door
from faults.history import History, Outcome, Remains
from faults.injectors import Fault
from faults.session import Session, Surprise, Trouble
from harness.thrift import ThriftError

Step = Callable[[Worker], None]

FAULTS = "faults"
# Covers the rounding of the server's clock, and its drift from ours.
_CLOCK_MARGIN_SECONDS = 0.05
_RECOVERY_SECONDS = 60
_COMMITS_BETWEEN_FAULTS = (5, 20)


@dataclass(frozen=True)
class Plan:
    seed: int
    clients: Sequence[tuple[Door, Step]]
    lanes: Sequence[Mapping[str, Fault]]
    """The faults of one lane come in turn, and lanes overlap."""
    goals: Mapping[str, int]
    """The least that `tally` must count."""
    tables: int = 6
    deadline: float = 300


@dataclass(frozen=True)
class Report:
    counts: Counter[str]
    unmet: dict[str, int]
    violations: list[Violation]
    seconds: float

    def __str__(self) -> str:
        lines = [f"{self.seconds:.0f} s", *(f"{count:7} {name}" for name, count in sorted(self.counts.items()))]
        for rule, count in Counter(violation.rule for violation in self.violations).items():
            details = [violation.detail for violation in self.violations if violation.rule is rule]
            lines += [f"{count} times {rule}:", *(f"    {detail}" for detail in details[:3])]
        return "\n".join(lines)


def tally(history: History, struck: Sequence[str]) -> Counter[str]:
    counts = Counter(f"fault: {name}" for name in struck)
    counts[FAULTS] = len(struck)
    counts.update(f"read: {read.kind}" for read in history.reads)
    counts["locks held"] = len({grant.holder for grant in history.grants})
    counts["events followed"] = sum(len(poll.events) for poll in history.polls)
    attempts = list(history.attempts)
    counts["resends"] = len(attempts) - len({attempt.commit for attempt in attempts})
    for _, kind, outcome in {(attempt.commit, attempt.kind, attempt.outcome) for attempt in attempts}:
        counts.update([f"{outcome}", f"{outcome}: {kind}"])
    return counts


def _unmet(goals: Mapping[str, int], counts: Counter[str]) -> dict[str, int]:
    return {name: least for name, least in goals.items() if counts[name] < least}


def _unknown_outcomes(history: History, remains: Remains) -> Counter[str]:
    applied = {version.commit for lineage in remains.lineages.values() for version in lineage}
    unknown = {attempt.commit for attempt in history.attempts if attempt.outcome is Outcome.UNKNOWN}
    return Counter("unknown, and applied" if commit in applied else "unknown, and not applied" for commit in unknown)


def _work(shared: Shared, door: Door, step: Step, dice: random.Random, stop: threading.Event) -> None:
    with closing(Session(shared.cluster.doors[door], dice)) as session:
        worker = Worker(shared, door, session, dice)
        while not stop.wait(dice.uniform(0, 0.1)):
            try:
                step(worker)
            except Trouble:
                continue
            except (Surprise, ThriftError) as error:
                shared.history.surprises.append(f"{step.__name__}: {error}")


def _await_commits(history: History, commits: int, stop: threading.Event) -> None:
    """Waits for acknowledged commits, so that faults do not crowd out the work on a slow machine."""
    start = len(history.attempts)
    while not stop.wait(0.05):
        if sum(attempt.outcome is Outcome.ACKNOWLEDGED for attempt in history.attempts[start:]) >= commits:
            return


def _inflict(
    shared: Shared, lane: Mapping[str, Fault], dice: random.Random, stop: threading.Event, struck: list[str]
) -> None:
    """Deals the faults like cards, so that each kind comes up soon. One that misses is tried again."""
    deck: list[str] = []
    while not stop.is_set():
        deck = deck or dice.sample(list(lane), len(lane))
        if lane[deck[-1]](shared.cluster, dice):
            struck.append(deck.pop())
            _await_commits(shared.history, dice.randint(*_COMMITS_BETWEEN_FAULTS), stop)


def _read_everywhere(shared: Shared) -> None:
    """Each server must recover by itself, and its caches must then be right."""
    dice, deadline = random.Random(0), time.monotonic() + _RECOVERY_SECONDS
    for door, node in ((door, node) for door, nodes in shared.cluster.doors.items() for node in nodes):
        with closing(Session([node], dice)) as session:
            for name in shared.tables:
                while True:
                    with suppress(Trouble):
                        Worker(Shared(shared.cluster, [name], shared.history), door, session, dice).rest_read()
                        break
                    assert time.monotonic() < deadline, f"{node.server.folder.name} has not recovered"
                    time.sleep(0.1)


def run(cluster: Cluster, plan: Plan) -> Report:
    history = History(lease=LEASE_SECONDS - _CLOCK_MARGIN_SECONDS)
    shared = Shared(cluster, [f"t{number}" for number in range(plan.tables)], history)
    create_tables(cluster.replicas[0].server, shared.tables)
    struck: list[str] = []
    stop, began = threading.Event(), time.monotonic()

    def dice(role: str, number: int) -> random.Random:
        return random.Random(f"{plan.seed} {role} {number}")

    with ThreadPoolExecutor(len(plan.clients) + len(plan.lanes)) as pool:
        tasks = [pool.submit(_work, shared, *x, dice("client", n), stop) for n, x in enumerate(plan.clients)]
        tasks += [pool.submit(_inflict, shared, x, dice("lane", n), stop, struck) for n, x in enumerate(plan.lanes)]
        try:
            while _unmet(plan.goals, tally(history, struck)) and time.monotonic() < began + plan.deadline:
                if wait(tasks, 0.5, FIRST_EXCEPTION).done:
                    break
        finally:
            stop.set()
    for task in tasks:
        task.result()
    seconds = time.monotonic() - began

    _read_everywhere(shared)
    remains = audit(cluster, shared.tables)
    counts = tally(history, struck) + _unknown_outcomes(history, remains)
    return Report(counts, _unmet(plan.goals, counts), check(history, remains), seconds)
