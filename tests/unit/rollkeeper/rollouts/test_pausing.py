import msgspec
import pytest

from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from rollkeeper.leaving.deployments import PAUSED_BEFORE
from rollkeeper.rollouts import pausing
from tests.unit.observations import seen, stored

HANDED_OVER = stored(paused=True, annotations={PAUSED_BEFORE: "false"})
DELETED = msgspec.structs.replace(
    stored(), metadata=msgspec.structs.replace(stored().metadata, deletion_timestamp="2030-01-01T00:00:00Z")
)
OBSTACLES = {
    "an ordinary pause": (stored(), True, ""),
    "an ordinary resume": (stored(paused=True), False, ""),
    "pausing during a handover": (HANDED_OVER, True, ""),
    "resuming during a handover": (HANDED_OVER, False, "finish with `rollkeeper to-deployment web -n shop`"),
    "being deleted": (DELETED, True, "create it again first"),
}


@pytest.mark.parametrize(("config", "paused", "fix"), OBSTACLES.values(), ids=OBSTACLES)
def test_what_is_left_as_it_is(config, paused, fix):
    assert pausing.obstacle(seen(config), paused=paused).partition("; ")[2] == fix


FAILURES = {
    "deleted": (NotFound(404, "gone"), "it was deleted"),
    "made anew": (Conflict(422, "test failed"), "it was replaced"),
    "logged out": (Unavailable(401, "Unauthorized"), "Unauthorized; log in"),
    "no answer": (Unavailable(0, "no answer"), "no answer; the change may have been made"),
    "forbidden": (ApiError(403, "cannot patch"), "cannot patch; ask the cluster's administrator"),
    "refused by a webhook": (ApiError(400, "not on Fridays"), "not on Fridays"),
}


@pytest.mark.parametrize(("error", "start"), FAILURES.values(), ids=FAILURES)
def test_a_failed_write_is_explained(error, start):
    assert pausing.failure(error).startswith(start)
