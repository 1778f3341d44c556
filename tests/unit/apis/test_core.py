import pytest

from apis import names
from apis.core import Phase, Revision
from apis.meta import ObjectMeta

ENDED = {names.DEPLOYER_COMPLETED_AT: "2026-01-01 00:00:00 +0000 UTC"}
PHASES = {
    "nothing": ({}, Phase.NEW),
    "started": ({names.PROGRESS: '{"startedAt":1}'}, Phase.RUNNING),
    "finished": ({names.PROGRESS: '{"startedAt":1,"finishedAt":2}'}, Phase.COMPLETE),
    "failed": ({names.PROGRESS: '{"finishedAt":2,"failure":"why"}'}, Phase.FAILED),
    "retried": ({names.PHASE: "New", names.PROGRESS: '{"finishedAt":2,"failure":"why"}'}, Phase.NEW),
    "completed by OpenShift": (ENDED, Phase.COMPLETE),
    "failed on OpenShift": (ENDED | {names.DESIRED_REPLICAS: "3"}, Phase.FAILED),
}


@pytest.mark.parametrize(("annotations", "phase"), PHASES.values(), ids=PHASES)
def test_a_missing_phase_follows_from_the_other_records(annotations, phase):
    assert Revision(ObjectMeta(annotations=annotations)).phase is phase
