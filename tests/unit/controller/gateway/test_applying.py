import pytest
from hypothesis import given

from apis import names
from controller.gateway import applying
from controller.kube.resources import CONFIGS, STREAMS
from tests.e2e.harness.builders import dc, image_trigger
from tests.unit.json_values import values

INJECTED, OTHER = (f"registry.invalid/web@sha256:{digit * 64}" for digit in "12")
OWNS_IMAGE = {
    "manager": "helm",
    "operation": "Apply",
    "fieldsV1": {
        "f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"app"}': {"f:image": {}}}}}}
    },
}


def config(image, automatic=True):
    triggers = [] if automatic is None else [image_trigger("web:latest", automatic=automatic)]
    return dc(image=image, triggers=triggers)


def stored(image=INJECTED, automatic=True, **metadata):
    status = {"latestVersion": 1, "lastTriggeredImages": [{"image": INJECTED}]}
    return config(image, automatic) | {"metadata": metadata, "status": status}


CLAIMS = {
    "a blank, at creation": (config(" "), None, None),
    "a name, at creation": (config("web"), None, "web"),
    "a blank": (config(" "), stored(), None),
    "a name": (config("web:latest"), stored(), None),
    "an exported digest": (config(OTHER), stored(), None),
    "a digest under a manual trigger": (config(OTHER, False), stored(automatic=False), OTHER),
    "a digest under a hold": (config(OTHER), stored(annotations={names.REJECTED_IMAGES: "{}"}), None),
    "a name once the trigger is gone": (config("web", None), stored(), "web"),
    "a blank with no trigger": (config(" ", None), stored(automatic=None), " "),
    "a blank over its own image": (config(" "), stored(OTHER, managedFields=[OWNS_IMAGE]), OTHER),
}


@pytest.mark.parametrize(("manifest", "live", "expected"), CLAIMS.values(), ids=CLAIMS)
def test_which_image_is_claimed(manifest, live, expected):
    claimed = applying.claim(CONFIGS, manifest, live, "helm")
    assert claimed["spec"]["template"]["spec"]["containers"][0].get("image") == expected


@given(values, values, values)
def test_a_manifest_of_any_shape_is_left_for_the_api_server_to_refuse(spec, triggers, template):
    for wanted in (spec, {"triggers": triggers, "template": template, "tags": triggers}):
        for resource in (CONFIGS, STREAMS):
            claimed = applying.claim(resource, {"spec": wanted}, stored(), "helm")
            assert claimed["apiVersion"] == resource.api_version


@pytest.mark.parametrize(
    ("resource", "owners", "manager", "expected"),
    [
        (CONFIGS, ["rollkeeper"], "helm", True),
        (CONFIGS, ["rollkeeper", "oc"], "helm", False),
        (CONFIGS, ["rollkeeper-cli"], "helm", False),
        (CONFIGS, [], "helm", False),
        (STREAMS, ["rollkeeper"], "helm", False),
        (STREAMS, ["kubectl-client-side-apply"], "kubectl", True),
        (CONFIGS, ["kubectl-client-side-apply"], "helm", False),
    ],
)
def test_who_gives_way(resource, owners, manager, expected):
    causes = [{"message": f'conflict with "{owner}" using apps.openshift.io/direct'} for owner in owners]
    assert applying.gives_way(resource, {"code": 409, "details": {"causes": causes}}, manager) is expected
