import pytest

from apis.shapes import FieldError
from controller.gateway import admission, templates
from controller.gateway.templates import Findings
from controller.kube.resources import CONFIGS
from tests.e2e.harness.builders import IMAGE, container, dc

TYPO = 'unknown field "spec.template.spec.nodeSelectr"'


def invalid(field):
    return {"message": "is invalid", "details": {"causes": [{"field": field, "message": "Required value"}]}}


def error(field, message="Required value"):
    return Findings((FieldError(field, message),))


def warned(message):
    return Findings(warnings=(message,))


ANSWERS = {
    "accepted": (201, {}, Findings()),
    "a pod field": (422, invalid("spec.template.spec.hostname"), error("spec.template.spec.hostname")),
    "a label": (422, invalid("spec.template.labels"), error("spec.template.metadata.labels")),
    "a type that only the server knows": (
        400,
        {"message": "it cannot be handled as a ReplicationController: bad"},
        error("spec.template", "bad"),
    ),
    "quota": (403, {"message": "is forbidden: exceeded quota: none"}, Findings()),
    "a webhook": (400, {"message": "no"}, warned("the cluster may refuse this template's rollout: no")),
    "an outage": (500, {"message": "down"}, warned("the API server could not check spec.template: down")),
    "an older role": (
        403,
        {"message": "cannot create resource"},
        warned("the API server could not check spec.template: cannot create resource"),
    ),
}


@pytest.mark.parametrize(("code", "status", "expected"), ANSWERS.values(), ids=ANSWERS)
def test_judge(code, status, expected):
    assert templates.judge(dc(), code, status, []) == expected


def test_unknown_fields_are_told_from_other_warnings():
    found = templates.judge(dc(), 201, {}, [TYPO, "deprecated"])
    assert found == Findings((), ("spec.template.spec.nodeSelectr",), ("deprecated",))


def test_the_trial_has_no_pod_and_no_blank_image_and_leaves_the_config_alone():
    config = dc(replicas=5, containers=[container(image=" "), container("side", f" {IMAGE} ")])
    spec = templates.trial(config)["spec"]
    blank, side = (entry["image"] for entry in spec["template"]["spec"]["containers"])
    assert (spec["replicas"], "@sha256:" in blank, side) == (0, True, IMAGE)
    assert config == dc(replicas=5, containers=[container(image=" "), container("side", f" {IMAGE} ")])


def test_the_servers_errors_replace_only_our_copies_of_its_rules():

    config = dc(image=" ", strategy="Sideways", pod_spec={"restartPolicy": "Never"})
    ours = admission.new_errors(CONFIGS, config, None)
    theirs = FieldError("spec.template.spec.restartPolicy", "Unsupported value")
    kept = templates.in_place_of_ours(ours, (theirs,), config)
    assert [e.field for e in kept[:-1]] == ["spec.template.spec.containers[0].image", "spec.strategy.type"]
    assert kept[-1] == theirs
    assert templates.in_place_of_ours(ours, (), config) == ours
