import json

import msgspec
import pytest

from apis.imagestream import ImageStream
from rollkeeper.manifests import localnames, merge
from tests.e2e.harness.builders import container, dc, rule
from triggers import annotation, shortnames

OLD, NEW = (f"registry.example/shop/web@sha256:{digit * 64}" for digit in "ab")
REQUESTED = {shortnames.ANNOTATION: "*"}
SOURCE = {"name": "latest", "from": {"kind": "DockerImage", "name": "quay.example/acme/web:3"}}
RULED = {
    "name": "latest",
    "from": {"kind": "DockerImage", "name": "quay.example/acme/web"},
    "annotations": {"rollkeeper.io/semver": "^1"},
}


def workload(kind="Deployment", image="web", annotations=None):
    metadata = {"name": "web", "namespace": "shop", "annotations": annotations or {}}
    pod = {"containers": [container(image=image)]}
    spec = {"template": {"spec": pod}}
    version, spec = {
        "Pod": ("v1", pod),
        "Job": ("batch/v1", spec),
        "CronJob": ("batch/v1", {"jobTemplate": {"spec": spec}}),
        "DeploymentConfig": ("apps.openshift.io/v1", dc(image=image)["spec"]),
    }.get(kind, ("apps/v1", spec))
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def applied(image, kind="Deployment", name="web"):
    """As an earlier apply of that name left it."""
    return workload(kind, image, merge.to_send(workload(kind, name))["metadata"]["annotations"])


def streams(image=None, *, local=True, repository="", tags=(), generation=1):
    history = [{"tag": "latest", "items": [{"dockerImageReference": image}]}] if image else []
    stream = {
        "metadata": {"name": "web", "namespace": "shop", "generation": generation},
        "spec": {"lookupPolicy": {"local": local}, "tags": list(tags)},
        "status": {"observedGeneration": 1, "tags": history, "dockerImageRepository": repository},
    }
    return {"web": msgspec.convert(stream, ImageStream)}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"])
def test_each_kind_gets_the_tags_image(kind):
    assert localnames.decide(workload(kind), None, streams(NEW)) == localnames.Naming({"app": NEW}, ())


PATH = 'spec.template.spec.containers[?(@.name=="app")].image'
TRIGGER = {"from": {"kind": "ImageStreamTag", "name": "web:latest"}, "fieldPath": PATH}
MIRRORED = NEW.replace("registry.", "mirror.")
CASES = {
    "no stream": (workload(), None, {}, None, ""),
    "no policy": (workload(), None, streams(NEW, local=False), None, ""),
    "a name with a path": (workload(image="acme/web"), None, streams(NEW), None, ""),
    "the annotation": (workload(annotations=REQUESTED), None, streams(NEW, local=False), NEW, ""),
    "the annotation, no stream": (workload(annotations=REQUESTED), None, {}, None, "no ImageStream web"),
    "a moved tag": (workload(), applied(OLD), streams(NEW), NEW, ""),
    "a mirror's name": (workload(), applied(MIRRORED), streams(NEW), MIRRORED, ""),
    "a Job again": (workload("Job"), applied(OLD, "Job"), streams(NEW), OLD, ""),
    "a Job with another name": (workload("Job"), applied(OLD, "Job", "web:1"), streams(NEW), NEW, ""),
    "a deleted stream": (workload(), applied(OLD), {}, OLD, "keeps its last image"),
    "a public image that a webhook pinned": (workload(), applied(OLD.replace("shop", "hub")), {}, None, ""),
    "an empty tag": (
        workload(),
        None,
        streams(repository="r.example/s/web"),
        "r.example/s/web:latest",
        "push",
    ),
    "an empty tag, no registry": (workload(), None, streams(), None, "from a public registry"),
    "a slow import": (
        workload(),
        None,
        streams(tags=[SOURCE], generation=2),
        SOURCE["from"]["name"],
        "ended",
    ),
    "a rule that has yet to choose": (
        workload(),
        None,
        streams(tags=[RULED], repository="r.example/s/web", generation=2),
        None,
        "cannot be resolved",
    ),
    "a trigger": (
        workload(annotations={annotation.ANNOTATION: json.dumps([TRIGGER])}),
        None,
        streams(),
        None,
        "",
    ),
    "a config": (workload("DeploymentConfig"), None, streams(NEW), None, ""),
    "a config, an empty tag": (workload("DeploymentConfig"), None, streams(), None, "a rollout waits"),
}


@pytest.mark.parametrize(("obj", "live", "known", "image", "warning"), CASES.values(), ids=CASES)
def test_what_a_name_becomes(obj, live, known, image, warning):
    naming = localnames.decide(obj, live, known)
    assert naming.images.get("app") == image
    assert [warning in said for said in naming.warnings] == [True] * bool(warning)


def test_an_import_that_is_yet_to_run_is_no_reason_to_warn_ahead():
    importing = streams(tags=[SOURCE], generation=2)
    assert not localnames.decide(workload(), None, importing, foreseeing=True).warnings
    assert localnames.decide(workload(), None, streams(), foreseeing=True).warnings


def test_a_stream_that_may_not_be_read_is_named_only_where_a_lookup_was_asked_for():
    assert not localnames.decide(workload(), None, {}, unreadable=["web"]).warnings
    naming = localnames.decide(workload(annotations=REQUESTED), None, {}, unreadable=["web"])
    assert "you may not read the ImageStream web" in naming.warnings[0]


RULES = {
    "a rule for all": (rule(), None, True),
    "a moved tag": (rule(), applied(OLD), True),
    "the image that runs": (rule(), applied(NEW), False),
    "a rule for others": (rule(selector={"matchLabels": {"tier": "db"}}), None, False),
    "another namespace's rule": (rule() | {"metadata": {"name": "rule", "namespace": "b"}}, None, False),
}


@pytest.mark.parametrize(("guard", "live", "warns"), RULES.values(), ids=RULES)
def test_an_image_that_passes_a_rule_by(guard, live, warns):
    naming = localnames.decide(workload(), live, streams(NEW))
    found = localnames.unruled(workload(), live, naming, [guard])
    assert ["ReleaseRule rule selects it" in warning for warning in found] == [True] * warns
