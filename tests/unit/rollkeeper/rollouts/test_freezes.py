import json

import msgspec
import pytest

from apis import releaserule
from apis.meta import parse_time
from apis.releaserule import StoredRule
from rollkeeper.errors import EXIT_USAGE, UserError
from rollkeeper.rollouts import freezes

NOW = parse_time("2027-01-01T12:00:00Z")
ALL = freezes.target(None, None, everywhere=False)


def as_stored(aim, **options):
    manifest = freezes.manifest("ops", aim.name, freezes.spec(aim, NOW, **options))
    return msgspec.json.decode(json.dumps(manifest), type=StoredRule)


WINDOWS = {
    "until lifted": ({}, {}),
    "for a while": ({"duration": "1d2h"}, {"until": "2027-01-02T14:00:00Z"}),
    "until a time with an offset": ({"until": "2027-01-02T08:00+01:00"}, {"until": "2027-01-02T07:00:00Z"}),
    "for a while from a later time": (
        {"since": "2027-02-01T00:00Z", "duration": "90m"},
        {"from": "2027-02-01T00:00:00Z", "until": "2027-02-01T01:30:00Z"},
    ),
    "but not for people": ({"allow_manual": True}, {"allowManual": True}),
}


@pytest.mark.parametrize(("options", "window"), WINDOWS.values(), ids=WINDOWS)
def test_a_freeze_is_a_valid_rule_with_one_deny_window(options, window):
    aim = freezes.target("a=b,c notin (d),!e", None, everywhere=True)
    assert freezes.spec(aim, NOW, **options)["windows"] == [{"kind": "deny", **window}]
    rule = releaserule.read(as_stored(aim, **options), "ops")
    assert (rule.problem, rule.name, rule.selector) == ("", aim.published_name("ops"), aim.selector)


BAD = {
    "two ends": ({"duration": "1h", "until": "2028-01-01T00:00Z"}, "drop one"),
    "no unit": ({"duration": "2"}, "not a duration"),
    "no length": ({"duration": "0s"}, "not a duration"),
    "an unset variable": ({"until": ""}, "not a time"),
    "words": ({"until": "tomorrow"}, "not a time"),
    "no zone": ({"until": "2027-03-01"}, "write 2027-03-01T00:00Z for UTC"),
    "an end in the past": ({"until": "2027-01-01T12:30+01:00"}, "in the past"),
    "a start in the past": ({"since": "2026-01-01T00:00Z"}, "in the past"),
    "an end before the start": ({"since": "2027-03-01T00:00Z", "until": "2027-02-01T00:00Z"}, "not after"),
    "a long reason": ({"reason": "x" * 201}, "at most 200"),
}


@pytest.mark.parametrize(("options", "why"), BAD.values(), ids=BAD)
def test_bad_options_are_wrong_usage(options, why):
    with pytest.raises(UserError, match=why) as raised:
        freezes.spec(ALL, NOW, **options)
    assert raised.value.exit_code == EXIT_USAGE


def test_each_target_has_a_name_of_its_own_that_a_later_release_must_find():
    targets = [(None, False), (None, True), ("tier=prod", False), ("tier=prod", True), ("tier!=prod", False)]
    found = [freezes.target(selector, None, everywhere=everywhere).name for selector, everywhere in targets]
    assert found[:3] == ["freeze", "freeze-all", "freeze-917157936b"]
    assert len(set(found)) == len(targets)


def test_a_name_does_not_move_to_another_selector():
    rule = as_stored(freezes.target("a=b", "mine", everywhere=False))
    freezes.require_same_target(rule, freezes.target("a==b", "mine", everywhere=False), "")
    for selector, everywhere in (("a=c", False), (None, False), ("a=b", True)):
        with pytest.raises(UserError, match="another selector"):
            freezes.require_same_target(rule, freezes.target(selector, "mine", everywhere=everywhere), "")
