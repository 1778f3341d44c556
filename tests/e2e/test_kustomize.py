"""docs/kustomize.md, applied. tests/unit/deploy/test_kustomize.py compares builds."""

import os

import pytest

from hack import generate_kustomize
from tests.e2e.harness import image_of, pages


def test_the_example_rolls_out_applies_again_and_follows_its_config_map(ns, tmp_path):
    for text in pages.blocks("kustomize", "Example", "yaml"):
        file = tmp_path / text.splitlines()[0].removeprefix("# ")
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    copy, apply = pages.blocks("kustomize", "Example", "sh")
    ns.shell(copy, cwd=tmp_path, env={"CHECKOUT": str(pages.DOCS.parent)})
    image = ns.push("prod-web:latest")
    ns.shell(apply, cwd=tmp_path)

    def container_of(version):
        rc = ns.wait_complete("prod-web", version)
        assert (image_of(rc), rc["spec"]["replicas"]) == (image.reference, 2)
        [container] = rc["spec"]["template"]["spec"]["containers"]
        return container, ns.get("configmap", container["envFrom"][0]["configMapRef"]["name"])["data"]

    container, settings = container_of(1)
    assert (container["env"], settings) == ([{"name": "MODE", "value": "prod"}], {"COLOUR": "blue"})
    assert container["readinessProbe"]["httpGet"]["port"] == 8080

    apply_only, generation = apply.splitlines()[0], ns.get("dc", "prod-web")["metadata"]["generation"]
    ns.shell(apply_only, cwd=tmp_path)
    assert ns.get("dc", "prod-web")["metadata"]["generation"] == generation

    base = tmp_path / "base" / "kustomization.yaml"
    base.write_text(base.read_text().replace("blue", "green"))
    ns.shell(apply_only, cwd=tmp_path)
    assert container_of(2)[1] == {"COLOUR": "green"}


@pytest.mark.skipif(bool(os.environ.get("E2E_KUBERNETES")), reason="it is made from the default Kubernetes")
def test_the_schema_is_current(bare_ns):
    written = (generate_kustomize.TARGET / "schema.json").read_text()
    assert written == generate_kustomize.schema(bare_ns.client), "run `python -m hack.generate_kustomize`"
