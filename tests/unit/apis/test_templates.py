import pytest

from apis import podspec, templates
from tests.unit.sample_manifests import config
from triggers.hosts import Hosts

DIGEST = "sha256:" + "a" * 64
MOUNT = {"name": "v", "mountPath": "/v"}


def meaning(changes):
    return templates.canonical(
        podspec.default_template(config(**changes)["spec"]["template"]), Hosts().identity
    )


def cpu_env(**reference):
    return {
        "container__env": [
            {"name": "A", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", **reference}}}
        ]
    }


def spread(**constraint):
    return {"pod__topologySpreadConstraints": [{"maxSkew": 1, **constraint}]}


SAME = {
    "null": ({}, {"spec__template__metadata__creationTimestamp": None}),
    "empty resources": ({}, {"container__resources": {"limits": {}}}),
    "stated defaults": ({}, {"pod__dnsPolicy": "ClusterFirst", "container__imagePullPolicy": "IfNotPresent"}),
    "empty list and map": ({}, {"container__env": [], "pod__nodeSelector": {}}),
    "omitted false": ({}, {"pod__hostNetwork": False, "container__tty": False}),
    "readOnly false": (
        {"container__volumeMounts": [MOUNT]},
        {"container__volumeMounts": [{**MOUNT, "readOnly": False}]},
    ),
    "no initial delay": (
        {"container__livenessProbe": {}},
        {"container__livenessProbe": {"initialDelaySeconds": 0}},
    ),
    "empty env value": (
        {"container__env": [{"name": "A"}]},
        {"container__env": [{"name": "A", "value": ""}]},
    ),
    "unset divisor": (cpu_env(), cpu_env(divisor="0")),
    "account spelling": ({"pod__serviceAccount": "a"}, {"pod__serviceAccountName": "a"}),
    "quantities": (
        {"container__resources__limits": {"cpu": 0.5, "memory": "1024Mi", "x": "1e3", "y": "0.0001"}},
        {"container__resources__limits": {"cpu": "500m", "memory": "1Gi", "x": "1k", "y": "1m"}},
    ),
    "image host": (
        {"container__image": f"a.example/x@{DIGEST}"},
        {"container__image": f"b.example/x@{DIGEST}"},
    ),
}
DIFFERENT = {
    "root user": ({"pod__securityContext": {}}, {"pod__securityContext": {"runAsUser": 0}}),
    "pointer false": ({}, {"pod__automountServiceAccountToken": False}),
    "no grace": ({}, {"pod__terminationGracePeriodSeconds": 0}),
    "empty label value": ({}, {"spec__template__metadata__labels__canary": ""}),
    "label named like a field": ({}, {"spec__template__metadata__annotations": {"readOnly": ""}}),
    "empty argument": ({"container__args": ["a"]}, {"container__args": ["a", ""]}),
    "env order": (
        {"container__env": [{"name": "A"}, {"name": "B"}]},
        {"container__env": [{"name": "B"}, {"name": "A"}]},
    ),
    "selector of everything": (spread(), spread(labelSelector={})),
    "volume source": (
        {"pod__volumes": [{"name": "v", "emptyDir": {}}]},
        {"pod__volumes": [{"name": "v", "secret": {}}]},
    ),
    "zero request": ({}, {"container__resources__requests": {"cpu": "0"}}),
    "decimal against binary": (
        {"container__resources__limits": {"memory": "1G"}},
        {"container__resources__limits": {"memory": "1Gi"}},
    ),
    "image tag": ({}, {"container__image": "reg.example/app:2"}),
    "unknown field": ({}, {"pod__somethingNew": False}),
}


@pytest.mark.parametrize(("one", "other"), SAME.values(), ids=SAME)
def test_spelling_is_ignored(one, other):
    assert meaning(one) == meaning(other)


@pytest.mark.parametrize(("one", "other"), DIFFERENT.values(), ids=DIFFERENT)
def test_meaning_counts(one, other):
    assert meaning(one) != meaning(other)
