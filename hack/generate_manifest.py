"""Refresh what is derived in deploy/: `make manifest`.

That is the chart's links to the other folders, the flags in its values schema, and install.yaml.
"""

import dataclasses
import json
import subprocess
from pathlib import Path
from typing import Any

from controller.gateway.settings import GatewaySettings
from controller.settings import RegistrySettings, Settings
from rollkeeper.sandbox import programs

DEPLOY = Path(__file__).resolve().parent.parent / "deploy"
CHART = DEPLOY / "helm" / "rollkeeper"
SCHEMA = CHART / "values.schema.json"
MANIFEST = DEPLOY / "install.yaml"

# The chart sets these itself or relies on their defaults.
_FIXED = {
    *("kubeconfig", "context", "metrics_address"),
    *(field.name for field in dataclasses.fields(Settings) if field.name.startswith("route_")),
}
_FIXED_FOR_CONTROLLER = _FIXED | {
    *("namespaces", "shard_selector", "leader_elect", "lease_namespace", "lease_name"),
    *("registry_auth_file", "registry_ca_file", "webhook_address", "webhook_token_file", "track_config"),
}
_FIXED_FOR_GATEWAY = _FIXED | {
    *("listen_address", "service_name", "service_namespace", "service_port"),
    *("ca_secret", "owner_cluster_role", "shared_image_namespaces", "templates", "projects"),
    *(field.name for field in dataclasses.fields(RegistrySettings)),
}
_TYPES: dict[type, dict[str, Any]] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    tuple: {"type": "array", "items": {"type": "string"}},
}
_CHOICES = {"log_level": ["debug", "info", "warning", "error"], "log_format": ["auto", "json", "text"]}
# The controller has the last word. This catches a login, another scheme and a missing host before it starts.
_PATTERNS = {"registry": r"^$|^(https?://)?(localhost|[^/@]*[.:][^/@:]+)(/[^@:]*)?$"}
_HEADER = """\
# Generated from helm/rollkeeper by `make manifest`. Do not edit. See docs/operating.md.
apiVersion: v1
kind: Namespace
metadata:
  name: rollkeeper-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
"""


def links() -> dict[Path, Path]:
    """Helm reads only inside a chart, but follows links. One for each file: a wheel drops a linked folder."""
    patterns = (
        "crds/*.y*ml",
        "rbac/*.y*ml",
        "platform/*.yaml",
        "monitoring/alerts.yaml",
        "monitoring/dashboard.json",
    )
    sources = [file.relative_to(DEPLOY) for pattern in patterns for file in DEPLOY.glob(pattern)]
    return {CHART / "files" / source: "../../../.." / source for source in sources}


def schema() -> str:
    document = json.loads(SCHEMA.read_text())
    definitions = document["definitions"]
    definitions["controllerFlags"]["properties"] |= _flags(Settings, _FIXED_FOR_CONTROLLER)
    definitions["gatewayFlags"]["properties"] |= _flags(GatewaySettings, _FIXED_FOR_GATEWAY)
    return json.dumps(document, indent=2) + "\n"


def manifest() -> str:
    helm = programs.install(programs.HELM, report=print) / "helm"
    # A token in a public file would be no secret, so webhooks are off.
    options = ("--namespace=rollkeeper-system", "--set=webhook.enabled=false")
    rendered = subprocess.run(
        [helm, "template", "rollkeeper", CHART, *options], capture_output=True, text=True
    )
    if rendered.returncode:
        raise SystemExit(rendered.stderr)
    return _HEADER + rendered.stdout


def _flags(settings: type, fixed: set[str]) -> dict[str, Any]:
    properties = {}
    for field in dataclasses.fields(settings):
        if field.name in fixed:
            continue
        first, *rest = field.name.split("_")
        rules = {
            "minimum": field.metadata["minimum"],
            "enum": _CHOICES.get(field.name),
            "pattern": _PATTERNS.get(field.name),
        }
        properties[first + "".join(map(str.capitalize, rest))] = {
            "description": field.metadata["help"],
            **_TYPES[type(field.default)],
            **{name: rule for name, rule in rules.items() if rule is not None},
        }
    return properties


def main() -> None:
    for old in CHART.glob("files/*/*"):
        old.unlink()
    for link, target in links().items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    SCHEMA.write_text(schema())
    MANIFEST.write_text(manifest())


if __name__ == "__main__":
    main()
