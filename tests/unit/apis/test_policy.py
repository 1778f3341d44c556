import json

import msgspec
import pytest

from apis import policy

CHECK = {"name": "errors", "query": "$revision", "max": 0.5}
STEP = [{"percent": 50}]


INVALID = {
    "a typo": (
        {"steps": [{"percent": 5, "holdSecond": 9}]},
        "spec.steps[0]: Object contains unknown field `holdSecond`",
    ),
    "no percent": ({"steps": [{}]}, "spec.steps[0]: Object missing required field `percent`"),
    "too large": ({"steps": [{"percent": 120}]}, "spec.steps[0].percent: is 120; use 1 to 100"),
    "going back": (
        {"steps": [{"percent": 50}, {"percent": 20}]},
        "spec.steps[1].percent: is 20; use 50 to 100",
    ),
    "both kinds": ({"steps": STEP, "cutover": {"services": ["a"]}}, "spec.cutover: cannot be combined"),
    "idle checks": ({"checks": [CHECK]}, "spec.checks: would never run"),
    "no bound": ({"steps": STEP, "checks": [{"name": "a", "query": "b"}]}, "spec.checks[0]: has no bound"),
    "crossed bounds": ({"steps": STEP, "checks": [CHECK | {"min": 1}]}, "spec.checks[0].min: is above max"),
    "one name twice": ({"steps": STEP, "checks": [CHECK, CHECK]}, "spec.checks[1].name"),
    "a URL of its own": (
        {"steps": STEP, "checks": [CHECK | {"url": "x"}]},
        "spec.checks[0]: Object contains unknown",
    ),
    "no Services": ({"cutover": {"services": []}}, "spec.cutover.services: is empty"),
    "live and preview": (
        {"cutover": {"services": ["a"], "previewServices": ["a"]}},
        "spec.cutover: names a Service twice",
    ),
}


@pytest.mark.parametrize(("spec", "message"), INVALID.values(), ids=INVALID)
def test_an_invalid_policy_names_its_field(spec, message):
    stored = msgspec.json.decode(json.dumps({"spec": spec}), type=policy.StoredPolicy)
    assert policy.read(stored).message.startswith(message)
