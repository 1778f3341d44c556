import json

import msgspec
import pytest
from msgspec.structs import replace

from apis import names, reasons
from apis.causes import Cause
from apis.deploymentconfig import RolloutStatus
from apis.meta import format_time
from controller.notifications import occurrences
from tests.unit.observations import A, rc, seen, stored

NOW = 1000
BROKE = {"finishedAt": 900, "failure": "it broke", "cause": "hook"}
RUNNING = ("True", reasons.UPDATED, "")
GATED = {names.POLICY: json.dumps({"steps": [{"percent": 10, "approval": True}] * 2})}


def changed(revision, annotations=None, **fields):
    meta = revision.metadata
    return replace(
        revision, metadata=replace(meta, annotations=meta.annotations | (annotations or {}), **fields)
    )


def endings(revision, *others, config=None):
    return occurrences.endings(seen(config or stored(2), *others, revision), revision, NOW)


def waits(facts, *revisions, version="1"):
    config = stored(2, RUNNING)
    config = replace(config, status=replace(config.status, rollout=facts))
    config = replace(config, metadata=replace(config.metadata, resource_version=version))
    found = occurrences.waits(seen(config, *revisions), NOW)
    assert occurrences.is_waiting(config) or not found
    return found


ENDINGS = {
    "complete": (rc(2, finishedAt=900), ["completed"]),
    "a rollback": (rc(2, finishedAt=900, returning=True), ["rolledBack"]),
    "a rollback that failed": (rc(2, "Failed", returning=True, **BROKE), ["failed"]),
    "failed": (rc(2, "Failed", **BROKE), ["failed"]),
    "a retry that has yet to start": (rc(2, "New", **BROKE), ["failed"]),
    "a failed probation": (rc(2, "Failed", probation="Failed", **BROKE), ["failed", "rolledBack"]),
    "cancelled": (rc(2, "Failed", cancelled=True, **BROKE), []),
    "a retry after a cancel": (rc(2, "New", finishedAt=900, failure=names.CANCELLED_BY_USER), []),
    "running": (rc(2, "Running", startedAt=900), []),
    "rolled out by OpenShift": (rc(2), []),
    "a time in the future": (rc(2, finishedAt=1e300), []),
}


@pytest.mark.parametrize(("revision", "events"), ENDINGS.values(), ids=ENDINGS)
def test_what_a_revision_tells(revision, events):
    assert [ending.notice.event for ending in endings(revision, rc(1))] == events


def test_a_notice_has_the_facts():
    [ending] = endings(rc(2, "Failed", **BROKE))
    assert msgspec.json.decode(msgspec.json.encode(ending.notice)) == {
        "event": "failed",
        "namespace": "shop",
        "name": "web",
        "revision": 2,
        "at": format_time(900),
        "cause": "hook",
        "detail": "it broke",
        "trigger": "image change",
        "images": [{"container": "app", "image": A, "stream": ending.notice.images[0].stream}],
    }
    assert ending.notice.images[0].stream.endswith("/web")


@pytest.mark.parametrize(
    ("image", "shown"),
    [("acme/external-secret:1.2", "acme/external-secret:1.2"), ("me:hunter2@host/web", "")],
)
def test_an_image_is_passed_on_only_if_it_is_a_reference(image, shown):
    assert endings(rc(2, image=image, finishedAt=900))[0].notice.images[0].image == shown


def test_a_mark_outlives_a_retry_and_the_next_failure_has_its_own():
    first, reset, second = (
        endings(rc(2, phase, **BROKE | {"finishedAt": at}))[0].mark
        for phase, at in (("Failed", 900), ("New", 900), ("Failed", 950))
    )
    assert first == reset != second


@pytest.mark.parametrize(("ended_at", "is_told"), [(900, False), (950.5, False), (960, True)])
def test_a_restored_revision_tells_only_what_happened_here(ended_at, is_told):
    config = stored(2)
    config = replace(config, metadata=replace(config.metadata, uid="restored"))
    revision = changed(rc(2, finishedAt=ended_at), creation_timestamp=format_time(950))
    assert bool(endings(revision, config=config)) == is_told


STUCK = RolloutStatus(2, "not ready (private)", Cause.NOT_READY, stuck=True)
HELD = RolloutStatus(2, hold="approval")
AT_GATE = changed(rc(2, "Running", startedAt=800, holdStartedAt=900), GATED)
WAITS = {
    "stuck": (STUCK, [rc(2, "Running")], ["stuck"]),
    "stuck with no RC": (STUCK, [], ["stuck"]),
    "the status is behind the RC": (STUCK, [rc(2, "Failed")], []),
    "being cancelled": (STUCK, [rc(2, "Running", cancelled=True)], []),
    "under way": (RolloutStatus(2), [rc(2, "Running")], []),
    "approval": (HELD, [AT_GATE], ["approval"]),
    "approved": (HELD, [changed(AT_GATE, {names.APPROVED: "800.000/0"})], []),
    "heading for the next gate": (HELD, [changed(rc(2, "Running", startedAt=800, gate=1), GATED)], []),
    "stuck at the gate": (replace(STUCK, hold="approval"), [AT_GATE], ["stuck", "approval"]),
}


@pytest.mark.parametrize(("facts", "revisions", "events"), WAITS.values(), ids=WAITS)
def test_what_waits(facts, revisions, events):
    found = waits(facts, *revisions)
    assert [wait.notice.event for wait in found] == events
    assert len({wait.mark for wait in found}) == len(found) and "private" not in str(found)


def test_each_gate_has_its_own_mark_and_new_wording_has_not():
    second = changed(rc(2, "Running", startedAt=800, holdStartedAt=900, gate=1), GATED)
    assert waits(HELD, AT_GATE)[0].mark != waits(HELD, second)[0].mark
    [before], [after] = waits(STUCK, AT_GATE), waits(replace(STUCK, message="other"), AT_GATE, version="2")
    assert before.mark == after.mark and before.episode != after.episode


def test_a_revision_that_is_restored_beside_its_dc_keeps_its_mark():
    revision = rc(2, finishedAt=900)
    assert endings(changed(revision, uid="restored"))[0].mark == endings(revision)[0].mark


def test_a_stuck_rollout_is_not_advised_to_approve():
    message = "waiting for approval; run `rollkeeper promote web`; 1 of 1 pods: CrashLoopBackOff"
    [wait] = waits(RolloutStatus(2, message, Cause.CRASH_LOOP, stuck=True), rc(2, "Running"))
    assert wait.notice.detail == "waiting for approval; 1 of 1 pods: CrashLoopBackOff"
