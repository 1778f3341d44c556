import copy

import pytest

from apis import podspec
from apis.defaults import default_config, default_stream
from tests.unit.sample_manifests import FULL_CONFIG, config, follows, stream


def spec_of(**changes):
    return default_config(config(**changes))["spec"]


def test_a_bare_config_gets_openshifts_defaults():
    spec = spec_of()
    assert (spec["replicas"], spec["selector"], spec["test"]) == (0, {"app": "web"}, False)
    assert spec["strategy"] == {
        "type": "Rolling",
        "activeDeadlineSeconds": 21600,
        "resources": {},
        "rollingParams": {
            "timeoutSeconds": 600,
            "intervalSeconds": 1,
            "updatePeriodSeconds": 1,
            "maxSurge": "25%",
            "maxUnavailable": "25%",
        },
    }


def test_only_a_new_config_gets_a_history_limit():
    assert "revisionHistoryLimit" not in spec_of()
    assert default_config(config(), creating=True)["spec"]["revisionHistoryLimit"] == 10


def test_null_triggers_differ_from_none():
    assert spec_of(spec__triggers=None)["triggers"] == [{"type": "ConfigChange"}]
    assert spec_of(spec__triggers=[])["triggers"] == []


@pytest.mark.parametrize(
    ("given", "surge", "unavailable"),
    [
        ({"maxSurge": 2}, 2, 0),
        ({"maxSurge": 0}, 0, "25%"),
        ({"maxUnavailable": "50%"}, 0, "50%"),
        ({"maxUnavailable": "0%"}, "25%", "0%"),
        ({"maxSurge": 0, "maxUnavailable": 0}, 0, 0),
    ],
    ids=str,
)
def test_one_rolling_limit_decides_the_other(given, surge, unavailable):
    params = spec_of(spec__strategy__rollingParams=given)["strategy"]["rollingParams"]
    assert (params["maxSurge"], params["maxUnavailable"]) == (surge, unavailable)


def test_an_old_trigger_source_becomes_a_tag_in_the_configs_namespace():
    spec = spec_of(metadata__namespace="team", spec__triggers=follows("app", kind="ImageStream", name="web"))
    source = spec["triggers"][0]["imageChangeParams"]["from"]
    assert source == {"kind": "ImageStreamTag", "name": "web:latest", "namespace": "team"}


@pytest.mark.parametrize(
    ("image", "triggers", "policy"),
    [
        pytest.param("app", [], "Always", id="no tag"),
        pytest.param("app:latest", [], "Always", id="latest"),
        pytest.param("app:1", [], "IfNotPresent", id="another tag"),
        pytest.param("app@sha256:" + "a" * 64, [], "IfNotPresent", id="digest"),
        pytest.param("app:latest", follows("app"), "IfNotPresent", id="placeholder"),
        pytest.param(None, follows("app"), "IfNotPresent", id="null image"),
    ],
)
def test_pull_policy(image, triggers, policy):
    [container] = spec_of(container__image=image, spec__triggers=triggers)["template"]["spec"]["containers"]
    assert (container["image"], container["imagePullPolicy"]) == (image or "", policy)


def test_hooks_name_the_only_container():
    params = default_config(FULL_CONFIG)["spec"]["strategy"]["rollingParams"]
    assert params["pre"]["execNewPod"]["containerName"] == "app"
    assert params["post"]["tagImages"][0]["containerName"] == "app"


def test_explicit_zeros_survive_and_a_null_argument_keeps_its_place():
    pod = {
        "terminationGracePeriodSeconds": 0,
        "volumes": [{"name": "a", "secret": {"defaultMode": 0}}, {"name": "b"}],
        "containers": [{"name": "app", "args": ["-p", None, "x"]}],
    }
    spec = podspec.default_template({"spec": pod})["spec"]
    assert spec["terminationGracePeriodSeconds"] == 0
    assert spec["volumes"] == [{"name": "a", "secret": {"defaultMode": 0}}, {"name": "b", "emptyDir": {}}]
    assert spec["containers"][0]["args"] == ["-p", "", "x"]


def test_defaulting_copies_and_is_idempotent():
    given = copy.deepcopy(FULL_CONFIG)
    once = default_config(given)
    assert given == FULL_CONFIG
    assert default_config(once) == once


def test_stream_tags_are_sorted_and_the_last_duplicate_wins():
    tags = default_stream(stream({"name": "b"}, {"name": "a"}, {"name": "b", "reference": True}))["spec"][
        "tags"
    ]
    assert [(tag["name"], tag.get("reference")) for tag in tags] == [("a", None), ("b", True)]
    assert (tags[0]["referencePolicy"], tags[0]["importPolicy"]) == (
        {"type": "Source"},
        {"importMode": "Legacy"},
    )
