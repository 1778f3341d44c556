import pytest

from controller.kube.converge import converge
from controller.kube.errors import ApiError, Conflict, Unavailable

ROUNDS = {
    "no conflict": ([], "written", "attempt"),
    "one conflict": ([Conflict], "written", "attempt reread attempt"),
    "conflicts without end": ([Conflict] * 9, Conflict, "attempt reread " * 4 + "attempt"),
    "a write in doubt": ([Conflict, Unavailable], Unavailable, "attempt reread attempt"),
}


@pytest.mark.parametrize(("failures", "outcome", "calls"), ROUNDS.values(), ids=ROUNDS)
async def test_only_a_conflict_is_decided_again_and_only_after_a_reread(failures, outcome, calls):
    remaining, made = iter(failures), []

    async def attempt():
        made.append("attempt")
        if failure := next(remaining, None):
            raise failure(0, "")
        return "written"

    async def reread():
        made.append("reread")

    try:
        result = await converge(attempt, reread, resource="test")
    except ApiError as error:
        result = type(error)
    assert (result, made) == (outcome, calls.split())
