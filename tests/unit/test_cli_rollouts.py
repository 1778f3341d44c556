"""The verdict of `status --wait`, the steering commands' refusals, and what is printed."""

import json

import jsonpatch
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apis import names, reasons, snapshot
from apis.core import Pod, Revision
from apis.deploymentconfig import StoredConfig
from controller.summary import report
from controller.summary.observation import Observation
from controller.summary.standing import State
from controller.summary.verdict import judge
from rollkeeper.errors import UserError
from rollkeeper.rollouts import changes, history, rendering
from triggers.tags import Head, TagRef

A, B = (f"registry.invalid/shop/web@sha256:{letter * 64}" for letter in "ab")
TAG = TagRef("shop", "web", "latest")
COMPLETE = ("True", reasons.COMPLETE, "")
FAILED = ("False", reasons.FAILED, "")
NO_IMAGE = ("Unknown", reasons.WAITING_FOR_IMAGE, "waiting for an image")
REQUEST = {"uid": "u", "version": 2, "latest": True}
HOLD = {names.REJECTED_IMAGES: json.dumps({str(TAG): B})}


def stored(version=1, condition=COMPLETE, *, image=A, generation=1, annotations=None, source="shop", **spec):
    origin = {"kind": "ImageStreamTag", "name": "web:latest", "namespace": source}
    params = {"automatic": True, "containerNames": ["app"], "from": origin}
    pod = {"containers": [{"name": "app", "image": image}]}
    spec = {
        "replicas": 2,
        "selector": {"app": "web"},
        "triggers": [{"type": "ImageChange", "imageChangeParams": params}],
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": pod},
        **spec,
    }
    progressing = dict(zip(("status", "reason", "message"), condition, strict=True), type="Progressing")
    status = {
        "latestVersion": version,
        "observedGeneration": 1,
        "conditions": [progressing],
        "details": {"message": "image change"},
        "lastTriggeredImages": [{"namespace": source, "name": "web:latest", "image": image}],
    }
    meta = {"name": "web", "namespace": "shop", "uid": "u", "generation": generation}
    body = {"metadata": meta | {"annotations": annotations or {}}, "spec": spec, "status": status}
    return msgspec.json.decode(json.dumps(body), type=StoredConfig)


def rc(version=1, phase="Complete", *, image=A, replicas=0, cancelled=False, reason="", **progress):
    annotations = {
        names.VERSION: str(version),
        names.PHASE: phase,
        names.SNAPSHOT: snapshot.encode(stored(version, image=image)),
        names.PROGRESS: json.dumps(progress),
        **({names.CANCELLED: "true"} if cancelled else {}),
        **({names.STATUS_REASON: reason} if reason else {}),
    }
    meta = {"name": f"web-{version}", "uid": f"rc{version}", "annotations": annotations}
    body = {"metadata": meta, "spec": {"replicas": replicas}, "status": {"availableReplicas": replicas}}
    return msgspec.convert(body, Revision)


def seen(config, *revisions, head=None, pods=None):
    return Observation(config, revisions, pods, {} if head is None else {TAG: Head(head, "it is empty")})


def plain(lines):
    return [line.plain for line in lines]


