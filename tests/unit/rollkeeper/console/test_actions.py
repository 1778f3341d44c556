"""Which actions are offered, and what their confirmations say."""

import json
from dataclasses import replace

import msgspec
import pytest

from apis import names, reasons
from apis.imagestream import ImageStream
from apis.meta import Condition
from apis.policy import Policy
from rollkeeper.console import actions
from rollkeeper.console.actions import Verb, Wish
from rollkeeper.errors import UserError
from tests.unit.observations import FAILED, FROZEN, HOLD, A, B, holding, rc, seen, stored, unsigned

C = A.replace("a" * 64, "c" * 64)
RUNNING = ("Unknown", reasons.UNDER_WAY[0], "")
HOOK = {
    "failurePolicy": "Abort",
    "execNewPod": {"containerName": "app", "command": ["migrate", "--token", "s3"]},
}


def at_gate(gate=0, switched=False, **policy):
    canary = rc(2, "Running", image=B, gate=gate, startedAt=1, holdStartedAt=2, switched=switched)
    policy = policy or {"steps": [{"percent": 20, "approval": True}, {"percent": 50, "approval": True}]}
    annotations = canary.metadata.annotations | {names.POLICY: json.dumps(policy)}
    canary = msgspec.structs.replace(
        canary, metadata=msgspec.structs.replace(canary.metadata, annotations=annotations)
    )
    return seen(stored(2, RUNNING, image=B), rc(), canary, head=B)


OFFERS = {
    "at rest": (seen(stored(), rc(), head=A), "rollout pause"),
    "paused": (seen(stored(paused=True), rc(), head=A), "resume"),
    "frozen": (seen(holding(stored(), FROZEN), rc(), head=A), "pause"),
    "failed": (
        seen(stored(2, FAILED, image=B), rc(), rc(2, "Failed", image=B), head=B),
        "retry rollout pause rollback",
    ),
    "at a step": (at_gate(), "approve pause cancel rollback"),
    "invalid": (seen(stored(replicas=-1)), "pause"),
}


@pytest.mark.parametrize(("observation", "verbs"), OFFERS.values(), ids=OFFERS)
def test_offers(observation, verbs):
    assert " ".join(wish.verb for wish in actions.offers(observation)) == verbs


def test_with_an_empty_tag_a_rollout_is_offered_with_the_current_image():
    assert Wish(Verb.ROLLOUT, again=True) in actions.offers(seen(stored(), rc(), head=""))


def by_short_name(head):
    tags = [{"tag": "latest", "items": [{"dockerImageReference": head}]}]
    body = {"metadata": {"name": "web"}, "spec": {"lookupPolicy": {"local": True}}, "status": {"tags": tags}}
    config = stored(image="web:latest", triggers=[])
    return replace(seen(config, rc()), streams={"web": msgspec.convert(body, ImageStream)})


ROLLED_BACK = seen(stored(3, annotations=HOLD), rc(), rc(2, image=B), rc(3), head=B)
IMAGES = {
    "the tag's newest": (seen(stored(), rc(), head=B), Wish(Verb.ROLLOUT), B),
    "the earlier one that a rule lets in": (
        seen(holding(stored(), unsigned(instead=C)), rc(), head=B),
        Wish(Verb.ROLLOUT),
        C,
    ),
    "a rolled-back one, which a rollout lets in again": (ROLLED_BACK, Wish(Verb.ROLLOUT), B),
    "not that one, with the current images": (ROLLED_BACK, Wish(Verb.ROLLOUT, again=True), A),
    "the one behind a short name": (by_short_name(B), Wish(Verb.ROLLOUT), B),
    "an unknown one, for someone who may not read the stream": (seen(stored(), rc()), Wish(Verb.ROLLOUT), ""),
    "the same one, after an edit that only the controller has seen": (
        seen(stored(1, ("Unknown", reasons.PAUSED, "a rollout is due"), paused=True), rc(), head=A),
        Wish(Verb.RESUME),
        A,
    ),
    "the current one, again": (seen(stored(), rc(), head=A), Wish(Verb.ROLLOUT, again=True), A),
    "the one that waited for a resume": (seen(stored(paused=True), rc(), head=B), Wish(Verb.RESUME), B),
    "the good one after a cancel": (at_gate(), Wish(Verb.CANCEL), A),
    "the good one after a rollback": (at_gate(), Wish(Verb.ROLLBACK), A),
    "the canary's": (at_gate(), Wish(Verb.APPROVE), B),
}


