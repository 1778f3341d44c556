import copy

import pytest

from apis import names
from rollkeeper.errors import UserError
from rollkeeper.leaving import files
from tests.e2e.harness.builders import (
    config_trigger,
    dc,
    image_trigger,
    notifier,
    policy,
    rule,
    secret,
    service,
    stream,
)
from tests.unit.observations import A
from tests.unit.rollkeeper.leaving.scenes import autoscaler, rc

HPA = autoscaler() | {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
REVISION = rc() | {"apiVersion": "v1", "kind": "ReplicationController"}
COPY = secret() | {"metadata": {"name": "login-1", "labels": {names.COPY_FOR: "web"}}}
ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "ci"}}
IMPORTING = stream("web", tags=[{"name": "1", "from": {"kind": "DockerImage", "name": "quay.io/shop/web:1"}}])
RULED = {"from": {"kind": "DockerImage", "name": "quay.io/web"}, "annotations": {"rollkeeper.io/semver": "1"}}
PLACEHOLDER = "image-trigger.invalid/web:1"


def convert(*objects, accept_losses=True, strict=False):
    warnings, before = [], copy.deepcopy(objects)
    result = files.to_deployments(
        [*objects], accept_losses=accept_losses, strict=strict, warn=warnings.append
    )
    assert objects == before
    return result, warnings


def placed(obj, namespace):
    return obj | {"metadata": obj["metadata"] | {"namespace": namespace}}


def following(image=" ", **options):
    return dc(image=image, triggers=[config_trigger(), image_trigger("web:1", **options)])


def without_replicas():
    obj = dc()
    del obj["spec"]["replicas"]
    return obj


def pinned(pin):
    obj = service()
    obj["spec"]["selector"]["deployment"] = pin
    return obj


def deployment(name, **labels):
    spec = {"template": {"metadata": {"labels": labels}}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize(
    ("objects", "image"),
    [
        pytest.param([following()], PLACEHOLDER, id="blank"),
        pytest.param([following("mysql")], PLACEHOLDER, id="a name that Docker Hub would answer"),
        pytest.param([following("mysql", automatic=False)], "mysql", id="a manual trigger's own image"),
        pytest.param([following("quay.io/shop/web:0")], "quay.io/shop/web:0", id="a full name"),
        pytest.param([following(A)], A, id="an injected image"),
        pytest.param([following(), IMPORTING], "quay.io/shop/web:1", id="what the tag imports"),
        pytest.param([following(), stream(tags=[{"name": "1", **RULED}])], PLACEHOLDER, id="a tag rule"),
        pytest.param([following(namespace="base"), IMPORTING], PLACEHOLDER, id="a namesake of its stream"),
        pytest.param(
            [following(namespace="base"), placed(IMPORTING, "base")], "quay.io/shop/web:1", id="elsewhere"
        ),
    ],
)
def test_a_triggered_container_gets_an_image_that_kubernetes_takes(objects, image):
    [container] = convert(*objects)[0][0]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["imagePullPolicy"]) == (image, "IfNotPresent")


@pytest.mark.parametrize(
    ("objects", "kinds", "warning"),
    [
        pytest.param([dc(), policy()], ["Deployment"], "loses the RolloutPolicy", id="a policy"),
        pytest.param([policy()], ["RolloutPolicy"], "not in the input", id="a policy alone"),
        pytest.param([REVISION, dc()], ["Deployment"], "history of its own", id="an exported revision"),
        pytest.param([COPY, dc()], ["Deployment"], "history of its own", id="a revision's copy"),
        pytest.param([rule(), dc()], ["ReleaseRule", "Deployment"], "its ReleaseRules", id="a rule"),
        pytest.param([notifier(), dc()], ["Notifier", "Deployment"], "of Notifier team", id="a Notifier"),
        pytest.param([HPA], [HPA["kind"]], "convert both", id="an autoscaler alone"),
        pytest.param([without_replicas()], ["Deployment"], "state the number", id="no replicas"),
        pytest.param([following(automatic=False)], ["Deployment"], "has no image", id="never filled in"),
        pytest.param(
            [ROLE | {"rules": [{"resources": ["deploymentconfigs/scale"]}]}], ["Role"], "grant", id="a role"
        ),
    ],
)
def test_each_warning_stops_a_strict_run(objects, kinds, warning):
    result, warnings = convert(*objects)
    assert [obj["kind"] for obj in result] == kinds and warning in warnings[-1]
    with pytest.raises(UserError, match="drop --strict"):
        convert(*objects, strict=True)


@pytest.mark.parametrize(
    ("objects", "error"),
    [
        pytest.param([dc(test=True), dc("db", triggers=[])], "(?s)web: loses test.*db: loses", id="losses"),
        pytest.param([dc(), deployment("web")], "has a Deployment of that name", id="a name clash"),
        pytest.param([dc("w" * 64)], "1 to 63 characters", id="too long for a label"),
    ],
)
def test_refusals(objects, error):
    with pytest.raises(UserError, match=error):
        convert(*objects, accept_losses=False)


def test_an_autoscaler_follows_its_config_and_keeps_the_size():
    (hpa, other, made), warnings = convert(
        placed(HPA, "a"), placed(HPA, "b"), placed(without_replicas(), "a")
    )
    assert hpa["spec"]["scaleTargetRef"] == {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    assert other == placed(HPA, "b") and len(warnings) == 1
    assert "replicas" not in made["spec"]


@pytest.mark.parametrize(
    ("objects", "selector"),
    [
        pytest.param([pinned("web-2"), policy(cutover={"services": ["web"]})], {}, id="by a policy"),
        pytest.param([pinned("web-2")], {"deploymentconfig": "web"}, id="by hand"),
        pytest.param([pinned("db-2")], {"deployment": "db-2"}, id="to another DC"),
        pytest.param(
            [pinned("web-2"), deployment("web-2", app="web", deployment="web-2")],
            {"deployment": "web-2"},
            id="to a Deployment with a revision's name",
        ),
    ],
)
def test_pinned_services(objects, selector):
    assert convert(*objects, dc())[0][0]["spec"]["selector"] == {"app": "web", **selector}


def test_tracking_is_a_loss_and_another_workloads_rule_is_none():
    _, warnings = convert(dc(), policy(trackConfig=True), rule(selector={"matchLabels": {"tier": "db"}}))
    assert ["loses trackConfig" in warning for warning in warnings] == [False, True]