VERDICTS = {
    "complete": (seen(stored(), rc(), head=A), State.COMPLETE),
    "complete and then paused": (seen(stored(paused=True), rc()), State.COMPLETE),
    "failed": (seen(stored(1, FAILED), rc(1, "Failed")), State.FAILED),
    "cancelled": (seen(stored(1, FAILED), rc(1, "Failed", cancelled=True)), State.CANCELLED),
    "an edit after a success": (seen(stored(generation=2), rc()), State.PENDING),
    "an edit after a failure": (seen(stored(1, FAILED, generation=2), rc(1, "Failed")), State.PENDING),
    "a pending request": (seen(stored(rolloutRequest=REQUEST), rc()), State.PENDING),
    "an exported request": (seen(stored(rolloutRequest=REQUEST | {"uid": "x"}), rc()), State.COMPLETE),
    "a version with no RC yet": (seen(stored(2), rc()), State.PENDING),
    "an RC newer than the DC": (seen(stored(), rc(), rc(2, "Running")), State.PENDING),
    "an RC just reset by retry": (seen(stored(1, FAILED), rc(1, "New", failure="old")), State.RUNNING),
    "a retry done before the DC says so": (seen(stored(1, FAILED), rc()), State.RUNNING),
    "a status behind its RC": (seen(stored(1, ("True", reasons.UPDATED, "")), rc()), State.RUNNING),
    "a tag that has moved": (seen(stored(), rc(), head=B), State.PENDING),
    "a tag that was rolled back": (seen(stored(annotations=HOLD), rc(), head=B), State.COMPLETE),
    "a tag that the DC may not read": (
        Observation(stored(source="x"), (rc(),), None, {TagRef("x", "web", "latest"): Head(B)}),
        State.COMPLETE,
    ),
    "a new trigger with no image": (seen(stored(1, NO_IMAGE), rc()), State.WAITING),
    "a change held by a pause": (seen(stored(1, ("Unknown", reasons.PAUSED, "")), rc()), State.PAUSED),
    "invalid after a success": (seen(stored(1, ("False", reasons.INVALID, "")), rc()), State.INVALID),
    "an RC that was refused": (seen(stored(2, ("False", reasons.CREATE_ERROR, "")), rc()), State.FAILED),
    "nothing to start it": (seen(stored(0, ("", "", ""), triggers=[])), State.IDLE),
}


@pytest.mark.parametrize(("observation", "state"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(observation, state):
    assert judge(observation).state is state


@pytest.mark.parametrize(
    ("version", "state"),
    [(1, State.FAILED), (2, State.CANCELLED), (3, State.COMPLETE), (4, State.PENDING)],
    ids=["pruned", "superseded", "latest", "future"],
)
def test_verdict_on_a_chosen_revision(version, state):
    assert judge(seen(stored(3), rc(2, "Failed", cancelled=True), rc(3)), version).state is state


def rollout(observation):
    return changes.rollout(observation, again=False)


REFUSALS = {
    "rollout with an empty tag": (rollout, seen(stored(), rc(), head=""), "needs an image.*--again"),
    "rollout during one": (rollout, seen(stored(), rc(1, "Running"), head=A), "revision 1 .* under way"),
    "rollout twice": (rollout, seen(stored(rolloutRequest=REQUEST), rc(), head=A), "revision 2 .* under way"),
    "rollout of an invalid DC": (rollout, seen(stored(replicas=-1)), "invalid: spec.replicas"),
    "cancel when complete": (changes.cancel, seen(stored(), rc()), "no rollout to cancel: web-1 rolled out"),
    "cancel before the RC": (changes.cancel, seen(stored(2), rc()), "to cancel yet"),
    "retry when complete": (changes.retry, seen(stored(), rc()), "web-1 is Complete"),
    "retry under a request": (
        changes.retry,
        seen(stored(rolloutRequest=REQUEST), rc(1, "Failed")),
        "under way",
    ),
    "rollback from the first": (changes.rollback, seen(stored(), rc()), "no earlier good revision"),
    "rollback to a missing one": (
        lambda o: changes.rollback(o, to=7),
        seen(stored(), rc()),
        r"7 \(it has 1\)",
    ),
    "rollback to the latest": (lambda o: changes.rollback(o, to=1), seen(stored(), rc()), "--again"),
    "rollback twice": (
        changes.rollback,
        seen(stored(3, annotations=HOLD), rc(1), rc(2, image=B), rc(3)),
        "already runs the template of revision 1",
    ),
    "rollout while the RC is refused": (
        rollout,
        seen(stored(2, ("False", reasons.CREATE_ERROR, "exceeded quota")), rc(), head=B),
        "cannot be created: exceeded quota",
    ),
    "rollback across a new selector": (
        changes.rollback,
        seen(stored(2, selector={"app": "other"}), rc(), rc(2)),
        "would be invalid",
    ),
}


@pytest.mark.parametrize(("decide", "observation", "message"), REFUSALS.values(), ids=REFUSALS)
def test_refusal(decide, observation, message):
    with pytest.raises(UserError, match=message):
        decide(observation)


def test_a_rollout_warns_when_it_ends_a_hold_and_again_keeps_it():
    held = seen(stored(annotations=HOLD), rc(), head=B)
    assert "ends the rollback hold" in rollout(held).warnings[0]
    again = changes.rollout(held, again=True)
    assert not again.warnings and "annotations" not in again.config_patch["metadata"]


def test_a_cancel_does_not_land_on_an_rc_that_has_completed_meanwhile():
    [(_, patch)] = changes.cancel(seen(stored(), rc(1, "Running"))).revision_patches
    after = jsonpatch.apply_patch(msgspec.to_builtins(rc(1, "Running")), patch)
    assert after["metadata"]["annotations"][names.CANCELLED] == "true"
    with pytest.raises(jsonpatch.JsonPatchTestFailed):
        jsonpatch.apply_patch(msgspec.to_builtins(rc()), patch)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2000), min_size=2, max_size=2).map(sorted), st.integers(0, 2000))