@pytest.mark.parametrize(("observation", "wish", "image"), IMAGES.values(), ids=IMAGES)
def test_the_image_that_will_run(observation, wish, image):
    assert [each.reference for each in actions.propose(observation, wish).images] == [image]


def test_a_resume_promises_no_rollout_of_a_held_image():
    held = seen(holding(stored(paused=True), unsigned()), rc(), head=B)
    assert actions.propose(held, Wish(Verb.RESUME)).effects == (
        "Its triggers start rollouts again. None is due now.",
    )


def test_a_confirmation_warns_of_downtime_and_names_hooks_without_their_credentials():
    strategy = {"type": "Recreate", "recreateParams": {"mid": HOOK}}
    proposal = actions.propose(seen(stored(strategy=strategy), rc(), head=A), Wish(Verb.ROLLOUT))
    assert "the app is down" in proposal.effects[1]
    assert [(hook.point, hook.does) for hook in proposal.hooks] == [("mid", "migrate --token ***")]
    assert proposal.command == "rollkeeper rollout web -n shop"


STEPS = {"steps": [{"percent": 20, "approval": True}, {"percent": 50, "holdSeconds": 60}]}
CUTOVER = {"cutover": {"services": ["web"], "approval": True}}
AT_REST = seen(stored(), rc(), head=A)
BAD_POLICY = Condition("PolicyValid", "False", message="Service web is missing")
EFFECTS = {
    "a canary": (AT_REST, Verb.ROLLOUT, STEPS, "It stops at 20% for an approval, then at 50% for 60s."),
    "a cut-over": (AT_REST, Verb.ROLLOUT, CUTOVER, "after an approval the traffic of Service web switches"),
    "a rollback by cut-over": (at_gate(), Verb.ROLLBACK, CUTOVER, "and then the traffic"),
    "a retry, by the policy that it had": (
        seen(stored(2, FAILED, image=B), rc(), rc(2, "Failed", image=B), head=B),
        Verb.RETRY,
        CUTOVER,
        "the old ones stop as those take over",
    ),
    "a cancel after the switch": (at_gate(1, True, **CUTOVER), Verb.CANCEL, {}, "returns to revision 1"),
    "a policy that is closed to the user": (
        seen(holding(stored(), conditions=[Condition("PolicyValid", "True")]), rc(), head=A),
        Verb.ROLLOUT,
        None,
        "which you cannot read",
    ),
    "a resume under an unusable policy": (
        seen(holding(stored(paused=True), conditions=[BAD_POLICY]), rc(), head=B),
        Verb.RESUME,
        {},
        "No rollout starts until this is mended: Service web is missing",
    ),
    "no replicas": (seen(stored(replicas=0), rc(), head=A), Verb.ROLLOUT, {}, "no pod of it starts"),
    "a test deployment": (seen(stored(test=True), rc(), head=A), Verb.ROLLOUT, {}, "stopped again"),
}


@pytest.mark.parametrize(("observation", "verb", "guard", "said"), EFFECTS.values(), ids=EFFECTS)
def test_effects(observation, verb, guard, said):
    guard = None if guard is None else msgspec.convert(guard, Policy)
    assert said in " ".join(actions.propose(observation, Wish(verb), guard).effects)


def test_an_approval_of_a_cut_over_names_the_services():
    proposal = actions.propose(at_gate(cutover={"services": ["web"], "approval": True}), Wish(Verb.APPROVE))
    assert proposal.effects == ("The traffic of Service web switches to revision 2.",)


def test_the_seal_changes_with_what_would_run_and_with_nothing_else():
    def seal(observation, verb=Verb.ROLLOUT):
        return actions.propose(observation, Wish(verb)).seal

    agreed = seal(seen(stored(), rc(), head=A))
    assert seal(seen(stored(annotations={"note": "new"}), rc(replicas=2), head=A)) == agreed
    assert seal(seen(stored(), rc(), head=B)) != agreed
    assert seal(by_short_name(B)) != seal(by_short_name(C))
    assert seal(at_gate(0), Verb.APPROVE) != seal(at_gate(1), Verb.APPROVE)
    assert seal(at_gate(0), Verb.PAUSE) == seal(at_gate(1), Verb.PAUSE)


@pytest.mark.parametrize("query", [{}, {"action": "delete"}, {"action": "rollback", "to": "-1"}])
def test_a_wish_that_makes_no_sense_is_refused(query):
    with pytest.raises(UserError):
        Wish.of(query)
