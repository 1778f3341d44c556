"""What the steering commands write, and their refusals."""

import jsonpatch
import msgspec
import pytest

from apis import names, reasons
from rollkeeper.errors import UserError
from rollkeeper.rollouts import changes
from tests.unit.observations import HOLD, REQUEST, A, B, rc, seen, stored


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
