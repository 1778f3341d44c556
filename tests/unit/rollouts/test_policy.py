"""Reading a RolloutPolicy, judging its checks, and guarded rollouts on the model cluster."""

import json
from dataclasses import replace

import msgspec
import pytest

from apis import names, policy
from apis.core import Phase
from apis.meta import find_condition
from controller.rollouts.plan import plan
from controller.rollouts.prometheus import parse_answer
from strategies import gates
from strategies.actions import UpdateRevision
from strategies.checks import Measure, Sample, judge
from strategies.progress import Progress
from strategies.scene import Refusal
from tests.unit.rollouts import model
from tests.unit.rollouts.model import pinned, revisions, view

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


def answer(kind, result):
    return json.dumps({"status": "success", "data": {"resultType": kind, "result": result}}).encode()


def vector(*values):
    return answer("vector", [{"metric": {}, "value": [0, value]} for value in values])


ANSWERS = {
    "at the bound": (200, vector("0.5"), ("Passed", "0.5")),
    "a scalar": (200, answer("scalar", [0, "0.2"]), ("Passed", "0.2")),
    "the worst series counts": (200, vector("0.2", "0.7"), ("Failed", "0.7 is above the maximum of 0.5")),
    "too low": (200, vector("0"), ("Failed", "0 is below the minimum of 0.1")),
    "infinite": (200, vector("+Inf"), ("Failed", "inf is above the maximum of 0.5")),
    "no data": (200, vector(), ("Unknown", "no data")),
    "NaN beside a good value": (200, vector("0.2", "NaN"), ("Unknown", "the value is NaN")),
    "a range": (
        200,
        answer("matrix", []),
        ("Unknown", "the query gives a matrix; make it an instant vector or a scalar"),
    ),
    "bad PromQL": (
        400,
        b'{"status":"error","error":"parse error"}',
        ("Unknown", "Prometheus refused the query: parse error"),
    ),
    "a proxy's page": (502, b"<html>", ("Unknown", "Prometheus answered 502 with no usable result")),
}


@pytest.mark.parametrize(("status", "body", "expected"), ANSWERS.values(), ids=ANSWERS)
def test_only_a_number_within_bounds_passes(status, body, expected):
    assert judge(policy.Check("errors", "q", max=0.5, min=0.1), parse_answer(status, body)) == expected


class Guarded:
    def __init__(self, spec, replicas=4):
        self.cluster = cluster = model.Cluster()
        cluster.create("dc", model.config(replicas, timeoutSeconds=60))
        cluster.create("policy", {"metadata": {"name": "web"}, "spec": spec})
        cluster.create("service", {"metadata": {"name": "live"}, "spec": {"selector": {"app": "web"}}})
        self.controller = model.Controller(cluster)
        self.push()

    def push(self, quality="good"):
        model.push(self.cluster, quality)
        return self.after(0)

    def after(self, seconds):
        self.cluster.now += seconds
        model.run_until_quiet(self.cluster, self.controller)
        return [(revision.phase, revision.spec.replicas) for revision in revisions(self.cluster)]

    def promote(self):
        latest = revisions(self.cluster)[-1]
        model.annotate(self.cluster, latest.name, {names.APPROVED: gates.approval_token(Progress.of(latest))})
        return self.after(0)

    @property
    def message(self):
        return find_condition(view(self.cluster, "dc").status.conditions, "Progressing").message


OLD, NEW, FAILED = Phase.COMPLETE, Phase.RUNNING, Phase.FAILED


def test_holds_outlast_the_timeout_and_each_approval_counts_once():
    steps = [
        {"percent": 20, "holdSeconds": 300},
        {"percent": 50, "approval": True},
        {"percent": 75, "approval": True},
    ]
    web = Guarded({"steps": steps})
    assert web.push() == web.after(299) == [(OLD, 3), (NEW, 1)]
    assert web.after(1) == web.after(3000) == [(OLD, 2), (NEW, 2)]
    assert "step 2 of 3 (50%): waiting for approval; run `rollkeeper promote web`" in web.message
    assert web.promote() == [(OLD, 1), (NEW, 3)]
    assert web.promote() == [(OLD, 0), (OLD, 4)]


def test_a_policy_is_fixed_when_the_rollout_starts():
    web = Guarded({"steps": [{"percent": 25, "holdSeconds": 100}]})
    web.push()
    web.cluster.delete("policy", "web")
    assert web.after(50) == [(OLD, 3), (NEW, 1)]
    assert web.after(50) == [(OLD, 0), (OLD, 4)]


