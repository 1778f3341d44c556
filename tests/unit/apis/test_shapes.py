"""The CRDs, the table of field types and the kubernetes package must describe the same fields."""

import runpy
from pathlib import Path

import pytest
import yaml

from apis import shapes

ROOT = Path(__file__).parents[3]


def test_pod_shapes_match_the_installed_kubernetes_package():
    generator = runpy.run_path(str(ROOT / "hack" / "generate_pod_shapes.py"))
    assert generator["render"]() == generator["TARGET"].read_text()


@pytest.mark.parametrize(
    ("file", "shape"), [("deploymentconfigs", "ConfigSpec"), ("imagestreams", "StreamSpec")]
)
def test_a_crd_describes_and_keeps_every_spec_field_that_convert_keeps(file, shape):
    def compare(schema, shape, path):
        if shape.startswith("[]"):
            return compare(schema["items"], shape[2:], path)
        if shape not in shapes.STRUCTS:
            return None
        properties = schema.get("properties", {})
        if not schema.get("x-kubernetes-preserve-unknown-fields"):
            assert properties.keys() == shapes.STRUCTS[shape].keys(), path
        for key, child in properties.items():
            assert child["description"], f"{path}.{key}"
            compare(child, shapes.STRUCTS[shape][key], f"{path}.{key}")
        return None

    stored, direct = yaml.safe_load((ROOT / "deploy" / "crds" / f"{file}.yaml").read_text())["spec"][
        "versions"
    ]
    assert stored["schema"] == direct["schema"]
    compare(stored["schema"]["openAPIV3Schema"]["properties"]["spec"], shape, "spec")
