"""Turns a seed into episodes, and their differences into a report."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import length_hint

from differential import column_statistics, constraints, databases, listings, partitions, privileges, tables
from differential.deliberate import Difference
from differential.episode import Episode, Step
from differential.pair import Pair, Parted

SUBJECTS = {
    tables: 40,
    partitions: 50,
    listings: 100,
    column_statistics: 40,
    constraints: 30,
    databases: 30,
    privileges: 40,
}
_MOST_EPISODES = 6


def _prepare(e: Episode) -> None:
    if e.catalog not in (None, "hive"):
        databases.create_catalog(e, e.catalog)
    for name in e.databases:
        databases.create_database(e, name)
    tables.create(e, partitioned=True)
    (first,) = e.tables.values()
    partitions.add_many(e, first)
    tables.create(e, partitioned=False)


def _step(e: Episode, weights: dict[Step, int]) -> None:
    e.random.choices(list(weights), list(weights.values()))[0](e)


def _play(e: Episode, subject: dict[Step, int], turns: Iterator[int]) -> None:
    """Dwells on one subject, while tables and partitions change under it."""
    _prepare(e)
    if subject is partitions.STEPS:
        tables.create_twin(e, next(iter(e.tables.values())))
    for _ in turns:
        e.careful = False
        _step(e, subject if e.chance(0.85) else e.pick([tables.STEPS, partitions.STEPS]))
    e.careful = True
    for name in e.databases:
        databases.drop_database(e, name)


def run_seed(pair: Pair, seed: int) -> None:
    """Gives each subject its number of steps. If the servers part, a new episode takes the remaining ones."""
    numbers = itertools.count(1)
    for subject, steps in SUBJECTS.items():
        turns = iter(range(steps))
        for _ in range(_MOST_EPISODES):
            with suppress(Parted):
                _play(Episode(pair, seed, next(numbers)), subject.STEPS, turns)
            if not length_hint(turns):
                break


def report(differences: Sequence[Difference]) -> str:
    """The first difference of each method and place."""
    first = {(each.method, each.where): each for each in reversed(differences)}
    return "\n".join(
        f"{each.episode} {each.method}{each.arguments!r:.1500}\n"
        f"  after {[method for method, _ in each.earlier_writes[-3:]]}, at {each.where}\n"
        f"  Hive: {each.hive!r:.500} {_error(each.replies[0])}\n"
        f"  Skep: {each.skep!r:.500} {_error(each.replies[1])}"
        for each in reversed(first.values())
    )


def _error(reply: object) -> str:
    return f"({reply!s:.300})" if isinstance(reply, Exception) else ""
