"""What a release has stored must open in every later one. Add samples here; never edit one."""

from apis import names, policy
from apis.core import Revision
from apis.meta import ObjectMeta
from strategies import gates
from strategies.progress import CheckRecord, CheckResult, HookRecord, HookState, Progress
from triggers import requests

FORMAT_1 = {
    "rollkeeper.io/progress": (
        '{"startedAt":100.5,"progressAt":101,"finishedAt":109,"desired":4,"rescaled":true,'
        '"hooks":{"pre":{"state":"Failed","created":true,"restarts":2,"message":"exit code 1"}},'
        '"gate":1,"holdStartedAt":102,"releasedAt":103,'
        '"checks":{"errors":{"at":104,"result":"Passed","detail":"0","failures":1}},"switched":true,'
        '"failure":"why","sizes":{"web-1":3},"journal":[[100.5,"--> line"]],"droppedLines":5}'
    ),
    "rollkeeper.io/approved": "100.500/1",
    "rollkeeper.io/policy": (
        '{"steps":[{"percent":20,"holdSeconds":30,"approval":true}],"failFast":true,'
        '"checks":[{"name":"errors","query":"up","max":1,"min":0,"intervalSeconds":5,"failureLimit":2}]}'
    ),
    "rollkeeper.io/rejected-images": '{"shop/web:latest":"registry.example/shop/web:2"}',
}


def revision(annotations):
    return Revision(ObjectMeta(annotations=annotations))


def test_format_1_opens_whole():
    stored = revision(FORMAT_1)
    assert Progress.of(stored) == Progress(
        started_at=100.5,
        progress_at=101,
        finished_at=109,
        desired=4,
        rescaled=True,
        hooks={"pre": HookRecord(HookState.FAILED, created=True, restarts=2, message="exit code 1")},
        gate=1,
        hold_started_at=102,
        released_at=103,
        checks={"errors": CheckRecord(104, CheckResult.PASSED, "0", 1)},
        switched=True,
        failure="why",
        sizes={"web-1": 3},
        journal=((100.5, "--> line"),),
        dropped_lines=5,
    )
    assert gates.approved(stored)
    assert policy.of(stored) == policy.Policy(
        steps=(policy.CanaryStep(20, 30, True),),
        checks=(policy.Check("errors", "up", 1, 0, 5, 2),),
        fail_fast=True,
    )
    assert requests.rejected_images(stored.metadata) == {"shop/web:latest": "registry.example/shop/web:2"}


def test_progress_from_a_later_release_still_opens():
    assert Progress.of(revision({names.PROGRESS: '{"desired":2,"novelty":{}}'})) == Progress(desired=2)
