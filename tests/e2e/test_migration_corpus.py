"""Conversion, defaults and template comparison, judged by the real `oc` and API server."""

import copy
import json

import pytest

from apis import defaults, podspec, templates
from rollkeeper.errors import UserError
from rollkeeper.manifests import kinds, sources, template
from tests.e2e.harness import dc
from tests.unit import corpus
from tests.unit.sample_manifests import FULL_CONFIG, changed

EVERY_DEFAULT = changed(
    FULL_CONFIG,
    {
        "pod__hostNetwork": False,
        "pod__tolerations": [
            {"operator": "Exists", "key": "", "effect": "NoExecute", "tolerationSeconds": 0}
        ],
        "pod__volumes": [
            *FULL_CONFIG["spec"]["template"]["spec"]["volumes"],
            {"name": "a"},
            {"name": "b", "emptyDir": {"sizeLimit": "1024Mi", "medium": ""}},
            {"name": "c", "hostPath": {"path": "/c"}},
            {
                "name": "d",
                "downwardAPI": {"items": [{"path": "n", "fieldRef": {"fieldPath": "metadata.name"}}]},
            },
            {"name": "e", "rbd": {"monitors": ["m"], "image": "i", "readOnly": False}},
            {"name": "f", "configMap": {"name": "f", "optional": False, "items": []}},
            {
                "name": "g",
                "ephemeral": {
                    "volumeClaimTemplate": {
                        "spec": {
                            "accessModes": ["ReadWriteOnce"],
                            "resources": {"requests": {"storage": "0.5Gi"}},
                        }
                    }
                },
            },
        ],
        "container__env": [
            {"name": "A", "value": ""},
            {"name": "B", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        ],
        "container__resources": {"requests": {"cpu": 0.0001, "memory": 1e9}},
        "container__livenessProbe": {"grpc": {"port": 1}, "initialDelaySeconds": 0, "periodSeconds": 0},
        "container__lifecycle": {"preStop": {"httpGet": {"port": 80}}},
        "container__securityContext": {"runAsUser": 0, "capabilities": {"add": []}},
    },
)


def accepted_objects():
    for file in corpus.files() if corpus.DIRECTORY.is_dir() else ():
        try:
            yield from corpus.converted(file).objects
        except UserError:
            continue


def meaning(pod_template):
    return templates.canonical(pod_template, str.strip)


def test_no_round_trip_changes_what_a_template_means(bare_ns):
    configs = [
        defaults.default_config(obj) for obj in (EVERY_DEFAULT, *accepted_objects()) if kinds.is_config(obj)
    ]
    for config in configs:
        for container in podspec.containers_of(config["spec"]["template"]):
            container["image"] = container["image"].strip() or "placeholder:1"
    listing = {"apiVersion": "v1", "kind": "List", "items": configs}
    typed = bare_ns.oc("set", "env", "--local", "-f", "-", "-o", "json", "NOT_THERE-", input=listing).stdout
    through_oc = [
        obj for found in sources.parse(typed.encode(), pytest.fail) for obj in found.get("items", [found])
    ]

    for config, from_oc in zip(configs, through_oc, strict=True):
        ours = config["spec"]["template"]
        revision = {"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "x"}}
        stored = bare_ns.create(revision | {"spec": {"template": ours}}, dryRun="All")["spec"]["template"]
        # Neither is defaulted again, so a default that we lack shows as a difference.
        assert meaning(stored) == meaning(ours), kinds.label(config)
        assert meaning(from_oc["spec"]["template"]) == meaning(ours), kinds.label(config)


@corpus.needed
def test_the_api_server_takes_every_converted_object(bare_ns):
    objects = list(accepted_objects())
    for obj in objects:
        obj["metadata"].pop("namespace", None)
    listing = {"apiVersion": "v1", "kind": "List", "items": objects}
    created = bare_ns.kubectl("create", "--dry-run=server", "--validate=warn", "-f", "-", input=listing)
    assert len(created.stdout.splitlines()) == len(objects) > 100


@corpus.needed
def test_templates_are_processed_as_oc_processes_them(bare_ns):
    compared = 0
    for file in corpus.files():
        document = sources.parse(file.read_bytes(), lambda _: None)[0]
        if not kinds.is_template(document):
            continue
        values = corpus.required_values(file)
        ours = template.process(copy.deepcopy(document), values, lambda _: None)
        flags = [f"--param={name}={value}" for name, value in (values | ours.generated).items()]
        # Today's oc refuses the group-less version that most of them use.
        document["apiVersion"] = "template.openshift.io/v1"
        processed = bare_ns.oc("process", "--local", "-f", "-", "-o", "json", *flags, input=document)
        theirs = json.loads(processed.stdout)["items"]
        assert [obj | {"apiVersion": ""} for obj in ours.objects] == [
            obj | {"apiVersion": ""} for obj in theirs
        ], file
        compared += 1
    assert compared == 19


@pytest.mark.parametrize("write", ["create", "apply"])
def test_the_crd_takes_nulls_and_tells_them_from_an_empty_list(bare_ns, write):
    nulls = changed(dc("nulls"), {"spec__triggers": None, "container__image": None})
    absent = dc("absent")
    del absent["spec"]["triggers"], absent["spec"]["replicas"]
    stored = [getattr(bare_ns, write)(obj) for obj in (nulls, absent, dc("empty", triggers=[]))]
    triggers = [defaults.default_config(obj)["spec"]["triggers"] for obj in stored]
    assert triggers == [[{"type": "ConfigChange"}], [{"type": "ConfigChange"}], []]
    assert stored[1]["spec"]["revisionHistoryLimit"] == 10
    assert "replicas" not in stored[1]["spec"], "a default would hide that an update has dropped it"
