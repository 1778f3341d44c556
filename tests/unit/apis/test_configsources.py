import json

import msgspec
import pytest

from apis import configsources
from apis.configsources import ConfigSource, SourceRef


def template(name):
    keys = [
        {"name": "A", "valueFrom": {f"{kind}KeyRef": {"name": name, "key": "k"}}}
        for kind in ("configMap", "secret")
    ]
    whole = [{"configMapRef": {"name": name}}, {"secretRef": {"name": name, "optional": True}}]
    projected = {"sources": [{"configMap": {"name": name}}, {"secret": {"name": name}}]}
    volumes = [{"configMap": {"name": name}}, {"secret": {"secretName": name}}, {"projected": projected}]
    untouched = {
        "name": "app",
        "csi": {"nodePublishSecretRef": {"name": "app"}},
        "cephfs": {"secretRef": {"name": "app"}},
    }
    containers = {"containers": [{"name": "app", "env": keys}], "initContainers": [{"envFrom": whole}]}
    return {"spec": {**containers, "volumes": [*volumes, untouched], "imagePullSecrets": [{"name": "app"}]}}


def test_every_way_to_read_one_is_found_and_renamed_and_nothing_else():
    found = configsources.named_by(written := template("app"))
    assert found == {SourceRef("ConfigMap", "app"): False, SourceRef("Secret", "app"): False}
    configsources.rename(written, dict.fromkeys(found, "copy"))
    assert written == template("copy")


@pytest.mark.parametrize(
    ("name", "annotations", "stays_live"),
    [
        ("login", {"rollkeeper.io/track": "true"}, False),
        ("login", {"rollkeeper.io/track": "False"}, True),
        ("token", {"kubernetes.io/service-account.name": "default"}, True),
        ("kube-root-ca.crt", {}, True),
    ],
)
def test_the_cache_has_no_content_even_from_an_annotation(name, annotations, stays_live):
    applied = {"kubectl.kubernetes.io/last-applied-configuration": '{"stringData":{"a":"hunter2"}}'}
    secret = {"metadata": {"name": name, "annotations": annotations | applied}, "data": {"a": "hunter2"}}
    cached = msgspec.json.decode(json.dumps(secret), type=ConfigSource)
    assert "hunter2" not in repr(cached)
    assert cached.stays_live is stays_live
