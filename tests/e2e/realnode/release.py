"""The chart, installed on the real node."""

import json
import subprocess
import tempfile
import uuid
from pathlib import Path

from rollkeeper import assets
from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import condition, eventually
from tests.e2e.harness.objects import Objects
from tests.e2e.realnode.node import images
from tests.e2e.realnode.node.state import WEBHOOK_SERVICE_ADDRESS

API_SERVICES = ("v1.apps.openshift.io", "v1.image.openshift.io")


class Release:
    def __init__(self, node):
        self.node = node
        self.client = node.client()
        self.objects = Objects(self.client, SYSTEM_NAMESPACE)
        self.deployer_image = f"{node.registry}/deployer:1"
        # A file, since every pytest process on this node shares the one release.
        self._state = Path(tempfile.gettempdir(), "release-state")
        pushed = images.crane(node, "push", node.image_layout, f"{node.registry}/rollkeeper:test")
        flags = {
            "registry": node.registry,
            "allowedRegistries": [node.registry],
            "insecureRegistries": [node.registry],
            "deployerImage": self.deployer_image,
            # Longer than any test, so only a webhook can tell of a push.
            "pollSeconds": 3600,
        }
        self._values = {
            "image": {
                "repository": f"{node.registry}/rollkeeper",
                "digest": pushed.strip().partition("@")[2],
            },
            "controller": {"flags": flags},
            "gateway": {"flags": {"refreshSeconds": 2}},
            "webhook": {"existingSecret": "push-token", "service": {"clusterIP": WEBHOOK_SERVICE_ADDRESS}},
            "trackConfig": {"enabled": True},
            "networkPolicy": {"enabled": True},
        }
        if self._state.exists():
            return
        self._state.write_text("absent")
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.client.request(
            "POST", "/api/v1/namespaces", {"metadata": {"name": SYSTEM_NAMESPACE, "labels": labels}}
        )
        token = {"metadata": {"name": "push-token"}, "stringData": {"token": node.token("webhook")}}
        self.client.request("POST", self.objects.path("secret"), token)

    def ensure_standard(self):
        """Undo whatever an earlier test did to the installation."""
        assert self._state.read_text() != "hopeless", "the chart did not install for an earlier test"
        if self._state.read_text() != "standard":
            try:
                self.install()
                eventually(self.api_servers, "the gateway to take over", equals={"gateway"})
            except BaseException:
                self._state.write_text("hopeless")
                raise

    def install(self, *overrides):
        """Install or upgrade, and wait for the pods. An override is a `--set`: "gateway.enabled=false"."""
        self._state.write_text("changed")
        chart = assets.deploy_dir() / "helm" / "rollkeeper"
        options = ["--values=-", "--wait", "--timeout=180s", *(f"--set={override}" for override in overrides)]
        self._helm("upgrade", "--install", "rollkeeper", chart, *options, input=json.dumps(self._values))
        self._state.write_text("changed" if overrides else "standard")

    def replace_pods(self):
        """An upgrade that changes every pod and nothing else."""
        for component in ("controller", "gateway"):
            self._values[component]["podAnnotations"] = {"upgrade": uuid.uuid4().hex}
        self.install()

    def uninstall(self):
        self._state.write_text("absent")
        self._helm("uninstall", "rollkeeper")
        eventually(self.pods, "Rollkeeper's pods to go", equals=[])

    def pods(self, component=None):
        return self.objects.list("pod", f"app.kubernetes.io/component={component}" if component else "")

    def leader(self):
        """The name of the pod that holds the Lease."""
        return self.objects.get("lease", "rollkeeper")["spec"]["holderIdentity"].partition("_")[0]

    def api_servers(self):
        """Who answers for `v1` of the two groups: "gateway", "crd" or "nobody"."""
        servers = {("True", "Passed"): "gateway", ("True", "Local"): "crd"}
        path = "/apis/apiregistration.k8s.io/v1/apiservices"
        states = [
            condition(self.client.request("GET", f"{path}/{name}"), "Available") for name in API_SERVICES
        ]
        return {servers.get((state.get("status"), state.get("reason")), "nobody") for state in states}

    def log_tails(self, lines=15, component="*"):
        files = sorted(self.node.directory.glob(f"var/log/pods/{SYSTEM_NAMESPACE}_*/{component}/*.log"))
        return "\n".join(
            line
            for file in files
            for line in [f"== {file.parts[-3]}", *file.read_text().splitlines()[-lines:]]
        )

    def _helm(self, *args, input=""):
        argv = [
            self.node.helm,
            *args,
            f"--namespace={SYSTEM_NAMESPACE}",
            f"--kubeconfig={self.node.kubeconfig}",
        ]
        result = subprocess.run(argv, input=input, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, f"{result.stderr}\n{self.log_tails()}"
