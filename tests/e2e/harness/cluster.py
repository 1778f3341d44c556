"""One test's use of a sandbox. Whatever it starts here is stopped when the test ends."""

import contextlib
import hashlib
import json
import os
import shlex
import subprocess
import uuid

from rollkeeper.sandbox import processes
from rollkeeper.sandbox.client import ApiError
from rollkeeper.sandbox.state import CONTROLLER_ACCOUNT
from tests.e2e.harness import dump, forks, invariants
from tests.e2e.harness.controllers import Controller
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.proxy import FaultProxy
from tests.e2e.harness.waiting import TIMEOUT_SECONDS

# Owners first. Deleting the namespace itself costs the API server far more.
_ACTIVE_KINDS = (
    "notifier",
    "hpa",
    "dc",
    "is",
    "cronjob",
    "deployment",
    "statefulset",
    "daemonset",
    "rc",
    "pod",
)


class Cluster:
    def __init__(self, sandbox, directory):
        self.sandbox = sandbox
        self.directory = directory
        self.client = sandbox.client()
        self.namespaces = []
        self.controllers = []
        self._lease_name = f"e2e-{uuid.uuid4().hex[:8]}"
        self._cleanup = contextlib.ExitStack()

    def namespace(self, name=None, *, labels=None):
        """A new namespace, watched for broken invariants."""
        name = name or f"t-{uuid.uuid4().hex[:10]}"
        body = {"metadata": {"name": name, "labels": labels or {}}}
        created = self.client.request("POST", "/api/v1/namespaces", body)
        namespace = Namespace(self, name, int(created["metadata"]["resourceVersion"]))
        self.namespaces.append(namespace)
        try:
            namespace.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        except ApiError as error:
            if error.status != 409:  # kube-controller-manager was quicker.
                raise
        return namespace

    def start_controller(self, *flags, namespaces=None, proxy=None, env=None, wait=True):
        """Run `rollkeeper run` for this test's namespaces. A test's controllers share one lease."""
        token = self.sandbox.token(CONTROLLER_ACCOUNT)
        served = self.namespaces if namespaces is None else namespaces
        settings = {
            "ROLLKEEPER_KUBECONFIG": str(self.kubeconfig(token, server=proxy and proxy.url)),
            "ROLLKEEPER_NAMESPACES": ",".join(namespace.name for namespace in served),
            "ROLLKEEPER_LEASE_NAME": self._lease_name,
            # The registry notifies only the sandbox's own controller.
            "ROLLKEEPER_POLL_SECONDS": "1",
            **(env or {}),
        }
        controller = Controller(self.directory, f"controller-{len(self.controllers)}")
        controller.configure(self.sandbox, settings, flags)
        self.controllers.append(controller)
        self._cleanup.callback(controller.kill)
        return controller.start(wait=wait)

    def proxy(self):
        """A fault proxy before the API server."""
        return self._cleanup.enter_context(FaultProxy(self.sandbox))

    def kubeconfig(self, token, *, server=None, namespace="default"):
        name = hashlib.sha256(f"{token} {server} {namespace}".encode()).hexdigest()[:12]
        file = self.directory / f"{name}.kubeconfig"
        if not file.exists():
            self.sandbox.write_kubeconfig(file, token, server=server, namespace=namespace)
        return file

    def run(
        self, *argv, input=None, check=True, env=None, cwd=None, background=False, timeout=2 * TIMEOUT_SECONDS
    ):
        """Return a CompletedProcess, or a Popen if `background`. A dict as `input` is sent as JSON."""
        __tracebackhide__ = True
        argv = [str(part) for part in argv]
        environment = processes.clean_environment() | {
            "PATH": os.pathsep.join([self.sandbox.bin_path, *os.get_exec_path()]),
            "KUBECONFIG": str(self.sandbox.kubeconfig),
            "KUBECACHEDIR": str(self.sandbox.directory / "data" / "kube-cache"),
            "DOCKER_CONFIG": str(self.directory),
            **{f"HELM_{kind}_HOME": str(self.directory / "helm") for kind in ("CACHE", "CONFIG", "DATA")},
            **(env or {}),
        }
        options = {"env": environment, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options["cwd"] = cwd
        if background:
            child = self._cleanup.enter_context(subprocess.Popen(argv, stdin=subprocess.DEVNULL, **options))
            self._cleanup.callback(child.kill)
            return child
        text = json.dumps(input) if isinstance(input, dict) else input or ""
        if forks.can_start(argv, environment):
            result = forks.run(argv, input=text, env=environment, cwd=cwd, timeout=timeout)
        else:
            result = subprocess.run(argv, input=text, timeout=timeout, **options)
        if check and result.returncode:
            raise AssertionError(
                f"{shlex.join(argv)} exited {result.returncode}\n{result.stdout}{result.stderr}"
            )
        return result

    def compact_etcd(self):
        """Drop etcd's history. Restart the API server as well, or its watch cache still serves it."""
        revision = self.client.request("GET", "/api/v1/namespaces?limit=1")["metadata"]["resourceVersion"]
        self.run("etcdctl", f"--endpoints=http://{self.sandbox.address('etcd')}", "compact", revision)

    def metrics(self):
        """The samples of the sandbox's own controller."""
        return Controller.read_metrics(self.sandbox.metrics_url)

    def violations(self):
        return [
            found for namespace in self.namespaces for found in invariants.check(namespace.recorder.history())
        ]

    def dump(self):
        return dump.cluster(self)

    def close(self):
        try:
            self._cleanup.close()
        finally:
            for namespace in self.namespaces:
                namespace.recorder.close()
            if self.sandbox.process("apiserver").running:
                for namespace in self.namespaces:
                    for kind in _ACTIVE_KINDS:
                        with contextlib.suppress(ApiError):
                            namespace.delete(kind, gracePeriodSeconds=0, propagationPolicy="Background")
            self.client.close()
