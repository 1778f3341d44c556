import json

import msgspec
import pytest

from apis.meta import format_time
from apis.policy import StoredPolicy
from apis.releaseholds import HoldReason, ReleaseHold
from apis.releaserule import StoredRule
from controller.kube.leader import Scope
from rollkeeper.doctor import releases
from rollkeeper.doctor.installation import Controller
from tests.unit.observations import DUE_BUT_HELD, FROZEN, holding, stored, unsigned

NOW = 2e9
BROKEN = ReleaseHold(HoldReason.INVALID, "ops/all", "ReleaseRule ops/all is invalid")


def judged(valid):
    return {
        "observedGeneration": 1,
        "conditions": [{"type": "Valid", "status": valid, "message": "spec.window"}],
    }


RULES = {
    "valid": (300, judged("True"), ""),
    "invalid": (300, judged("False"), "shop/rule is invalid, and holds all that it selects: spec.window"),
    "just created": (5, {}, ""),
    "never read": (300, {}, "no controller has read ReleaseRule shop/rule"),
}


@pytest.mark.parametrize(("age", "status", "text"), RULES.values(), ids=RULES)
def test_a_rule(age, status, text):
    meta = {"name": "rule", "namespace": "shop", "creationTimestamp": format_time(NOW - age)}
    finding = releases.rule(msgspec.convert({"metadata": meta, "status": status}, StoredRule), NOW)
    assert text in finding.message if text else finding is None


HELD = {
    "a freeze with nothing behind it": (holding(stored(), FROZEN), []),
    "an edit behind a freeze": (holding(stored(1, DUE_BUT_HELD), FROZEN), ["ok"]),
    "an unsigned image": (holding(stored(), unsigned()), ["ok"]),
    "an invalid rule": (holding(stored(), BROKEN), ["warning"]),
    "what an invalid DC still says": (holding(stored(replicas="many"), unsigned()), []),
}


@pytest.mark.parametrize(("config", "levels"), HELD.values(), ids=HELD)
def test_a_hold_is_no_fault_unless_its_rule_is_invalid(config, levels):
    assert [finding.level for finding in releases.held([config, config])] == levels


POLICIES = {
    "the flag is off": (True, False, None, True),
    "the flag is on": (True, True, None, False),
    "it tracks nothing": (False, False, None, False),
    "another shard lacks the flag": (True, False, frozenset({"other"}), False),
}


@pytest.mark.parametrize(("wants", "flag", "served", "reported"), POLICIES.values(), ids=POLICIES)
def test_a_policy_that_tracks_config(wants, flag, served, reported):
    body = {"metadata": {"name": "web", "namespace": "shop"}, "spec": {"trackConfig": wants}}
    policy = msgspec.json.decode(json.dumps(body), type=StoredPolicy)
    controller = Controller("ops", "a", Scope(track_config=flag), "pod", served)
    assert bool(releases.tracking_policy(policy, [controller])) == reported


def test_missing_rights_to_track_are_an_error():
    controller = Controller("ops", "a", Scope(track_config=True), "pod", None)
    assert releases.tracking_rights(controller, []).level == "ok"
    finding = releases.tracking_rights(controller, ["watch secrets"])
    assert (finding.level, "may not watch secrets" in finding.message) == ("error", True)
