"""Finds the API server and our credentials: a kubeconfig, or the pod's service account."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from kubernetes import client, config

from controller.kube.errors import ConnectionSettingsError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Connection:
    configuration: Any
    namespace: str
    """The context's namespace, or the pod's."""

    @property
    def host(self) -> str:
        return str(self.configuration.host).rstrip("/")

    def auth_headers(self) -> dict[str, str]:
        """Read for each request, because tokens rotate."""
        bearer = self.configuration.auth_settings().get("BearerToken")
        return {"Authorization": bearer["value"].strip()} if bearer and bearer["value"] else {}


def connect(kubeconfig: str = "", context: str = "") -> Connection:
    configuration = client.Configuration()
    configuration.retries = False
    kubeconfig = kubeconfig or os.environ.get("KUBECONFIG", "")
    in_cluster = not kubeconfig and not context and _POD_NAMESPACE.exists()
    source = "the pod's service account" if in_cluster else kubeconfig or "~/.kube/config"
    try:
        if in_cluster:
            config.load_incluster_config(configuration)
            return Connection(configuration, _POD_NAMESPACE.read_text().strip())
        config.load_kube_config(source, context or None, configuration, persist_config=False)
        contexts, current = config.list_kube_config_contexts(source) if not context else _contexts(source)
    except (config.ConfigException, OSError) as error:
        cause = str(error).split("\n")[0].rstrip(".")
    except (yaml.YAMLError, TypeError, AttributeError, ValueError):
        # The parser's own message quotes the file, which holds credentials.
        cause = "it is not a valid kubeconfig"
    else:
        chosen: Any = next((c for c in contexts if c["name"] == context), current)
        return Connection(configuration, chosen["context"].get("namespace") or "default")
    raise ConnectionSettingsError(
        f"cannot load the cluster's address from {source}: {cause}; set KUBECONFIG, or check --context"
    )


def _contexts(source: str) -> tuple[list[Any], None]:
    """The contexts of a kubeconfig that need not name a current one."""
    merged = config.kube_config.KubeConfigMerger(source).config
    return [entry.value for entry in merged["contexts"]], None
