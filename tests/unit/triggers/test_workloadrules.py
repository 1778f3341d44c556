from dataclasses import replace

import pytest

from tests.unit.triggers.test_eligibility import FROZEN, NOW, SIGNED, TAG, head_of, image
from triggers import annotation, eligibility, workloadrules
from triggers.annotation import Triggers
from triggers.hosts import Hosts
from triggers.signatures import SignatureResult
from triggers.workloadrules import WorkloadRecord

FROZEN_A_MINUTE_AGO = replace(FROZEN, closed_at=NOW - 60)


def decide(rule, history, written, record):
    """Only `a` is signed."""
    triggers, template = (
        Triggers({"app": TAG}),
        {"spec": {"containers": [{"name": "app", "image": image(written)}]}},
    )
    offers = workloadrules.offers(triggers, template, {TAG: head_of(history)}, record, Hosts())
    cleared = eligibility.clear(
        (rule,), offers, NOW, Hosts(), lambda c: SignatureResult(c.image == image("a"))
    )
    edits = annotation.edits(triggers, template, {TAG: cleared.heads[TAG].image}, Hosts())
    return workloadrules.updated(triggers, template, edits, record, cleared)


CASES = {
    "a manifest's placeholder gives way": (
        FROZEN,
        "c1 b100 a200",
        "x",
        WorkloadRecord({"app": image("b")}),
        "b",
    ),
    "and so does its held digest": (SIGNED, "c1 b100 a200", "c", WorkloadRecord({"app": image("b")}), "b"),
    "a digest from before the rule stays": (SIGNED, "c1 b100 a200", "b", WorkloadRecord(), "b"),
    "a renamed container keeps its image": (
        SIGNED,
        "b100 a200",
        "x",
        WorkloadRecord({"old": image("b")}),
        "b",
    ),
    "with no record, the image from before the freeze": (
        FROZEN_A_MINUTE_AGO,
        "c1 b100 a200",
        "x",
        WorkloadRecord(),
        "b",
    ),
    "the tag may go back": (
        FROZEN,
        "a1 b100 a200",
        "b",
        WorkloadRecord({"app": image("b")}, (), {"app": image("a")}),
        "a",
    ),
}


@pytest.mark.parametrize(("rule", "history", "written", "record", "expected"), CASES.values(), ids=CASES)
def test_the_image_that_a_workload_gets(rule, history, written, record, expected):
    assert decide(rule, history, written, record).images == {"app": image(expected)}


def test_it_remembers_the_image_before():
    assert decide(SIGNED, "a1 b100", "b", WorkloadRecord()).previous == {"app": image("b")}


def test_a_container_that_can_be_given_no_image_is_named():
    record = decide(SIGNED, "b1", "x", WorkloadRecord())
    assert workloadrules.unguarded(Triggers({"app": TAG}), record) == ["app"]
