import msgspec
import pytest

from apis import templates, validation
from apis.defaults import default_config, default_stream
from apis.deploymentconfig import DeploymentConfig
from apis.imagestream import ImageStream
from apis.validation import validate_config, validate_stream
from tests.unit.sample_manifests import FULL_CONFIG, WRONG_VALUES, changed, config, follows, paths, stream

POD = "spec.template.spec"
APP = f"{POD}.containers[0]"
ROLLING = "spec.strategy.rollingParams"
SOURCE = "spec.triggers[0].imageChangeParams.from"
TAG_APP = {"failurePolicy": "Abort", "tagImages": [{"to": {"kind": "ImageStreamTag", "name": "web:prod"}}]}


def rolling(**params):
    return {"spec__strategy__rollingParams": params}


def pre_hook(**pod):
    return rolling(pre={"failurePolicy": "Abort", "execNewPod": pod})


VALID = {
    "no update period": rolling(updatePeriodSeconds=0),
    "surge above 100%": rolling(maxSurge="200%"),
    "blank triggered image": {"container__image": "", "spec__triggers": follows("app")},
    "blank triggered init image": {
        "pod__initContainers": [{"name": "init"}],
        "spec__triggers": follows("init"),
    },
    "tagImages of a triggered image": {
        "container__image": " ",
        "spec__triggers": follows("app"),
        **rolling(post=TAG_APP),
    },
    "trigger for no container": {"spec__triggers": follows("gone")},
    "unknown trigger type": {"spec__triggers": [{"type": "Manual"}]},
    "leftover block": {"spec__strategy": {"type": "Recreate", "rollingParams": {"maxSurge": "x"}}},
    "repeated env name": {"container__env": [{"name": "A"}, {"name": "A"}]},
    "pod field from a newer Kubernetes": {"pod__somethingNew": [1]},
    "longest name": {"metadata__name": "a" * 61},
}
INVALID = {
    "capital in name": ({"metadata__name": "Web"}, "metadata.name"),
    "name too long for a label": ({"metadata__name": "a" * 62}, "metadata.name"),
    "negative replicas": ({"spec__replicas": -1}, "spec.replicas"),
    "replicas as text": ({"spec__replicas": "2"}, "spec.replicas"),
    "replicas past int32": ({"spec__replicas": 2**31}, "spec.replicas"),
    "no template": ({"spec__template": None}, "spec.template"),
    "no labels": ({"spec__template__metadata": {}}, "spec.selector"),
    "selector mismatch": ({"spec__selector": {"app": "other"}}, "spec.template.metadata.labels"),
    "label value": ({"spec__template__metadata__labels": {"a": "b c"}}, "spec.template.metadata.labels[a]"),
    "label as a number": ({"metadata__labels": {"version": 1.1}}, "metadata.labels[version]"),
    "no containers": ({"pod__containers": []}, f"{POD}.containers"),
    "restart policy": ({"pod__restartPolicy": "Never"}, f"{POD}.restartPolicy"),
    "pod deadline": ({"pod__activeDeadlineSeconds": 5}, f"{POD}.activeDeadlineSeconds"),
    "repeated name": ({"pod__initContainers": [{"name": "app", "image": "a"}]}, f"{APP}.name"),
    "blank untriggered image": ({"container__image": " "}, f"{APP}.image"),
    "env as a map": ({"container__env": {}}, f"{APP}.env"),
    "env value as a number": ({"container__env": [{"name": "A", "value": 5}]}, f"{APP}.env[0].value"),
    "quantity": ({"container__resources__limits": {"memory": "1GB"}}, f"{APP}.resources.limits[memory]"),
    "request above limit": (
        {"container__resources": {"limits": {"cpu": "500m"}, "requests": {"cpu": 1}}},
        f"{APP}.resources.requests[cpu]",
    ),
    "mount of no volume": ({"container__volumeMounts": [{"name": "v"}]}, f"{APP}.volumeMounts[0].name"),
    "strategy type": ({"spec__strategy__type": "RollingUpdate"}, "spec.strategy.type"),
    "Custom without params": ({"spec__strategy__type": "Custom"}, "spec.strategy.customParams"),
    "zero timeout": (rolling(timeoutSeconds=0), f"{ROLLING}.timeoutSeconds"),
    "surge as digits": (rolling(maxSurge="5"), f"{ROLLING}.maxSurge"),
    "both limits zero": (rolling(maxSurge="0%", maxUnavailable=0), f"{ROLLING}.maxUnavailable"),
    "unavailable above 100%": (rolling(maxUnavailable="101%"), f"{ROLLING}.maxUnavailable"),
    "ready after the timeout": ({"spec__minReadySeconds": 600}, "spec.minReadySeconds"),
    "deadline before the timeout": (
        {"spec__strategy__activeDeadlineSeconds": 600},
        "spec.strategy.activeDeadlineSeconds",
    ),
    "hook without action": (rolling(pre={"failurePolicy": "Abort"}), f"{ROLLING}.pre"),
    "hook without policy": (rolling(pre={"execNewPod": {"command": ["x"]}}), f"{ROLLING}.pre.failurePolicy"),
    "hook without command": (pre_hook(), f"{ROLLING}.pre.execNewPod.command"),
    "hook env name": (
        pre_hook(command=["x"], env=[{"name": "a-b"}]),
        f"{ROLLING}.pre.execNewPod.env[0].name",
    ),
    "tagImages of a bad image": (
        {"container__image": "A B", **rolling(post=TAG_APP)},
        f"{ROLLING}.post.tagImages[0].containerName",
    ),
    "trigger without type": ({"spec__triggers": [{}]}, "spec.triggers[0].type"),
    "trigger without containers": (
        {"spec__triggers": follows()},
        "spec.triggers[0].imageChangeParams.containerNames",
    ),
    "trigger kind": ({"spec__triggers": follows("app", kind="DockerImage")}, f"{SOURCE}.kind"),
    "trigger without tag": ({"spec__triggers": follows("app", name="web")}, f"{SOURCE}.name"),
    "trigger namespace": ({"spec__triggers": follows("app", namespace="a/b")}, f"{SOURCE}.namespace"),
}


