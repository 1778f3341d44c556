import math

import pytest

from controller.images.probes import ECHO_SECONDS, Lane, Probe, next_slot
from triggers.history import Failure, Found
from triggers.imports import Answer, Need


def test_images_spread_over_the_interval_and_followers_of_one_fall_due_together():
    slots = [next_slot(f"reg.test/app{number}:v1", 100, 1000) for number in range(200)]
    assert {int(slot - 1000) // 10 for slot in slots} == set(range(10))
    assert next_slot("reg.test/app0:v1", 100, slots[0] - 0.5) == pytest.approx(slots[0])


def due_after(need, failures=0, not_before=0, **fields):
    probe = Probe(started_at=999, finished_at=1000, failures=failures, not_before=not_before, **fields)
    # The checksum of no name is 0, so slots are the multiples of the interval.
    return probe.due_at("", need, 1000) - 1000


@pytest.mark.parametrize(
    ("state", "seconds"),
    [
        pytest.param({"need": Need(False)}, math.inf, id="done"),
        pytest.param({"need": Need(False, 100)}, 100, id="scheduled"),
        pytest.param({"need": Need(False, 100), "failures": 1}, 100, id="a failed poll waits for the next"),
        pytest.param({"need": Need(True), "failures": 1}, 1, id="a failed import"),
        pytest.param({"need": Need(True), "failures": 4}, 8, id="backoff"),
        pytest.param({"need": Need(True), "failures": 9999}, 24, id="backoff at its cap of 256"),
        pytest.param({"need": Need(False), "failures": 1, "hinted_at": 998}, 1, id="a hint is not lost"),
        pytest.param({"need": Need(False, 10), "failures": 1, "not_before": 1055}, 60, id="Retry-After"),
        pytest.param({"need": Need(False, 100), "hinted_at": 1000}, 0, id="hinted"),
        pytest.param({"need": Need(True), "hinted_at": 1000, "task": object()}, math.inf, id="one at a time"),
    ],
)
def test_when_a_question_is_next_asked(state, seconds):
    assert due_after(**state) == seconds


@pytest.mark.parametrize(("hinted_at", "again"), [(9, False), (11, True)], ids=["before", "during"])
def test_only_a_look_up_begun_after_a_hint_answers_it(hinted_at, again):
    probe = Probe(started_at=10, hinted_at=hinted_at)
    probe.finish(Answer((), 0), failed=False, now=12)
    assert (probe.due_at("", Need(False), 12) <= 12) == again


@pytest.mark.parametrize(
    ("announced", "served", "looks"),
    [
        pytest.param(["new"], ["new"], 1, id="served at once"),
        pytest.param(["new"], [Failure("NotFound", ""), "old", "new"], 3, id="announced early"),
        pytest.param(["new"], [Failure("InternalError", ""), "old", "new"], 3, id="caught mid-write"),
        pytest.param(["forged"], ["old"], 1 + len(ECHO_SECONDS), id="never served"),
        pytest.param([""], ["new"], 1 + len(ECHO_SECONDS), id="no digest announced"),
        pytest.param(["new", "old"], ["old"], 1 + len(ECHO_SECONDS), id="a late hint hides no newer one"),
    ],
)
def test_a_webhook_is_followed_up_until_its_digest_is_served(announced, served, looks):
    probe, count = Probe(hinted_at=1), 0
    for digest in announced:
        probe.expect(digest)
    while (due := probe.due_at("", Need(False), 1)) < math.inf:
        outcome = served[min(count, len(served) - 1)]
        probe.started_at, count = due, count + 1
        probe.finish(
            Answer(Found("", outcome) if isinstance(outcome, str) else outcome, 0), failed=False, now=due
        )
    assert count == looks


@pytest.mark.parametrize(
    ("failures", "served", "announced"),
    [
        pytest.param(3, "new", True, id="after an outage"),
        pytest.param(3, "old", False, id="another image"),
        pytest.param(0, "new", False, id="a late webhook just after a promotion"),
    ],
)
def test_which_webhooks_prove_a_new_push(failures, served, announced):
    probe = Probe(failures=failures)
    probe.expect("new")
    assert probe.is_announced(Found("reg.test/app", served)) == announced


LANES = {
    "a push of a tag that is asked for": ({"echoes": (0,)}, Need(False, 60), False, False, Lane.PUSH),
    "a push of a tag that has an image": ({"echoes": (0,)}, None, False, True, Lane.PUSH),
    "a hint of an unknown tag": ({"echoes": (0,), "hinted_at": 1}, None, False, False, Lane.IMPORT),
    "its echo": ({"echoes": (1,), "started_at": 1}, None, False, False, Lane.POLL),
    "a tag that a listing named": ({"hinted_at": 1}, None, False, True, Lane.POLL),
    "an import": ({}, Need(True), False, False, Lane.IMPORT),
    "an import that a trigger waits for": ({}, Need(True), True, False, Lane.PUSH),
    "a poll": ({"finished_at": 1}, Need(False, 60), True, True, Lane.POLL),
}


@pytest.mark.parametrize(("state", "need", "followed", "has_head", "lane"), LANES.values(), ids=LANES)
def test_case_73_which_look_ups_go_first(state, need, followed, has_head, lane):
    assert Probe(**state).next_lane(need, followed=followed, has_head=has_head) is lane


@pytest.mark.parametrize("awaited", [True, False])
def test_a_tag_rule_looks_again_only_for_a_push_that_would_change_its_choice(awaited):
    probe = Probe(hinted_at=1, started_at=2)
    probe.expect("pushed")
    probe.report("1.3.0", "pushed")
    probe.finish(Answer(Found("image", "chosen"), 0), failed=False, now=3, awaited=awaited)
    assert (bool(probe.echoes), bool(probe.reported)) == (awaited, awaited)
