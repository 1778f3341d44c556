import json

import pytest

from apis import names
from rollkeeper.leaving import deployments
from tests.e2e.harness.builders import container, image_trigger
from tests.unit.observations import HOLD, B
from tests.unit.rollkeeper.leaving.scenes import config, rc
from triggers import annotation


def made(**options):
    source = config(**options)
    return deployments.manifest(source, source.spec.template)


def rolling(surge, unavailable):
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        pytest.param({}, {"strategy": rolling("25%", "25%"), "progressDeadlineSeconds": 600}, id="defaults"),
        pytest.param({"params": {"maxSurge": 2}}, {"strategy": rolling(2, 0)}, id="the other limit is 0"),
        pytest.param({"strategy": "Recreate"}, {"strategy": {"type": "Recreate"}}, id="recreate"),
        pytest.param({"strategy": "Custom"}, {"strategy": rolling("25%", "25%")}, id="custom"),
        pytest.param(
            {"params": {"timeoutSeconds": 30}, "minReadySeconds": 30},
            {"minReadySeconds": 30, "progressDeadlineSeconds": 60},
            id="a deadline above minReadySeconds",
        ),
        pytest.param(
            {"params": {"timeoutSeconds": 2**40}}, {"progressDeadlineSeconds": 2**31 - 1}, id="a long timeout"
        ),
        pytest.param({"revisionHistoryLimit": 0}, {"revisionHistoryLimit": 0}, id="no history"),
        pytest.param({"paused": True}, {"paused": True}, id="paused"),
        pytest.param(
            {"selector": {"deployment": "web"}},
            {"selector": {"matchLabels": {"deploymentconfig": "web"}}},
            id="a selector that each revision overrode",
        ),
    ],
)
def test_the_spec(options, expected):
    assert expected.items() <= made(**options)["spec"].items()


def test_an_rc_and_its_config_give_the_same_deployment():
    assert deployments.manifest(config(), rc()["spec"]["template"]) == made()
    assert made()["spec"]["template"]["metadata"] == {"labels": {"app": "web", "deploymentconfig": "web"}}


def test_only_the_users_annotations_come_along():
    annotations = {"team": "shop", names.LAST_APPLIED: "{}", annotation.ANNOTATION: "stale", **HOLD}
    assert made(tag=None, meta={"annotations": annotations})["metadata"]["annotations"] == {"team": "shop"}


def entry(name="app", field="containers", tag="web:latest", source=None, **more):
    origin = {"kind": "ImageStreamTag", "name": tag, **(source or {})}
    return {"from": origin, "fieldPath": f'spec.template.spec.{field}[?(@.name=="{name}")].image', **more}


@pytest.mark.parametrize(
    ("options", "entries"),
    [
        pytest.param({}, [entry()], id="automatic"),
        pytest.param(
            {"triggers": [image_trigger("web:latest", automatic=False)]}, [entry(paused=True)], id="manual"
        ),
        pytest.param({"meta": {"annotations": HOLD}}, [entry(paused=True, pausedFor=[B])], id="rolled back"),
        pytest.param(
            {"triggers": [image_trigger("db:1", namespace="base")]},
            [entry(tag="db:1", source={"namespace": "base"})],
            id="another namespace",
        ),
        pytest.param(
            {
                "triggers": [image_trigger("web:latest", ["app", "init", "gone"])],
                "pod_spec": {"initContainers": [container("init")]},
            },
            [entry("init", "initContainers"), entry()],
            id="an init container, and a missing one that would void the annotation",
        ),
        pytest.param(
            {"triggers": [image_trigger("web:latest"), image_trigger("web:old", automatic=False)]},
            [entry()],
            id="one entry for a container",
        ),
    ],
)
def test_triggers(options, entries):
    deployment = made(**options)
    text = deployment["metadata"]["annotations"][annotation.ANNOTATION]
    assert json.loads(text) == entries
    assert annotation.parse(text, "shop", deployment["spec"]["template"], "spec.template").problems == ()


@pytest.mark.parametrize(
    ("rest", "by_policy", "expected"),
    [
        pytest.param({"app": "shop"}, True, {"app": "shop"}, id="a policy's pin"),
        pytest.param({"app": "shop"}, False, {"app": "shop", "deploymentconfig": "web"}, id="by hand"),
        pytest.param({}, True, {"deploymentconfig": "web"}, id="never left empty"),
    ],
)
def test_unpinning(rest, by_policy, expected):
    assert deployments.unpinned("web", rest | {"deployment": "web-2"}, by_policy=by_policy) == expected
