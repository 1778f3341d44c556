"""Writes the schema and the field list in deploy/kustomize: `python -m hack.generate_kustomize`.

A schema takes the place of kustomize's own, so ours has to cover Kubernetes' kinds as well. It is the sandbox
API server's, cut down to the lists that merge and the ways to them.
"""

import contextlib
import json
import os
import tempfile
from pathlib import Path

from apis import deploymentconfig, imagestream, kubeyaml, names, notifier, route
from apis.loose import Json
from rollkeeper.sandbox import lifecycle
from rollkeeper.sandbox.client import BlockingClient

TARGET = Path(__file__).parent.parent / "deploy" / "kustomize"

_GVK = "x-kubernetes-group-version-kind"
_STRATEGY = "x-kubernetes-patch-strategy"
_MERGING = (_STRATEGY, "x-kubernetes-patch-merge-key", "x-kubernetes-list-map-keys")
_METADATA = {"$ref": "#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}
_TEMPLATE = {"$ref": "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}
_BY_NAME = {"type": "array", "items": {}, _STRATEGY: "merge", "x-kubernetes-patch-merge-key": "name"}

_CONFIG = {"group": names.APPS_GROUP, "kind": deploymentconfig.KIND}
_STREAM = {"group": names.IMAGE_GROUP, "kind": imagestream.KIND}
_POLICY = {"group": names.ROLLKEEPER_GROUP, "kind": "RolloutPolicy"}
_NOTIFIER = {"group": names.ROLLKEEPER_GROUP, "kind": notifier.KIND}
_ROUTE = {"group": route.GROUP, "kind": route.KIND}
_POD = "spec/template/spec"
_HOOKS = (
    "rollingParams/pre",
    "rollingParams/post",
    *(f"recreateParams/{at}" for at in ("pre", "mid", "post")),
)
_STRATEGY_ENVS = (
    *(f"spec/strategy/{hook}/execNewPod/env" for hook in _HOOKS),
    "spec/strategy/customParams/environment",
)
_CONTAINERS = (f"{_POD}/containers", f"{_POD}/initContainers")


def schema(client: BlockingClient) -> str:
    served = client.request("GET", "/openapi/v2")["definitions"]
    definitions = {name: node for name, node in served.items() if name.startswith("io.k8s.")}
    for kind, fields in (
        (_CONFIG, {"spec/template": _TEMPLATE, **dict.fromkeys(_STRATEGY_ENVS, _BY_NAME)}),
        (_STREAM, {"spec/tags": _BY_NAME}),
        (_POLICY, {"spec/checks": _BY_NAME}),
    ):
        root = definitions[f"io.rollkeeper.{kind['kind']}"] = {_GVK: [{**kind, "version": "v1"}]}
        for path, leaf in {"metadata": _METADATA, **fields}.items():
            node = root
            for key in path.split("/"):
                node = node.setdefault("properties", {}).setdefault(key, {})
            node.update(leaf)
    kept = _merging(definitions)
    lines = (f"{json.dumps(name)}: {json.dumps(kept[name], separators=(',', ':'))}" for name in sorted(kept))
    return '{"definitions": {\n' + ",\n".join(lines) + "\n}}\n"


def _merging(definitions: Json) -> Json:
    """The kinds that people write, and the definitions that they reach, without what merges as by default."""
    kept: Json = {}

    def define(name: str) -> Json:
        if name not in kept:
            kept[name] = {}  # For a type that contains itself.
            kept[name] = cut(definitions[name])
        return kept[name]

    def cut(node: Json) -> Json:
        if "$ref" in node:
            return {"$ref": node["$ref"]} if define(node["$ref"].rpartition("/")[2]) else {}
        if node.get("type") == "array":
            merges = {key: node[key] for key in _MERGING if key in node}
            is_merged = "merge" in node.get(_STRATEGY, "").split(",")
            return {"type": "array", "items": cut(node["items"]), **merges} if is_merged else {}
        fields = {key: cut(child) for key, child in node.get("properties", {}).items() if key != "status"}
        fields = {key: fields[key] for key in sorted(fields) if fields[key]}
        return {"properties": fields, **({_GVK: node[_GVK]} if _GVK in node else {})} if fields else {}

    for name, node in definitions.items():
        if _GVK in node:
            define(name)
    return {name: node for name, node in kept.items() if node}


def fields() -> str:
    """Where a DeploymentConfig has what kustomize rewrites in a Deployment, and our other references."""

    def at(*paths: str, kind: Json = _CONFIG, **options: bool) -> list[Json]:
        return [{**kind, "path": path, **options} for path in paths]

    def in_containers(key_ref: str, ref: str) -> list[str]:
        envs = (*(f"{containers}/env" for containers in _CONTAINERS), *_STRATEGY_ENVS)
        return [
            *(f"{env}/valueFrom/{key_ref}/name" for env in envs),
            *(f"{containers}/envFrom/{ref}/name" for containers in _CONTAINERS),
        ]

    volumes = f"{_POD}/volumes"
    references = {
        "ConfigMap": at(
            *in_containers("configMapKeyRef", "configMapRef"),
            f"{volumes}/configMap/name",
            f"{volumes}/projected/sources/configMap/name",
        ),
        "Secret": at(
            *in_containers("secretKeyRef", "secretRef"),
            f"{volumes}/secret/secretName",
            f"{volumes}/projected/sources/secret/name",
            f"{_POD}/imagePullSecrets/name",
        )
        + at("spec/tls/externalCertificate/name", kind=_ROUTE)
        + at("spec/secret", kind=_NOTIFIER),
        "ServiceAccount": at(f"{_POD}/serviceAccountName", f"{_POD}/serviceAccount"),
        "PersistentVolumeClaim": at(f"{volumes}/persistentVolumeClaim/claimName"),
        "Service": at("spec/cutover/services", "spec/cutover/previewServices", kind=_POLICY)
        + at("spec/to/name", "spec/alternateBackends/name", kind=_ROUTE),
    }
    terms = (
        "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
        "requiredDuringSchedulingIgnoredDuringExecution",
    )
    selectors = (
        *(f"affinity/{side}/{term}" for side in ("podAffinity", "podAntiAffinity") for term in terms),
        "topologySpreadConstraints",
    )
    pod_labels = "spec/template/metadata/labels"
    configuration = {
        "nameReference": [
            *({"version": "v1", "kind": kind, "fieldSpecs": specs} for kind, specs in references.items()),
            {
                "group": "scheduling.k8s.io",
                "version": "v1",
                "kind": "PriorityClass",
                "fieldSpecs": at(f"{_POD}/priorityClassName"),
            },
            {
                **_CONFIG,
                "fieldSpecs": at("spec/scaleTargetRef/name", kind={"kind": "HorizontalPodAutoscaler"}),
            },
        ],
        "commonLabels": [
            *at(pod_labels, create=True),
            # No selector is made: an absent one means all of the pods' labels.
            *at("spec/selector", *(f"{_POD}/{holder}/labelSelector/matchLabels" for holder in selectors)),
        ],
        "templateLabels": at(pod_labels, create=True),
        "commonAnnotations": at("spec/template/metadata/annotations", create=True),
        "replicas": at("spec/replicas", create=True),
        "images": [*at("spec/strategy/customParams/image"), *at("spec/tags/from/name", kind=_STREAM)],
    }
    return "# Written by hack/generate_kustomize.py.\n" + kubeyaml.dump_all([configuration])


def main() -> None:
    (TARGET / "fields.yaml").write_text(fields())
    with tempfile.TemporaryDirectory() as directory:
        sandbox = lifecycle.up(Path(directory), controller=False, gateway=False, owner_pid=os.getpid())
        try:
            with contextlib.closing(sandbox.client()) as client:
                (TARGET / "schema.json").write_text(schema(client))
        finally:
            lifecycle.down(sandbox.directory)


if __name__ == "__main__":
    main()