@pytest.mark.parametrize("changes", VALID.values(), ids=VALID)
def test_accepted(changes):
    assert validate_config(default_config(config(**changes))) == []


@pytest.mark.parametrize(("changes", "field"), INVALID.values(), ids=INVALID)
def test_refused_with_the_field_the_cause_and_the_fix(changes, field):
    [error] = validate_config(default_config(config(**changes)))
    assert error.field == field
    assert str(error).startswith(f"{field}: ")
    assert "; " in error.message


@pytest.mark.parametrize(
    ("obj", "field"),
    [
        (changed(stream(), {"metadata__name": "a..b"}), "metadata.name"),
        (stream(dockerImageRepository="reg.example/app:1"), "spec.dockerImageRepository"),
        (stream({"name": "a b"}), "spec.tags[0].name"),
        (stream({"name": 9.6}), "spec.tags[0].name"),
        (stream({"name": "a", "from": {"kind": "Image", "name": "x"}}), "spec.tags[0].from.kind"),
        (stream({"name": "a", "from": {"kind": "DockerImage", "name": "X Y"}}), "spec.tags[0].from.name"),
        (
            stream(
                {
                    "name": "a",
                    "from": {"kind": "ImageStreamTag", "name": "b"},
                    "importPolicy": {"scheduled": True},
                }
            ),
            "spec.tags[0].importPolicy.scheduled",
        ),
    ],
)
def test_a_bad_stream_is_refused(obj, field):
    assert [error.field for error in validate_stream(obj)] == [field]


def test_any_value_anywhere_in_a_config_is_refused_or_fits_the_typed_view():
    assert validate_config(default_config(FULL_CONFIG)) == []
    for path in paths(FULL_CONFIG):
        for value in WRONG_VALUES:
            defaulted = default_config(changed(FULL_CONFIG, {path: value}))
            if not validate_config(defaulted):
                assert msgspec.convert(defaulted, DeploymentConfig).spec.template["spec"]["containers"]
            elif isinstance(defaulted["spec"], dict):
                assert isinstance(templates.canonical(defaulted["spec"].get("template"), str), dict)


def test_any_value_anywhere_in_a_stream_is_refused_or_fits_the_typed_view():
    tag = {"name": "a", "from": {"kind": "DockerImage", "name": "a"}, "importPolicy": {"scheduled": True}}
    full = stream(
        {**tag, "generation": 1}, dockerImageRepository="reg.example/a", lookupPolicy={"local": True}
    )
    assert validate_stream(full) == []
    for path in paths(full):
        for value in WRONG_VALUES:
            obj = changed(full, {path: value})
            defaulted = default_stream(obj)
            if not validate_stream(obj):
                assert msgspec.convert(defaulted, ImageStream).metadata.name


@pytest.mark.parametrize(("length", "last"), [(58, None), (59, 999), (60, 99), (61, 9), (62, None)])
def test_a_name_that_leaves_little_room_for_versions_gets_a_warning(length, last):
    warning = validation.name_warning("n" * length)
    assert f"no revision after {last} " in warning.message if last else warning is None
