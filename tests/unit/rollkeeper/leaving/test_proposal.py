from dataclasses import replace

import pytest

from apis import names
from controller.kube.resources import CONFIGS
from rollkeeper.leaving import proposal
from tests.unit.observations import HOLD, A, B
from tests.unit.rollkeeper.leaving.scenes import FROZEN, around, draft, stored

HELD = stored(meta={"annotations": HOLD})


def test_the_deployment_runs_what_the_pods_run():
    plan = draft(around(stored(image=B, **FROZEN)))
    spec = plan.deployment["spec"]
    assert (spec["template"]["spec"]["containers"][0]["image"], spec.get("paused")) == (A, None)
    assert (plan.revision, plan.pods) == ("web-2", ("a", "b"))


@pytest.mark.parametrize(
    ("scene", "remark"),
    [
        pytest.param(around(), "", id="nothing"),
        pytest.param(
            around(stored(meta={"annotations": {"meta.helm.sh/release-name": "x"}})), "Helm", id="helm"
        ),
        pytest.param(around(stored(paused=True)), "is paused", id="paused"),
        pytest.param(around(stored(**FROZEN), head=B), "has moved", id="a push"),
        pytest.param(around(HELD, head=B), "", id="a hold"),
        pytest.param(
            replace(around(HELD, head=B), configs=CONFIGS.public), "stays paused", id="on OpenShift"
        ),
    ],
)
def test_remarks(scene, remark):
    found = proposal.remarks(scene, scene.seen, draft(scene))
    assert [remark in text for text in found] == ([True] if remark else [])


def test_a_rule_still_selects_the_deployment_and_what_it_no_longer_holds_is_a_loss():
    meta = {"labels": {"tier": "prod"}, "annotations": {names.RELEASE: "{}"}}
    plan = draft(around(stored(meta=meta, status={"conditions": [{"type": "Releasable", "status": "True"}]})))
    assert plan.deployment["metadata"]["labels"] == {"tier": "prod"}
    assert names.RELEASE not in plan.deployment["metadata"]["annotations"]
    assert ["ReleaseRules" in loss for loss in plan.losses] == [True]
