import json

import msgspec
import pytest

from apis import names, notifier
from apis.meta import ObjectMeta
from apis.notifier import StoredNotifier


def read(namespace="shop", **spec):
    raw = msgspec.Raw(json.dumps({"secret": "hook", "format": "slack", **spec}).encode())
    return notifier.read(StoredNotifier(ObjectMeta("team", namespace), raw), "home")


PROBLEMS = {
    "a misspelt field": ({"selctor": {}}, "unknown field `selctor`"),
    "a URL for a Secret": ({"secret": "https://hooks.example.com/private"}, "spec.secret: write the name"),
    "a field selector for a Secret": ({"secret": "a,type=private"}, "spec.secret"),
    "a format": ({"format": "email"}, "spec.format: write slack, teams or json"),
    "no events": ({"events": []}, "spec.events: is empty"),
    "an event": ({"events": ["failed", "done"]}, "spec.events[1]: write one of failed, stuck"),
    "an operator": (
        {"selector": {"matchExpressions": [{"key": "a", "operator": "Is"}]}},
        "spec.selector.matchExpressions[0].operator",
    ),
    "other namespaces": ({"namespaceSelector": {}}, "create the Notifier in home"),
}


@pytest.mark.parametrize(("spec", "words"), PROBLEMS.values(), ids=PROBLEMS)
def test_a_problem_names_the_field_and_wants_no_event(spec, words):
    found = read(**spec)
    assert words in found.problem and "private" not in found.problem and not found.events


def test_only_the_controllers_namespace_reaches_others():
    assert (read("home", namespaceSelector={}).namespace_selector, read("home").namespace_selector) == (
        {},
        None,
    )


@pytest.mark.parametrize(("written", "request_"), [("uid/abc", "abc"), ("restored/abc", ""), ("abc", "")])
def test_a_test_is_asked_of_this_very_object(written, request_):
    meta = ObjectMeta(uid="uid", annotations={names.NOTIFY_TEST: written})
    assert StoredNotifier(meta).test_request == request_
