"""Judges a history against the promises. It does no I/O, and reads no clock."""

import itertools
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from faults.history import ABSENT, Attempt, Grant, History, Outcome, Remains, Version


class Rule(StrEnum):
    LOST = "an acknowledged commit was lost"
    REFUSED = "a refused commit was applied"
    TWICE = "a commit was applied twice"
    UNSENT = "a commit that nobody sent was applied"
    TORN = "a commit was applied or seen in part"
    STALE = "a read was stale"
    PHANTOM = "a read saw a state that did not last"
    TWO_HOLDERS = "an exclusive lock had two holders"
    LOCK_ID_REUSED = "two locks had one id"
    PAST_A_LOCK = "a REST commit passed a held lock"
    EVENT_GAP = "event ids have a gap"
    EVENT_MISMATCH = "events and changes differ"
    MISSING_FILE = "a location that was read does not exist"
    SURPRISE = "an answer that no fault excuses"


@dataclass(frozen=True)
class Violation:
    rule: Rule
    detail: str


@dataclass(frozen=True)
class _Hold:
    """A time throughout which a lock was certainly held."""

    holder: int
    start: float
    end: float


class _Floor:
    """The newest position of one subject that some client knew of, at each moment."""

    def __init__(self, sightings: list[tuple[float, int]]) -> None:
        ordered = sorted(sightings)
        self._times = [time for time, _ in ordered]
        self._positions = [0, *itertools.accumulate((position for _, position in ordered), max)]

    def before(self, time: float) -> int:
        return self._positions[bisect_left(self._times, time)]

    def reached(self, position: int) -> float:
        index = bisect_left(self._positions, position)
        return self._times[index - 1] if index < len(self._positions) else math.inf


class _Case:
    """A history with its indexes. A position counts a subject's versions from 1, and is 0 while it is absent."""

    def __init__(self, history: History, remains: Remains) -> None:
        self.history, self.remains = history, remains
        self.commits: dict[int, list[Attempt]] = defaultdict(list)
        for attempt in history.attempts:
            self.commits[attempt.commit].append(attempt)
        self.landings: dict[int, dict[str, int]] = {}
        self._positions: dict[tuple[str, str], int] = {}
        for subject, lineage in remains.lineages.items():
            for position, version in enumerate(lineage, 1):
                self._positions[subject, version.state] = position
                if version.commit is not None:
                    self.landings.setdefault(version.commit, {}).setdefault(subject, position)
        self.joint = {commit: landing for commit, landing in self.landings.items() if len(landing) > 1}

    def position(self, subject: str, state: str) -> int | None:
        return 0 if state == ABSENT else self._positions.get((subject, state))

    def holds(self) -> dict[str, list[_Hold]]:
        """A lock is held from its first grant until its release is sent, or a lease after its last renewal was sent.

        An expired lock is never renewed, so a renewal vouches for all the time before it.
        """
        grants: dict[tuple[str, int], list[Grant]] = defaultdict(list)
        for grant in self.history.grants:
            grants[grant.subject, grant.holder].append(grant)
        holds = defaultdict(list)
        for (subject, holder), replies in grants.items():
            start = min(reply.ended for reply in replies)
            expiry = max(reply.began for reply in replies) + self.history.lease
            end = min(expiry, self.history.releases.get(holder, math.inf))
            if start < end:
                holds[subject].append(_Hold(holder, start, end))
        return {subject: sorted(each, key=lambda hold: hold.start) for subject, each in holds.items()}


def _outcomes(case: _Case) -> Iterator[Violation]:
    for commit, attempts in case.commits.items():
        outcomes = {attempt.outcome for attempt in attempts}
        landed, meant = set(case.landings.get(commit, ())), set(attempts[0].subjects)
        if Outcome.ACKNOWLEDGED in outcomes and not landed >= meant:
            yield Violation(Rule.LOST, f"not in {meant - landed}: {attempts}")
        if landed and (Outcome.CONFLICT in outcomes or outcomes == {Outcome.FAILED}):
            yield Violation(Rule.REFUSED, f"in {landed}: {attempts}")
        if landed and landed != meant:
            yield Violation(Rule.TORN, f"in {landed}: {attempts}")
    for commit in case.landings.keys() - case.commits.keys():
        yield Violation(Rule.UNSENT, f"commit {commit} is in {case.landings[commit]}")
    for subject, lineage in case.remains.lineages.items():
        for repeated, count in Counter(version.commit for version in lineage).items():
            if count > 1:
                yield Violation(Rule.TWICE, f"commit {repeated} is in {subject} {count} times")


