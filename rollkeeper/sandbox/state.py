"""A sandbox as its folder describes it: addresses, credentials and processes."""

import base64
import json
import os
from pathlib import Path

import msgspec

from rollkeeper.errors import UserError
from rollkeeper.sandbox.client import BlockingClient
from rollkeeper.sandbox.processes import Process
from rollkeeper.sandbox.programs import cache_dir

SYSTEM_NAMESPACE = "rollkeeper-system"
STATE_FILE = "sandbox.json"
# Each is also the name of a service account, its ClusterRole and its kubeconfig.
CONTROLLER_ACCOUNT = "rollkeeper-controller"
GATEWAY_ACCOUNT = "rollkeeper-gateway"
ROUTE_DOMAIN = "apps.sandbox.test"


def resolve_directory(directory: Path | None) -> Path:
    return (directory or cache_dir() / "sandbox").expanduser().resolve()


class Sandbox(msgspec.Struct, frozen=True):
    path: str
    bin_path: str
    ports: dict[str, int]
    # The path of CNCF distribution; without it, crane serves the registry.
    distribution: str | None
    # "" if it serves no Routes.
    route_domain: str = ""

    @classmethod
    def load(cls, directory: Path | None = None) -> "Sandbox":
        directory = resolve_directory(directory)
        try:
            return msgspec.json.decode((directory / STATE_FILE).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            raise UserError(f"no sandbox is up in {directory}; run `rollkeeper sandbox up`") from None

    @property
    def directory(self) -> Path:
        return Path(self.path)

    @property
    def server(self) -> str:
        return f"https://{self.address('apiserver')}"

    @property
    def registry(self) -> str:
        return self.address("registry")

    @property
    def kubeconfig(self) -> Path:
        return self.kubeconfig_of("admin")

    @property
    def ca_file(self) -> Path:
        return self.secret("ca.crt")

    @property
    def metrics_url(self) -> str:
        return f"http://{self.address('metrics')}/metrics"

    @property
    def webhook_url(self) -> str:
        return f"http://{self.address('webhook')}/webhooks/distribution"

    def address(self, name: str) -> str:
        return f"127.0.0.1:{self.ports[name]}"

    def program(self, name: str) -> str:
        return str(Path(self.bin_path) / name)

    def secret(self, name: str) -> Path:
        return self.directory / "credentials" / name

    def token(self, name: str) -> str:
        """The token of `admin`, of a Rollkeeper service account, or of the `webhook`."""
        return self.secret(f"{name}.token").read_text()

    def kubeconfig_of(self, account: str) -> Path:
        return self.secret(f"{account}.kubeconfig")

    def client(self) -> BlockingClient:
        """A client with every right."""
        return BlockingClient(self.server, self.ca_file, self.token("admin"))

    def process(self, name: str) -> Process:
        """One of etcd, apiserver, controller-manager, registry, node, gateway and controller."""
        return Process(self.directory, name)

    def write_kubeconfig(
        self, file: Path, token: str, *, server: str | None = None, namespace: str = "default"
    ) -> Path:
        authority = base64.b64encode(self.ca_file.read_bytes()).decode()
        cluster = {"server": server or self.server, "certificate-authority-data": authority}
        context = {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        }
        file.touch(mode=0o600)
        file.write_text(json.dumps(config, indent=2))
        return file

    def registry_settings(self) -> dict[str, str]:
        return {
            "ROLLKEEPER_REGISTRY": self.registry,
            "ROLLKEEPER_ALLOWED_REGISTRIES": self.registry,
            "ROLLKEEPER_INSECURE_REGISTRIES": self.registry,
        }

    def controller_settings(self) -> dict[str, str]:
        return {
            "ROLLKEEPER_KUBECONFIG": str(self.kubeconfig_of(CONTROLLER_ACCOUNT)),
            **self.registry_settings(),
            "ROLLKEEPER_METRICS_ADDRESS": self.address("metrics"),
            "ROLLKEEPER_WEBHOOK_ADDRESS": self.address("webhook"),
            "ROLLKEEPER_WEBHOOK_TOKEN_FILE": str(self.secret("webhook.token")),
            # crane's registry sends no notifications, so polling is all there is.
            "ROLLKEEPER_POLL_SECONDS": "30" if self.distribution else "1",
            "ROLLKEEPER_POLL_ALL_TAGS": "false" if self.distribution else "true",
            "ROLLKEEPER_LEASE_NAMESPACE": SYSTEM_NAMESPACE,
            "ROLLKEEPER_LEASE_NAME": "rollkeeper",
            "ROLLKEEPER_TRACK_CONFIG": "true",
            "ROLLKEEPER_ALLOWED_NOTIFIER_HOSTS": "127.0.0.1:*",
            # Simulated pods start at once, so one that is stuck will stay so.
            "ROLLKEEPER_NOTIFIER_STUCK_SECONDS": "2",
        }

    def route_settings(self) -> dict[str, str]:
        """For the one controller that serves Routes. Nothing reads the Ingresses here."""
        return {
            "ROLLKEEPER_ROUTE_DOMAIN": self.route_domain,
            "ROLLKEEPER_ROUTE_HTTPS_ONLY_ANNOTATIONS": "kubernetes.io/ingress.allow-http=false",
            "ROLLKEEPER_ROUTE_REDIRECT_ANNOTATIONS": "ingress.kubernetes.io/force-ssl-redirect=true",
        }

    def env(self) -> dict[str, str]:
        """What `rollkeeper sandbox env` exports."""
        others = [part for part in os.get_exec_path() if part != self.bin_path]
        return {
            "KUBECONFIG": str(self.kubeconfig),
            "PATH": os.pathsep.join([self.bin_path, *others]),
            "REGISTRY": self.registry,
            "METRICS_URL": self.metrics_url,
            "WEBHOOK_URL": self.webhook_url,
            "WEBHOOK_TOKEN": self.token("webhook"),
            **self.controller_settings(),
        }
