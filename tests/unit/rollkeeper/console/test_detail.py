"""The parts of an app's page."""

import json

import msgspec
import pytest

from apis.meta import parse_time
from apis.releaserule import StoredRule
from controller.summary import report
from rollkeeper.console import detail
from tests.unit.observations import HOLD, A, B, holding, rc, seen, stored, unsigned

SUPPLIES = {
    "rolled out": (seen(stored(), rc(), head=A), 1, ""),
    "paused": (seen(stored(paused=True), rc(), head=B), None, "until the app is resumed"),
    "held": (seen(holding(stored(), unsigned()), rc(), head=B), None, "Held: it is not signed"),
    "rolled back": (seen(stored(3, annotations=HOLD), rc(), rc(2, image=B), rc(3), head=B), 2, "rolled back"),
    "empty": (seen(stored(), rc(), head=""), None, "it is empty"),
    "closed to the user": (seen(stored(), rc()), None, "may not read"),
}


@pytest.mark.parametrize(("observation", "revision", "remark"), SUPPLIES.values(), ids=SUPPLIES)
def test_the_way_from_a_tag_to_a_revision(observation, revision, remark):
    [supply] = detail.supplies(observation, report.of(observation, 0))
    assert (supply.revision and supply.revision.revision) == revision
    assert remark in supply.remark and bool(remark) == bool(supply.remark)


def test_the_timeline_has_the_newest_first_and_times_a_running_one_so_far():
    revisions = (rc(1), rc(2, startedAt=10, finishedAt=20), rc(3, "Running", startedAt=60))
    found = [
        (entry.revision.revision, entry.seconds, entry.share) for entry in detail.timeline(revisions, 100.5)
    ]
    assert found == [(3, 40, 1), (2, 10, 0.25), (1, None, 0)]


def rule(*windows, **spec):
    body = {"metadata": {"name": "r", "namespace": "shop"}, "spec": {"windows": windows, **spec}}
    return msgspec.json.decode(json.dumps(body), type=StoredRule)


EVENINGS = {"kind": "deny", "schedule": "0 18 * * *", "duration": "2h"}
MORNING = {"kind": "allow", "schedule": "0 8 * * *", "duration": "5h"}
AFTERNOON = {"kind": "allow", "schedule": "0 12 * * *", "duration": "4h"}
CLOSURES = {
    "a deny window ahead": (rule(EVENINGS), "18:00"),
    "allow windows that overlap": (rule(MORNING, AFTERNOON), "16:00"),
    "closed already": (rule(AFTERNOON), None),
    "no window": (rule(minImageAgeSeconds=60), None),
    "for other apps": (rule(EVENINGS, selector={"matchLabels": {"tier": "prod"}}), None),
    "for other namespaces": (rule(EVENINGS, namespaceSelector={}), None),
}


@pytest.mark.parametrize(("stored_rule", "time"), CLOSURES.values(), ids=CLOSURES)
def test_the_next_closure(stored_rule, time):
    found = detail.next_closure([stored_rule], {}, parse_time("2030-01-01T09:00:00Z"))
    assert (found and found[0]) == (time and parse_time(f"2030-01-01T{time}:00Z"))
