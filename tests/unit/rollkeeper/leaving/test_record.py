import json

import msgspec
import pytest

from rollkeeper.leaving import record
from tests.unit.rollkeeper.leaving.scenes import LABELS, draft

PLAN = draft()


def saved(name="web-to-deployment", **changes):
    body = json.loads(PLAN.config_map()["data"][record.KEY]) | changes
    return {"metadata": {"name": name}, "data": {record.KEY: json.dumps(body)}}


@pytest.mark.parametrize(
    ("config_map", "expected"),
    [
        pytest.param(saved(), PLAN, id="as written"),
        pytest.param(saved(later=1), PLAN, id="an unknown key"),
        pytest.param(saved("db-to-deployment"), None, id="a copy under another name"),
        pytest.param(saved(selector={}), None, id="a selector for every pod"),
        pytest.param(saved(deployment={"metadata": {"name": "web"}}), None, id="no spec"),
        pytest.param({"metadata": {"name": "web-to-deployment"}}, None, id="someone else's"),
    ],
)
def test_reading(config_map, expected):
    assert record.read(config_map) == expected


def test_the_deployment_is_born_paused_and_without_triggers():
    held = PLAN.held_deployment()
    assert PLAN.triggers and held["metadata"]["annotations"] == {"rollkeeper.io/handover": "u"}
    assert held["spec"]["paused"]


def test_a_hash_that_the_pods_have_is_kept():
    plan = msgspec.structs.replace(PLAN, labels=LABELS | {"pod-template-hash": "abc"})
    assert plan.replica_set()["spec"]["selector"]["matchLabels"]["pod-template-hash"] == "abc"
