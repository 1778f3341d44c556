import json

import msgspec
import pytest
from hypothesis import given

from apis import releaserule
from apis.meta import ObjectMeta
from apis.releaserule import StoredRule
from tests.unit import damage
from tests.unit.keys import public_key
from triggers import closures

WEEKEND = {"kind": "deny", "schedule": "0 16 * * 5", "duration": "64h", "timeZone": "Europe/Berlin"}
PROD = {"matchLabels": {"tier": "prod"}}


def read(spec, namespace="shop"):
    raw = msgspec.Raw((spec if isinstance(spec, str) else json.dumps(spec)).encode())
    return releaserule.read(StoredRule(ObjectMeta("rule", namespace), raw), "home")


def window(**changes):
    return {"windows": [{key: value for key, value in (WEEKEND | changes).items() if value is not None}]}


def one_off(**fields):
    return {"windows": [{"kind": "deny", **fields}]}


FAULTS = {
    "a misspelt field": ({"minImageAge": 60}, "unknown field `minImageAge`"),
    "a misspelt window field": (window(timezone="UTC"), "spec.windows[0]: Object contains unknown field"),
    "no kind": (window(kind=None), "missing required field `kind`"),
    "a capital": (window(kind="Deny"), "write allow or deny"),
    "a weekend that wraps": (window(schedule="0 0 * * SAT-SUN"), "6,0 for Saturday and Sunday"),
    "six cron fields": (window(schedule="0 0 16 * * 5"), "five cron fields"),
    "a cron name": (window(schedule="@daily"), "five cron fields"),
    "hour 25": (window(schedule="0 25 * * *"), "has a bad hour"),
    "30 February": (window(schedule="0 0 30 2 *"), "bad day-of-month"),
    "29 February": (window(schedule="0 0 29 2 *"), "does not fire every year"),
    "a duration with no unit": (window(duration="3600"), "like 1h30m"),
    "no duration": (window(duration=None), ".duration: is ''"),
    "no schedule": (window(schedule=None), ".schedule: is ''"),
    "an abbreviated zone": (window(timeZone="CEST"), "IANA name"),
    "a path for a zone": (window(timeZone="../../etc/passwd"), "IANA name"),
    "both forms": (window(until="2027-01-01T00:00:00Z"), "both recurring and one-off"),
    "a time with no zone": (one_off(until="2027-01-01T00:00:00"), "names no time zone"),
    "no time": (one_off(until="tomorrow"), "is no time"),
    "backwards": (
        one_off(**{"from": "2027-01-02T00:00:00Z"}, until="2027-01-01T00:00:00Z"),
        "not after from",
    ),
    "an allow for ever": ({"windows": [{"kind": "allow"}]}, "would allow every time"),
    "too many schedules": ({"windows": [WEEKEND] * 11}, "has 11 schedules; use at most 10"),
    "a negative age": ({"minImageAgeSeconds": -1}, "use 0 to"),
    "no keys": ({"publicKeys": []}, "is empty"),
    "no key": ({"publicKeys": [public_key(), "cosign.pub"]}, "spec.publicKeys[1]: "),
    "a reach from elsewhere": ({"namespaceSelector": {}}, "create the rule in home"),
}


@pytest.mark.parametrize(("spec", "problem"), FAULTS.values(), ids=FAULTS)
def test_an_invalid_rule_names_its_fault_and_still_selects(spec, problem):
    rule = read(spec | {"selector": PROD})
    assert problem in rule.problem
    assert (rule.selects({"tier": "prod"}), rule.selects({}), rule.namespace_selector) == (True, False, None)


@pytest.mark.parametrize(
    "selector",
    [{"tier": "prod"}, {"matchLabel": {"a": "b"}}, {"matchExpressions": [{"key": "a", "operator": "In"}]}],
)
def test_a_selector_that_cannot_be_read_selects_everything(selector):
    rule = read({"selector": selector})
    assert "spec.selector" in rule.problem and rule.selects({})


def test_times_as_people_write_them_mean_the_same():
    spellings = [
        one_off(until="2027-01-01T23:00:00Z"),
        one_off(until=" 2027-01-02T00:00:00+01:00"),
        one_off(until="2027-01-02 00:00", timeZone="Europe/Berlin"),
        one_off(until="2027-01-02", timeZone="Europe/Berlin"),
    ]
    assert len({read(spec).windows[0] for spec in spellings}) == 1
    assert read(window(schedule=" 0  16 * * 5\n", duration="2d 16h")) == read(window())


def test_only_a_rule_in_the_controllers_namespace_reaches_others():
    rule = read({"namespaceSelector": PROD}, "home")
    assert (rule.name, rule.problem, rule.namespace_selector) == ("home/rule", "", PROD)


@given(damage.json_text(window() | {"selector": PROD, "minImageAgeSeconds": 5, "publicKeys": [public_key()]}))
def test_no_spec_makes_the_reader_fail(text):
    try:
        rule = read(text)
    except msgspec.DecodeError:
        return
    hold = closures.closure((rule,), 1_800_000_000).hold
    assert not rule.problem or hold.reason == "InvalidRule"
