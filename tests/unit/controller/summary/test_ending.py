import msgspec
import pytest

from apis import names
from apis.core import Pod
from controller.summary import ending, report
from tests.unit.observations import FAILED, rc, seen, stored

NOW = 1000


def end(observation, complete_seconds=0, **options):
    found = ending.of(observation, report.of(observation, NOW), NOW, complete_seconds, **options)
    return found.final, bool(found.problem), found.look_again_seconds


def on_probation(age):
    latest = rc(2, replicas=2, finishedAt=NOW - age)
    latest.metadata.annotations[names.PROBATION] = "60"
    return seen(stored(2), rc(1), latest)


def dark(restarts):
    crashed = {"restartCount": restarts, "state": {"terminated": {"exitCode": 1}}}
    labels = {names.REVISION_LABEL: "web-1", "app": "web"}
    pod = msgspec.convert({"metadata": {"labels": labels}, "status": {"containerStatuses": [crashed]}}, Pod)
    return seen(stored(), rc(), pods=(pod,))


SUCCESS, FAILURE, NOT_YET = (True, False, None), (True, True, None), (False, True, None)
CASES = {
    "serving": (seen(stored(), rc(replicas=2)), {}, SUCCESS),
    "failed": (seen(stored(1, FAILED), rc(1, "Failed")), {}, FAILURE),
    "no pod is wanted": (seen(stored(replicas=0), rc()), {}, SUCCESS),
    "a test": (seen(stored(test=True), rc()), {}, SUCCESS),
    "no pod yet": (seen(stored(), rc()), {}, NOT_YET),
    "no pod within the timeout": (seen(stored(), rc()), {"complete_seconds": 600}, FAILURE),
    "one crash": (dark(0), {}, NOT_YET),
    "a crash loop": (dark(2), {}, FAILURE),
    "early in a probation": (on_probation(2), {}, (False, False, 3)),
    "later in a probation": (on_probation(5), {}, SUCCESS),
    "our clock is behind": (on_probation(-30), {"complete_seconds": 5}, SUCCESS),
    "all of a probation": (on_probation(50), {"through_probation": True}, NOT_YET),
}


@pytest.mark.parametrize(("observation", "options", "expected"), CASES.values(), ids=CASES)
def test_how_a_wait_ends(observation, options, expected):
    assert end(observation, **options) == expected