def _floors(case: _Case) -> dict[str, _Floor]:
    sightings: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for attempt in case.history.attempts:
        if attempt.outcome is Outcome.ACKNOWLEDGED:
            for subject, landed in case.landings.get(attempt.commit, {}).items():
                sightings[subject].append((attempt.ended, landed))
    for read in case.history.reads:
        for subject, state in read.states.items():
            sightings[subject].append((read.ended, case.position(subject, state) or 0))
    # Once a commit has been seen in one of its subjects, it is due in all of them.
    alone = {subject: _Floor(sightings[subject]) for subject in case.remains.lineages}
    for landing in case.joint.values():
        seen = min(alone[subject].reached(position) for subject, position in landing.items())
        for subject, position in landing.items():
            sightings[subject].append((seen, position))
    return {subject: _Floor(each) for subject, each in sightings.items()}


def _reads(case: _Case) -> Iterator[Violation]:
    floors = _floors(case)
    for read in case.history.reads:
        for subject, state in read.states.items():
            position, due = case.position(subject, state), floors[subject].before(read.began)
            if position is None:
                yield Violation(Rule.PHANTOM, f"{subject} never had {state}: {read}")
            elif position < due:
                yield Violation(Rule.STALE, f"version {position} of {subject}, after {due} was known: {read}")


def _snapshots(case: _Case) -> Iterator[Violation]:
    joint_in = defaultdict(list)
    for commit, landing in case.joint.items():
        for subject in landing:
            joint_in[subject].append(commit)
    for read in (read for read in case.history.reads if len(read.states) > 1):
        seen = {subject: case.position(subject, state) for subject, state in read.states.items()}
        known = {subject: position for subject, position in seen.items() if position is not None}
        for commit in {commit for subject in known for commit in joint_in[subject]}:
            landing = case.joint[commit]
            if len({known[subject] >= landing[subject] for subject in landing if subject in known}) > 1:
                yield Violation(Rule.TORN, f"one reply shows a part of commit {commit}: {read}")


def _locks(case: _Case) -> Iterator[Violation]:
    for lock, count in Counter(case.history.lock_ids).items():
        if count > 1:
            yield Violation(Rule.LOCK_ID_REUSED, f"{count} calls got the id {lock}")
    holds = case.holds()
    for subject, ordered in holds.items():
        # If any two overlap, two neighbours do.
        for earlier, later in itertools.pairwise(ordered):
            if later.start < earlier.end:
                yield Violation(Rule.TWO_HOLDERS, f"{subject}: {earlier} and {later}")
    for attempts in case.commits.values():
        first = attempts[0]
        acknowledged = [attempt.ended for attempt in attempts if attempt.outcome is Outcome.ACKNOWLEDGED]
        if first.waits_for_locks and acknowledged:
            for hold in itertools.chain(*(holds.get(subject, ()) for subject in first.subjects)):
                if hold.start < first.began and acknowledged[0] < hold.end:
                    yield Violation(Rule.PAST_A_LOCK, f"within {hold}: {attempts}")


def _most_events(case: _Case, version: Version) -> int:
    attempts = case.commits.get(version.commit or 0, [])
    return max(1, sum(attempt.rewrites for attempt in attempts))


def _events(case: _Case) -> Iterator[Violation]:
    log = case.remains.events
    for after, events in [(0, log), *((poll.after, poll.events) for poll in case.history.polls)]:
        for expected, event in enumerate(events, after + 1):
            if event.id != expected:
                yield Violation(Rule.EVENT_GAP, f"event {event.id} came in place of {expected}")
                break
    by_id = {event.id: event for event in log}
    for event in (event for poll in case.history.polls for event in poll.events):
        if by_id.get(event.id) != event:
            yield Violation(Rule.EVENT_MISMATCH, f"{event} was read, and the log now has {by_id.get(event.id)}")
    announced = defaultdict(list)
    for event in log:
        for subject, state in event.states.items():
            announced[subject].append(state)
    for subject in announced.keys() | case.remains.lineages.keys():
        runs = [(state, len(list(run))) for state, run in itertools.groupby(announced[subject])]
        for run, version in itertools.zip_longest(runs, case.remains.lineages.get(subject, ())):
            if not run or not version or run[0] != version.state or run[1] > _most_events(case, version):
                yield Violation(Rule.EVENT_MISMATCH, f"{subject} has the events {run} where it became {version}")
                break


def _locations(case: _Case) -> Iterator[Violation]:
    read = {state for each in case.history.reads for state in each.states.values()}
    live = {version.state for lineage in case.remains.lineages.values() for version in lineage}
    for location in sorted((read | live) - {ABSENT} - set(case.remains.locations)):
        yield Violation(Rule.MISSING_FILE, location)


_CHECKS: list[Callable[[_Case], Iterator[Violation]]] = [_outcomes, _reads, _snapshots, _locks, _events, _locations]


def check(history: History, remains: Remains) -> list[Violation]:
    case = _Case(history, remains)
    surprises = [Violation(Rule.SURPRISE, surprise) for surprise in history.surprises]
    return [violation for rule in _CHECKS for violation in rule(case)] + surprises
