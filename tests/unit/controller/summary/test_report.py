"""Whatever a tenant stores, its readers give an answer. tests/e2e/test_any_object.py asks the real server."""

import json

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from apis import names
from apis.core import Phase
from apis.loose import without_nulls
from controller.gateway import views
from controller.kube import decoding
from controller.rollouts.collector import StateCollector
from controller.summary import report
from controller.summary.observation import Observation
from rollkeeper.doctor import workloads
from rollkeeper.rollouts import history, rendering
from tests.unit import damage
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.rig import deployed
from tests.unit.sample_manifests import FULL_CONFIG

HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
POLICY = {
    "steps": [{"percent": 50, "holdSeconds": 100}],
    "checks": [{"name": "errors", "query": "$revision", "max": 0.5}],
}


def assert_readable(cluster, controller):
    seen = Observation(
        model.view(cluster, "dc"), tuple(model.revisions(cluster)), tuple(controller.caches["pod"])
    )
    shown = report.of(seen, cluster.now)
    assert json.loads(msgspec.json.encode(shown))["name"] == "web"
    assert rendering.status(shown, cluster.now) and rendering.revision_detail(history.detail(seen, 2))
    assert list(StateCollector(controller.caches["dc"], controller.caches["rc"], lambda: True).collect())
    assert (finding := workloads.config(seen.stored)) is None or "shop/web" in finding.message


def in_a_canary():
    cluster, controller = deployed(replicas=2, pre=HOOK)
    cluster.create("policy", {"metadata": {"name": "web"}, "spec": POLICY})
    model.push(cluster)
    model.run_until_quiet(cluster, controller)
    return cluster, controller


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_record_of_a_rollout_never_costs_the_next(data):
    cluster, controller = in_a_canary()
    kind, name = data.draw(
        st.sampled_from([("rc", "web-1"), ("rc", "web-2"), ("rc", "web-2"), ("dc", "web")])
    )
    annotations = cluster[kind][name]["metadata"].get("annotations", {names.REJECTED_IMAGES: '{"a":"b"}'})
    damaged = data.draw(damage.annotations(annotations))
    cluster.edit(kind, name, lambda obj: obj["metadata"].update(annotations=damaged))
    controller.restart()
    assert_readable(cluster, controller)
    model.run_until_quiet(cluster, controller)
    assert_readable(cluster, controller)
    assert sum(revision.available for revision in model.revisions(cluster)) >= 2

    image = model.push(cluster)
    for _ in range(5):
        model.run_until_quiet(cluster, controller)
        cluster.now += 100
    *others, latest = model.revisions(cluster)
    assert (latest.phase, model.image_of(cluster["rc"][latest.name])) == (Phase.COMPLETE, image)
    assert not any(other.spec.replicas for other in others)


@settings(max_examples=300)
@given(damage.json_text(FULL_CONFIG["spec"]["template"], within=("metadata", "spec")))
def test_any_pod_template_is_shown_and_judged(template):
    spec = json.dumps(without_nulls(FULL_CONFIG["spec"]) | {"template": 0}).replace(
        '"template": 0', f'"template":{template}'
    )
    data = (
        f'{{"kind":"DeploymentConfig","metadata":{{"name":"web","namespace":"shop"}},"spec":{spec}}}'.encode()
    )
    assert views.show(decoding.decode(data, dict))["spec"]["replicas"] == 2
    stored = decoding.decode(data, model.VIEWS["dc"])
    assert report.of(Observation(stored), 0).replicas == 2
    assert (finding := workloads.config(stored)) is None or "is invalid" in finding.message
