"""PID 1 of the node: starts everything and reaps orphans. When it exits, the kernel kills all the rest."""

import os
import subprocess
import sys
import threading

from rollkeeper.sandbox import bootstrap
from rollkeeper.sandbox import components as sandbox_components
from tests.e2e.realnode.node import components, images
from tests.e2e.realnode.node.state import API_SERVICE_ADDRESS, NODE_ADDRESS, RealNode


def main():
    threading.Thread(target=_exit_with_launcher, daemon=True).start()
    node = RealNode.entered()
    bootstrap.write_credentials(node)
    _reissue_serving_certificate(node)

    def start(name, command, **options):
        return node.process(name).define(command(node)).start(**options)

    registry = start("registry", sandbox_components.registry, wait=False)
    start("containerd", components.containerd)
    start("etcd", components.etcd)
    apiserver = start("apiserver", components.apiserver, wait=False)
    registry.wait_ready()
    images.push_base(node)
    apiserver.wait_ready()
    start("kubelet", components.kubelet)
    start("controller-manager", components.controller_manager)
    start("scheduler", components.scheduler)
    start("proxy", components.proxy)
    client = node.client()
    bootstrap.wait_for_object(client, "/api/v1/nodes/real-node", _schedulable)
    bootstrap.wait_for_object(client, "/api/v1/namespaces/default/serviceaccounts/default")
    node.ready_file.touch()
    while True:
        os.wait()


def _exit_with_launcher():
    """The launcher holds the other end of our input, so even its SIGKILL ends the node."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _reissue_serving_certificate(node):
    """The sandbox's names only loopback."""
    names = ",".join(f"IP:{address}" for address in ("127.0.0.1", NODE_ADDRESS, API_SERVICE_ADDRESS))
    argv = [
        *("openssl", "req", "-x509", "-subj", "/CN=real-node", "-days", "2"),
        *("-CA", node.ca_file, "-CAkey", node.secret("ca.key")),
        *("-key", node.secret("serving.key"), "-out", node.secret("serving.crt")),
        *("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=critical,CA:FALSE"),
    ]
    subprocess.run(argv, check=True)


def _schedulable(node):
    ready = any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"]["conditions"])
    return ready and not node["spec"].get("taints")


if __name__ == "__main__":
    main()
