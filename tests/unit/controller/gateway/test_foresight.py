import pytest

from apis.strategic_merge import Schema
from controller.gateway import admission, bodies, templates, views
from controller.gateway.foresight import Foresight
from controller.kube.client import JSON_PATCH, MERGE_PATCH
from controller.kube.resources import CONFIGS
from tests.e2e.harness.builders import container, dc

STORED = dc() | {"metadata": {"name": "web", "namespace": "shop", "labels": {"team": "a"}}}
ANNOTATE = {"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}
NEW_IMAGE = {"spec": {"template": {"spec": {"containers": [container(image="registry.invalid/web:2")]}}}}


def guess(patch, content_type=MERGE_PATCH, namespace="shop"):
    foresight = Foresight(Schema())
    foresight.remember(STORED)
    return foresight.guess(namespace, "web", patch, content_type)


@pytest.mark.parametrize("patch", [ANNOTATE, NEW_IMAGE], ids=["an annotation", "an image"])
def test_the_guess_makes_the_same_dry_run_as_the_write(patch):
    wanted = bodies.patched(views.show(STORED), patch, MERGE_PATCH, Schema())
    assert templates.trial(guess(patch)) == templates.trial(admission.to_store(CONFIGS, wanted, STORED))


NO_GUESS = {
    "another namespace": (ANNOTATE, MERGE_PATCH, "bank"),
    "no template": ({"spec": {"replicas": 2}},),
    "the same template": ({"spec": {"template": STORED["spec"]["template"]}},),
    "a JSON patch": ([{"op": "remove", "path": "/spec/template"}], JSON_PATCH),
    "a broken patch": ({"spec": {"template": {"$patch": "jump"}}}, bodies.STRATEGIC_PATCH),
}


@pytest.mark.parametrize("args", NO_GUESS.values(), ids=NO_GUESS)
def test_no_guess(args):
    assert guess(*args) is None
