"""Guarded rollouts on the model cluster."""

import pytest

from apis import names
from apis.core import Phase
from apis.meta import find_condition
from strategies import gates
from strategies.checks import Sample
from strategies.progress import Progress
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import pinned, revisions, view
from tests.unit.controller.rollouts.rig import Controller

CHECK = {"name": "errors", "query": "$revision", "max": 0.5}


class Guarded:
    def __init__(self, spec, replicas=4):
        self.cluster = cluster = model.Cluster()
        cluster.create("dc", model.config(replicas, timeoutSeconds=60))
        cluster.create("policy", {"metadata": {"name": "web"}, "spec": spec})
        cluster.create("service", {"metadata": {"name": "live"}, "spec": {"selector": {"app": "web"}}})
        self.controller = Controller(cluster)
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
    web.controller.measure = lambda _: Sample((9.0,))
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
    web.controller.refused = {"service"}
    assert (web.after(0), pinned(web.cluster, "live")) == ([(OLD, 4), (FAILED, 4)], "web-2")
    web.controller.refused = set()
    assert (web.after(0), pinned(web.cluster, "live")) == ([(OLD, 4), (FAILED, 0)], "web-1")
