"""The real node as its work folder describes it. Its addresses exist only in its own network namespace."""

import os
from pathlib import Path

import msgspec

from rollkeeper.sandbox.state import Sandbox

NODE_ADDRESS = "10.244.0.1"
POD_NETWORK = "10.244.0.0/24"
SERVICE_NETWORK = "10.96.0.0/24"
API_SERVICE_ADDRESS = "10.96.0.1"
# Fixed, because the registry is configured before the chart's Service exists and there is no cluster DNS.
WEBHOOK_SERVICE_ADDRESS = "10.96.0.10"
PORTS = {"etcd": 2379, "etcd-peer": 2380, "apiserver": 6443, "registry": 5000}
CNI_PLUGINS = Path("/usr/lib/cni")

FOLDER_VARIABLE = "E2E_REAL_NODE"
_FILE = "node.json"


class RealNode(Sandbox, frozen=True, kw_only=True):
    """Stands in for a sandbox, so that the whole e2e harness works here too."""

    helm: str
    helm_3: str
    traefik: str

    @classmethod
    def entered(cls):
        """The node that this process runs in, or None anywhere else."""
        folder = os.environ.get(FOLDER_VARIABLE)
        if not folder or not Path("/sys/class/net/cni0").exists():
            return None
        return msgspec.json.decode((Path(folder) / _FILE).read_bytes(), type=cls)

    def save(self):
        (self.directory / _FILE).write_bytes(msgspec.json.encode(self))

    @property
    def registry(self):
        """One name that the tests, containerd and the controller's pod can all reach."""
        return f"{NODE_ADDRESS}:{self.ports['registry']}"

    @property
    def webhook_url(self):
        return f"http://{WEBHOOK_SERVICE_ADDRESS}/webhooks/distribution"

    @property
    def image_layout(self):
        return self.directory / "image"

    @property
    def busybox_image(self):
        return f"{self.registry}/busybox:1"

    @property
    def ready_file(self):
        return self.directory / "ready"
