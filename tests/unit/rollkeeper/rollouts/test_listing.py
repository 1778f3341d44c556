import msgspec
import pytest

from apis import reasons
from rollkeeper.rollouts import listing
from tests.unit.observations import FAILED, NO_IMAGE, rc, seen, stored


def serving(available):
    config = stored()
    status = msgspec.structs.replace(config.status, available_replicas=available)
    return seen(msgspec.structs.replace(config, status=status), rc(replicas=available))


ROWS = {
    "a healthy row": (2, False, "web-1 rolled out", []),
    "healthy data": (2, True, "web-1 rolled out", []),
    "a row says it in the message": (0, False, "web-1 rolled out (no pod is available)", []),
    "data keeps its message": (0, True, "web-1 rolled out", ["no pod is available"]),
}


@pytest.mark.parametrize(("available", "as_data", "message", "warnings"), ROWS.values(), ids=ROWS)
def test_a_complete_config_in_trouble_says_why(available, as_data, message, warnings):
    facts = listing.row(serving(available), 0, as_data=as_data)
    assert (facts.state, facts.message, facts.warnings) == ("Complete", message, warnings)


def test_trouble_comes_before_waiting_and_the_rest_is_left_out():
    waiting, complete = seen(stored(0, NO_IMAGE)), serving(2)
    running = seen(stored(1, ("True", reasons.UPDATED, "")), rc(1, "Running"))
    failed, also_failed = (seen(stored(number, FAILED), rc(number, "Failed")) for number in (2, 1))
    found = [waiting, failed, complete, running, also_failed]
    assert listing.needing_a_person(found) == [failed, also_failed, waiting]


NONE_FOUND = {
    "one namespace": (listing.Selection("shop"), "in namespace shop"),
    "every namespace": (listing.Selection(""), "in any namespace"),
    "a selector": (listing.Selection("shop", "tier=prod"), "in namespace shop match -l 'tier=prod'"),
}


@pytest.mark.parametrize(("scope", "words"), NONE_FOUND.values(), ids=NONE_FOUND)
def test_an_empty_list_says_where_it_looked(scope, words):
    assert scope.none_found() == f"no DeploymentConfigs {words}"
