import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import imagefacts
from tests.unit.json_values import values


def entry(digit, os, architecture):
    return {"digest": f"sha256:{digit * 64}", "platform": {"os": os, "architecture": architecture}}


ARM, AMD, ATTESTATION = (
    entry("1", "linux", "arm64"),
    entry("2", "linux", "amd64"),
    entry("3", "unknown", "unknown"),
)


@pytest.mark.parametrize(
    ("manifests", "chosen"),
    [
        pytest.param([ARM, AMD], AMD["digest"], id="the usual platform"),
        pytest.param([ATTESTATION, ARM], ARM["digest"], id="otherwise the first real one"),
        pytest.param([AMD | {"digest": "../../other/manifests/latest"}], "", id="never a path"),
        pytest.param(None, "", id="no index"),
    ],
)
def test_one_image_stands_for_an_index(manifests, chosen):
    assert imagefacts.representative({"manifests": manifests}) == chosen


def test_the_size_is_that_of_the_layers_and_the_configuration():
    manifest = {"config": {"size": 1}, "layers": [{"size": 20}, {"size": 300}]}
    config = {"created": "2024-05-01T10:00:00.123456789+02:00", "config": {"ExposedPorts": {"80/tcp": {}}}}
    assert imagefacts.facts("", manifest, manifest, config)["dockerImageMetadata"] == {
        "Size": 321,
        "Created": "2024-05-01T08:00:00Z",
        "Config": {"ExposedPorts": {"80/tcp": {}}},
    }


class Run(msgspec.Struct, rename="pascal", forbid_unknown_fields=True):
    user: str = ""
    env: list[str] = []
    labels: dict[str, str] = {}
    exposed_ports: dict[str, dict] = {}


@given(st.dictionaries(st.sampled_from(["User", "Env", "Labels", "ExposedPorts", "Other"]), values), values)
def test_whatever_was_pushed_has_the_types_that_oc_reads(run, junk):
    manifest = {"config": {"size": junk}, "layers": [{"size": junk, "digest": junk}] * 3, "manifests": junk}
    found = imagefacts.facts("", manifest, manifest, {"config": run, "created": junk})
    metadata = found.get("dockerImageMetadata", {})
    assert (
        msgspec.to_builtins(msgspec.convert(metadata.get("Config", {}), Run)).items()
        >= metadata.get("Config", {}).items()
    )
    assert 0 <= metadata.get("Size", 0) < 2**63
