"""The checker of the fault runs, on small histories: a right one, and that one spoiled for each rule."""

from dataclasses import replace

import pytest

from faults.checker import Rule, check
from faults.history import ABSENT, Attempt, Event, Grant, History, Outcome, Poll, Read, Remains, Version

ACKNOWLEDGED, CONFLICT, FAILED, UNKNOWN = Outcome
LEASE = 10


class Case:
    """Tables a and b. Commit 1 changes a, from time 10 to 11. Commit 2 changes both, from 20 to 21, unanswered."""

    def __init__(self):
        self.history = History(LEASE)
        self.lineages, self.events, self.locations = {}, [], set()
        self.apply(None, "a", "b")
        self.send(1, "a", 10, ACKNOWLEDGED, waits_for_locks=True)
        self.apply(1, "a")
        self.send(2, "ab", 20, UNKNOWN)
        self.apply(2, "a", "b")

    def apply(self, commit, *subjects):
        """The states of a are a0, a1 and so on."""
        for subject in subjects:
            lineage = self.lineages.setdefault(subject, [])
            lineage.append(Version(f"{subject}{len(lineage)}", commit))
            self.locations.add(lineage[-1].state)
            self.announce(subject, lineage[-1].state)

    def announce(self, subject, state):
        self.events.append(Event(len(self.events) + 1, {subject: state}))

    def send(self, commit, subjects, time, outcome, **more):
        self.history.attempts.append(Attempt(commit, tuple(subjects), time, time + 1, outcome, **more))

    def read(self, time, **states):
        self.history.reads.append(Read(states, time, time + 1))

    def grant(self, holder, time, subject="a", took=1):
        self.history.grants.append(Grant(holder, subject, time, time + took))

    def broken(self):
        remains = Remains(self.lineages, self.events, self.locations)
        return {violation.rule for violation in check(self.history, remains)}


@pytest.fixture
def case():
    made = Case()
    assert made.broken() == set()
    return made


@pytest.mark.parametrize(
    ("outcomes", "if_applied", "if_not"),
    [
        ([ACKNOWLEDGED], set(), {Rule.LOST}),
        ([UNKNOWN], set(), set()),
        ([CONFLICT], {Rule.REFUSED}, set()),
        ([FAILED, FAILED], {Rule.REFUSED}, set()),
        ([UNKNOWN, FAILED], set(), set()),
        ([UNKNOWN, CONFLICT], {Rule.REFUSED}, set()),
        ([FAILED, ACKNOWLEDGED], set(), {Rule.LOST}),
        ([ACKNOWLEDGED, CONFLICT], {Rule.REFUSED}, {Rule.LOST}),
    ],
)
def test_what_each_answer_promises(case, outcomes, if_applied, if_not):
    for time, outcome in enumerate(outcomes, 30):
        case.send(3, "a", time, outcome)
    assert case.broken() == if_not
    case.apply(3, "a")
    assert case.broken() == if_applied


def test_a_commit_applied_twice(case):
    case.apply(1, "a")
    assert case.broken() == {Rule.TWICE}


def test_a_commit_that_nobody_sent(case):
    case.apply(3, "a")
    assert case.broken() == {Rule.UNSENT}


def test_a_transaction_applied_in_part(case):
    case.send(3, "ab", 30, UNKNOWN)
    case.apply(3, "b")
    assert case.broken() == {Rule.TORN}


def test_a_reply_that_shows_part_of_a_transaction(case):
    case.read(20, a="a1", b="b0")
    case.read(20, a="a2", b="b1")
    assert case.broken() == set()
    case.read(20, a="a1", b="b1")
    assert case.broken() == {Rule.TORN}


@pytest.mark.parametrize(
    ("first", "second", "ended"),
    [({}, {"a": "a0"}, 11), ({"a": "a2"}, {"a": "a1"}, 31), ({"a": "a2"}, {"b": "b0"}, 31)],
    ids=["after an acknowledgement", "after another read", "after a read of the transaction's other table"],
)
def test_a_stale_read(case, first, second, ended):
    case.read(30, **first)
    case.read(ended - 0.1, **second)
    assert case.broken() == set()
    case.read(ended + 0.1, **second)
    assert case.broken() == {Rule.STALE}