def test_scaling_during_a_hold_keeps_the_share_and_the_clock():
    web = Guarded({"steps": [{"percent": 25, "holdSeconds": 100}]})
    web.push()
    web.cluster.edit("dc", "web", lambda dc: dc["spec"].update(replicas=8))
    assert web.after(90) == [(OLD, 6), (NEW, 2)]
    assert web.after(10) == [(OLD, 0), (OLD, 8)]


def test_one_failure_more_than_the_limit_rolls_back():
    web = Guarded({"steps": [{"percent": 25, "holdSeconds": 10}], "checks": [CHECK | {"failureLimit": 2}]})
    assert web.push("noisy") == web.after(10) == [(OLD, 3), (NEW, 1)]
    assert web.after(30) == [(OLD, 4), (FAILED, 0)]
    assert web.message.endswith("check errors failed 3 times: 1 is above the maximum of 0.5")


def test_no_data_waits_and_fails_at_the_deadline():
    web = Guarded({"steps": [{"percent": 25, "holdSeconds": 100}], "checks": [CHECK | {"query": "absent"}]})
    assert web.push() == web.after(100) == web.after(59) == [(OLD, 3), (NEW, 1)]
    assert web.message.endswith("check errors: no data")
    assert web.after(1) == [(OLD, 4), (FAILED, 0)]


def test_a_pass_early_in_the_hold_does_not_stand_for_its_end():
    web = Guarded({"steps": [{"percent": 25, "holdSeconds": 10}], "checks": [CHECK]})
    web.push()
    answer_others = web.controller._answer
    web.controller._answer = lambda q: Sample((9.0,)) if isinstance(q, Measure) else answer_others(q)
    assert web.after(10) == [(OLD, 4), (FAILED, 0)]


def test_a_push_while_the_old_pods_are_kept_leaves_the_traffic_where_it_is():
    web = Guarded({"cutover": {"services": ["live"], "keepOldSeconds": 100}})
    assert (web.push(), pinned(web.cluster, "live")) == ([(OLD, 4), (NEW, 4)], "web-2")
    assert (web.push("broken"), pinned(web.cluster, "live")) == ([(OLD, 0), (OLD, 4), (NEW, 4)], "web-2")


REPOINTED = {
    "a new selector": ({"app": "sorry"}, {"app": "sorry"}),
    "a patch that leaves our pin": ({"app": "sorry", "deployment": "web-1"}, {"app": "sorry"}),
    "a Deployment's own label": ({"deployment": "sorry"}, {"deployment": "sorry"}),
}


@pytest.mark.parametrize("rolling_out", [False, True], ids=["at rest", "during a cut-over"])
@pytest.mark.parametrize(("selector", "expected"), REPOINTED.values(), ids=REPOINTED)
def test_a_service_that_is_pointed_at_other_pods_is_let_go(selector, expected, rolling_out):
    web = Guarded({"cutover": {"services": ["live"], "approval": True}})
    if rolling_out:
        web.push()
    web.cluster.edit("service", "live", lambda service: service["spec"].update(selector=selector))
    web.after(0)
    assert web.cluster["service"]["live"]["spec"]["selector"] == expected
    assert not rolling_out or "Service live does not select" in web.message
    web.cluster.delete("policy", "web")
    web.after(21600)
    assert web.cluster["service"]["live"]["spec"]["selector"] == expected
    assert not web.cluster["policy"]


def test_a_canary_starts_beside_a_superseded_one_when_the_old_revision_is_broken():
    web = Guarded({"steps": [{"percent": 50, "approval": True}]})
    template = web.cluster["rc"]["web-1"]["spec"]["template"]
    template["spec"]["containers"][0]["image"] = "broken"
    web.cluster["pod"].clear()
    assert web.push() == [(OLD, 2), (NEW, 2)]
    web.push()
    assert "waiting for approval" in web.message
    assert web.promote() == [(OLD, 0), (FAILED, 0), (OLD, 4)]


def test_a_failed_revision_keeps_its_pods_while_its_service_cannot_be_switched_back():
    web = Guarded({"cutover": {"services": ["live"], "keepOldSeconds": 100}})
    web.push()
    model.annotate(web.cluster, "web-2", {names.PHASE: "Failed"})
    web.controller.restart()
    refused = {("update Service", "live"): Refusal("denied", permanent=False)}
    assert not isinstance(plan(replace(web.controller.world(), refusals=refused)), UpdateRevision)
    assert (web.after(0), pinned(web.cluster, "live")) == ([(OLD, 4), (FAILED, 0)], "web-1")