def test_a_bar_keeps_its_width_and_hides_neither_kind_of_pod(counts, scale):
    available, requested = counts
    bar = rendering.bar(available, requested, scale, ascii_only=True).plain
    assert len(bar) == rendering.BAR_CELLS
    assert ("#" in bar, "+" in bar) == (available > 0, requested > available)


def test_progress_has_a_bar_for_each_revision_with_pods():
    condition = ("True", reasons.UPDATED, 'replication controller "web-3" is progressing: hook: pre')
    revisions = rc(1), rc(2, replicas=2), rc(3, "Running", image=B, replicas=1)
    assert plain(
        rendering.progress(report.of(seen(stored(3, condition), *revisions), 0), ascii_only=True)
    ) == [
        "dc/web  Running  web-3 is rolling out: hook: pre",
        "  web-2  ########################  2/2  Complete  web@sha256:aaaaaaaaaaaa",
        "  web-3  ############............  1/1  Running   web@sha256:bbbbbbbbbbbb",
    ]


def test_text_from_the_cluster_is_neither_markup_nor_terminal_control():
    failed = rc(1, "Failed", failure="[/bold] :smile: \x1b[2J\nnext")
    lines = plain(rendering.status(report.of(seen(stored(1, FAILED), failed), 0), 0))
    assert lines[0] == "dc/web  Failed  web-1 failed: [/bold] :smile:  [2J next"


def test_the_pod_limit_never_hides_a_pod_in_trouble():
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    pods = [{"metadata": {"name": f"a{number}"}, "status": ready} for number in range(30)]
    pods.append({"metadata": {"name": "z"}, "status": {"phase": "Failed", "reason": "Evicted"}})
    facts = report.of(seen(stored(), rc(), pods=msgspec.convert(pods, tuple[Pod, ...])), 0)
    text = "\n".join(plain(rendering.status(facts, 0)))
    assert "Failed, Evicted" in text and "and 11 more" in text


def test_history_keeps_the_cause_of_a_superseded_revision():
    revision = rc(1, "Failed", cancelled=True, reason=names.SUPERSEDED, startedAt=10, finishedAt=12.5)
    assert plain(rendering.history([report.of_revision(revision)], 0)) == [
        "REVISION  OUTCOME     CAUSE         AGE  DURATION  IMAGE",
        "1         Superseded  image change  -    2.5s      web@sha256:aaaaaaaaaaaa",
    ]


def test_a_diff_is_against_the_nearest_kept_revision_unless_told():
    observation = seen(stored(5), rc(1), rc(3, image=B), rc(5))
    changed = [line for line in history.detail(observation, 5).diff[2:] if line[0] in "+-"]
    assert [(line[0], line.split()[-1]) for line in changed] == [("-", B), ("+", A)]
    assert history.detail(observation, 5, against=1).diff == []
