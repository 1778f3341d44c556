"""The simulated node's process. Its one argument is the sandbox's folder."""

import asyncio
import ssl
import sys
import time
from pathlib import Path

import aiohttp
import uvloop
from aiohttp import web

from rollkeeper.sandbox.node import containers, server
from rollkeeper.sandbox.node.api import Api
from rollkeeper.sandbox.node.kubelet import Kubelet
from rollkeeper.sandbox.node.pods import NODE_NAME
from rollkeeper.sandbox.node.pulls import Puller
from rollkeeper.sandbox.state import Sandbox


async def run(sandbox: Sandbox) -> None:
    timeout = aiohttp.ClientTimeout(total=60)
    to_cluster = aiohttp.ClientSession(
        sandbox.server,
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=sandbox.ca_file), limit=32),
        headers={
            "Authorization": f"Bearer {sandbox.token('admin')}",
            "User-Agent": NODE_NAME,
            "Accept-Encoding": "identity",
        },
        timeout=timeout,
    )
    async with to_cluster, aiohttp.ClientSession(timeout=timeout) as to_registry:
        api = Api(to_cluster)
        kubelet = Kubelet(api, Puller(to_registry, sandbox.registry))
        node = await api.call("GET", f"nodes/{NODE_NAME}") or await api.call("POST", "nodes", _node(sandbox))
        kubelet.replace_nodes([node])

        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=sandbox.ca_file)
        tls.load_cert_chain(sandbox.secret("serving.crt"), sandbox.secret("serving.key"))
        tls.verify_mode = ssl.CERT_OPTIONAL
        runner = web.AppRunner(server.application(kubelet), access_log=None, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", sandbox.ports["node"], ssl_context=tls).start()

        await asyncio.gather(
            api.follow("nodes", kubelet.replace_nodes, kubelet.change_node),
            api.follow("pods", kubelet.replace_pods, kubelet.change_pod),
        )


def _node(sandbox: Sandbox) -> containers.Json:
    labels = {"kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": "Simulated",
        "message": containers.BANNER,
        "lastTransitionTime": containers.timestamp(time.time()),
    }
    return {
        "metadata": {"name": NODE_NAME, "labels": labels},
        "status": {
            "conditions": [ready],
            "capacity": {"cpu": "1000", "memory": "4Ti", "pods": "100000"},
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": sandbox.ports["node"]}},
            "nodeInfo": {"kubeletVersion": "simulated", "operatingSystem": "linux", "architecture": "amd64"},
        },
    }


if __name__ == "__main__":
    uvloop.run(run(Sandbox.load(Path(sys.argv[1]))))