def test_a_partition_that_is_absent_after_it_was_added(case):
    case.send(3, "pq", 30, ACKNOWLEDGED)
    case.apply(3, "p", "q")
    case.read(30.5, p=ABSENT, q=ABSENT, never=ABSENT)
    assert case.broken() == set()
    case.read(32, p=ABSENT, q=ABSENT)
    assert case.broken() == {Rule.STALE}


def test_a_read_of_a_state_that_did_not_last(case):
    case.locations.add("elsewhere")
    case.read(30, a="elsewhere")
    assert case.broken() == {Rule.PHANTOM}


def test_a_missing_file(case):
    case.locations.remove("a1")
    assert case.broken() == {Rule.MISSING_FILE}


def test_a_pointer_that_was_read_and_names_no_file(case):
    case.read(30, a="elsewhere")
    assert case.broken() == {Rule.PHANTOM, Rule.MISSING_FILE}


def test_two_holders(case):
    case.grant(1, 30)
    case.grant(2, 35, "b")
    assert case.broken() == set()
    case.grant(3, 35)
    assert case.broken() == {Rule.TWO_HOLDERS}
    case.history.releases[1] = 35.5
    assert case.broken() == set()


def test_an_id_given_to_two_locks(case):
    case.history.lock_ids += [7, 8, 7]
    assert case.broken() == {Rule.LOCK_ID_REUSED}


def test_a_lease_counts_from_when_its_renewal_was_sent(case):
    case.grant(1, 30, took=5)
    case.grant(2, 30 + LEASE)
    assert case.broken() == set()
    case.grant(1, 45)
    assert case.broken() == {Rule.TWO_HOLDERS}


def test_a_grant_that_arrives_after_its_lease_is_no_hold(case):
    case.grant(1, 30, took=LEASE + 5)
    case.grant(2, 30 + LEASE)
    assert case.broken() == set()


def test_a_rest_commit_within_anothers_lock(case):
    case.grant(1, 5)
    case.history.releases[1] = 10.5
    case.grant(2, 15)
    assert case.broken() == set()
    case.history.releases[1] = 12
    assert case.broken() == {Rule.PAST_A_LOCK}


def test_a_gap_in_the_log(case):
    case.events[-1] = replace(case.events[-1], id=len(case.events) + 1)
    assert case.broken() == {Rule.EVENT_GAP}


def test_a_gap_that_only_a_follower_saw(case):
    case.history.polls.append(Poll(1, case.events[1:3]))
    assert case.broken() == set()
    case.history.polls.append(Poll(3, case.events[4:]))
    assert case.broken() == {Rule.EVENT_GAP}


def test_an_event_that_changed_after_it_was_read(case):
    case.history.polls.append(Poll(2, [Event(3, {"b": "b1"})]))
    assert case.broken() == {Rule.EVENT_MISMATCH}


def test_a_change_without_an_event(case):
    case.events.pop()
    assert case.broken() == {Rule.EVENT_MISMATCH}


@pytest.mark.parametrize("state", ["a2", "a3"], ids=["repeated", "never applied"])
def test_an_event_without_a_change(case, state):
    case.send(2, "ab", 30, ACKNOWLEDGED)
    case.announce("a", state)
    assert case.broken() == {Rule.EVENT_MISMATCH}


def test_each_sending_of_an_unconditional_alter_may_have_one_event(case):
    case.send(3, "a", 30, UNKNOWN, rewrites=True)
    case.send(3, "a", 32, ACKNOWLEDGED, rewrites=True)
    case.apply(3, "a")
    case.announce("a", "a3")
    assert case.broken() == set()
    case.announce("a", "a3")
    assert case.broken() == {Rule.EVENT_MISMATCH}


def test_a_surprise(case):
    case.history.surprises.append("404")
    assert case.broken() == {Rule.SURPRISE}
