"""What the clients saw, and what was left at the end. Times are seconds of one monotonic clock.

A subject is an Iceberg table or a Hive partition. Its state is a location: of the metadata file, or of the directory.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum

ABSENT = ""
"""The state of each subject before its first version."""


class Outcome(StrEnum):
    ACKNOWLEDGED = "acknowledged"
    CONFLICT = "conflict"
    """409, or Hive's wording. The client may delete its files, so no copy of the commit may ever apply."""
    FAILED = "failed"
    """An error which says that this copy was not applied."""
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Attempt:
    """One sending of a commit. A resend has the same `commit`."""

    commit: int
    subjects: tuple[str, ...]
    began: float
    ended: float
    outcome: Outcome
    kind: str = ""
    waits_for_locks: bool = False
    rewrites: bool = False
    """An alter without a condition. As in Hive, a resend writes the same row again, and that is an event too."""
    answer: str = ""


@dataclass(frozen=True)
class Read:
    """One reply, which may show several subjects."""

    states: Mapping[str, str]
    began: float
    ended: float
    kind: str = ""


@dataclass(frozen=True)
class Grant:
    """A reply which says that an exclusive lock is held, and renews it: ACQUIRED, or a heartbeat after that."""

    holder: int
    """The client's own number for its `lock` call, since a faulty server may give two the same id."""
    subject: str
    began: float
    ended: float


@dataclass(frozen=True)
class Event:
    id: int
    states: Mapping[str, str]


@dataclass(frozen=True)
class Poll:
    """The reply to a request for the events after an id."""

    after: int
    events: Sequence[Event]


@dataclass
class History:
    lease: float
    """How long a lock certainly lasts after a renewal was sent."""
    attempts: list[Attempt] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    grants: list[Grant] = field(default_factory=list)
    lock_ids: list[int] = field(default_factory=list)
    """The id in each reply to `lock`."""
    releases: dict[int, float] = field(default_factory=dict)
    """When each holder's first `unlock` was sent, whatever became of it."""
    polls: list[Poll] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    """Answers that no fault excuses, such as 404 for a table that exists."""


@dataclass(frozen=True)
class Version:
    state: str
    commit: int | None
    """None for a table's creation."""


@dataclass(frozen=True)
class Remains:
    """The store and the warehouse, once everything has stopped."""

    lineages: Mapping[str, Sequence[Version]]
    """Each subject's versions, oldest first. They come from the files and the rows, not from the events."""
    events: Sequence[Event]
    locations: Set[str]
    """The files and directories that exist."""
