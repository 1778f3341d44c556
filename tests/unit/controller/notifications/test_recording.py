import json
import math

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import notifier
from apis.meta import ObjectMeta
from apis.notices import Notice, NotifierStatus
from controller.notifications import cursors, outbox, recording
from controller.notifications.occurrences import Occurrence
from controller.notifications.recording import NotifierNews

NOW = 10_000
FRESH = NotifierStatus(uid="n")


def occurrence(mark="m", event="failed", at=NOW, namespace="shop", labels=None, **fields):
    return Occurrence(mark, at, Notice("", event, namespace, mark), labels or {}, **fields)


def wanted(*found):
    return [(each, each.notice.event) for each in found]


def record(status=FRESH, now=NOW, shard="", **news):
    return recording.record(status, NotifierNews(shard, 0, **news), now)[0]


def told(status):
    return [notice.name for notice in status.outbox]


def read(namespace="shop", **spec):
    raw = msgspec.Raw(json.dumps({"secret": "s", "format": "json", **spec}).encode())
    return notifier.read(notifier.StoredNotifier(ObjectMeta("team", namespace), raw), "home")


PROD = {"matchLabels": {"tier": "prod"}}
ROLLBACK = occurrence(event="rolledBack", completes=True)
JUDGED = {
    "by default": ("shop", {}, occurrence(), "failed"),
    "not completed by default": ("shop", {}, occurrence(event="completed"), None),
    "selected": ("shop", {"selector": PROD}, occurrence(labels={"tier": "prod"}), "failed"),
    "not selected": ("shop", {"selector": PROD}, occurrence(), None),
    "home, with no namespaceSelector": ("home", {}, occurrence(), None),
    "every namespace": ("home", {"namespaceSelector": {}}, occurrence(), "failed"),
    "other namespaces": ("home", {"namespaceSelector": PROD}, occurrence(), None),
    "a tenant's namespaceSelector": ("shop", {"namespaceSelector": {}}, occurrence(), None),
    "a rollback": ("shop", {"events": ["completed", "rolledBack"]}, ROLLBACK, "rolledBack"),
    "a rollback as completed": ("shop", {"events": ["completed"]}, ROLLBACK, "completed"),
    "a failed probation is not": ("shop", {"events": ["completed"]}, occurrence(event="rolledBack"), None),
}


@pytest.mark.parametrize(("namespace", "spec", "found", "event"), JUDGED.values(), ids=JUDGED)
def test_what_a_notifier_wants(namespace, spec, found, event):
    assert recording.judge(read(namespace, **spec), namespace, found, {"tier": "test"}) == (found, event)


def test_what_was_not_wanted_is_not_told_once_it_would_be():
    ending, wait = occurrence("e"), occurrence("w", "stuck")
    status = record(endings=[(ending, None)], waits=[(wait, None)])
    assert told(record(status, endings=wanted(ending), waits=wanted(wait))) == []


def test_a_wait_from_before_the_notifier_is_not_told_by_any_shard():
    status = FRESH
    for shard in "ab":
        waits = wanted(occurrence(f"old-{shard}", "stuck"), occurrence(f"new-{shard}", "stuck"))
        status = record(status, shard=shard, waits=waits, earlier_waits=frozenset({f"old-{shard}"}))
    assert [(notice.name, notice.shard) for notice in status.outbox] == [("new-a", "a"), ("new-b", "b")]


def test_stuck_is_told_once_it_has_lasted_and_again_after_a_recovery():
    first, again = (wanted(occurrence(event="stuck", episode=episode)) for episode in "12")
    status, due_at = recording.record(FRESH, NotifierNews("", 0, waits=first, stuck_seconds=30), NOW + 30)
    assert (told(status), due_at) == ([], NOW + 31)
    status, due_at = recording.record(status, NotifierNews("", 0, waits=first, stuck_seconds=30), due_at)
    assert (told(status), due_at) == (["m"], math.inf)
    assert record(status, NOW + 9999, waits=first) == status
    assert len({notice.id for notice in record(record(status), waits=again).outbox}) == 2


def test_waits_that_find_no_room_are_counted_and_told_later(monkeypatch):
    monkeypatch.setattr(cursors, "MAX_WAITING", 2)
    waits = wanted(*(occurrence(mark, "approval") for mark in "abc"))
    status = record(waits=waits)
    assert (told(status), status.cursors[0].untold) == (["a", "b"], 1)
    status = record(status, waits=waits[1:])
    assert (told(status), status.cursors[0].untold) == (["a", "b", "c"], 0)


def test_a_restored_status_is_discarded():
    old = record(endings=wanted(occurrence()))
    own, restored = (notifier.StoredNotifier(ObjectMeta(uid=uid), status=old) for uid in ("n", "other"))
    assert (recording.own_status(own), recording.own_status(restored)) == (old, NotifierStatus(uid="other"))


def test_an_edit_ends_the_pause_and_a_mended_spec_is_no_longer_blamed():
    paused = NotifierStatus(1, retry_at="2100-01-01T00:00:00Z")
    assert recording.observed(paused, 1, read(), NOW).retry_at
    broken = recording.observed(paused, 2, read(evnts=[]), NOW)
    assert (broken.retry_at, [c.status for c in broken.conditions]) == (None, ["False", "False"])
    assert [(c.type, c.status) for c in recording.observed(broken, 3, read(), NOW).conditions] == [
        ("Valid", "True")
    ]


@given(
    st.lists(st.tuples(st.sampled_from(["end", "write", "crash"]), st.integers(0, 900), st.integers(0, 60)))
)
def test_through_any_crashes_each_ending_is_told_exactly_once(steps):
    """An ending's time may be up to a minute old when it is seen. A successor reads all that is stored."""
    status, now, stored, inbox, sent = record(), NOW, [], [], []
    for action, seconds, lag in [*steps, ("crash", 0, 0), ("write", 0, 0)]:
        now += seconds
        if action == "end":
            stored.append(occurrence(str(len(stored)), at=now - lag))
            inbox.append(stored[-1])
        elif action == "crash":
            inbox = [ending for ending in stored if ending.at > status.cursors[0].through]
        else:
            status, inbox = record(status, now, endings=wanted(*inbox)), []
            for notice in status.outbox:
                sent.append(notice.name)
                status = outbox.delivered(status, notice.id, now)
    assert sorted(sent) == sorted(ending.mark for ending in stored)


def test_a_wait_is_told_after_an_ending_of_the_same_second():
    ending, wait = occurrence("ending", at=NOW + 0.5), occurrence("wait", "approval")
    assert told(record(endings=wanted(ending), waits=wanted(wait))) == ["ending", "wait"]
