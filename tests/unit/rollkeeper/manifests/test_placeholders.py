import json

import pytest
from typer.testing import CliRunner

from rollkeeper.cli import app
from tests.unit.sample_manifests import config, follows


def converted_pod(obj, *flags):
    result = CliRunner().invoke(app, ["convert", "-f", "-", "-o", "json", *flags], input=json.dumps(obj))
    return json.loads(result.stdout)["items"][0]["spec"]["template"]["spec"]


@pytest.mark.parametrize("automatic", [True, False])
@pytest.mark.parametrize(
    ("stated", "kept"),
    [({"image": " "}, {}), ({"image": ""}, {}), ({}, {}), ({"image": "web:latest"}, {"image": "web:latest"})],
)
def test_only_a_blank_image_goes_and_only_when_asked(stated, kept, automatic):
    def pod(image):
        sidecar = {"name": "proxy", "image": "reg.example/proxy:1"}
        return {
            "containers": [{"name": "app", **image}, sidecar],
            "initContainers": [{"name": "init", **image}],
        }

    obj = config(pod=pod(stated), spec__triggers=follows("app", "init", automatic=automatic))
    assert converted_pod(obj, "--omit-placeholders") == pod(kept)
    assert converted_pod(obj) == pod(stated)


def test_a_deployment_keeps_its_placeholder_since_kubernetes_requires_an_image():
    obj = config(
        apiVersion="apps/v1",
        kind="Deployment",
        container__image=" ",
        spec__selector={"matchLabels": {"app": "web"}},
        spec__triggers=follows("app"),
    )
    assert converted_pod(obj, "--omit-placeholders")["containers"][0]["image"] == " "
