"""Record what the last release stores: `python -m tests.unit.stored.record FILE`. Never edit the result."""

import json
import os
import sys
import tempfile
from pathlib import Path

import urllib3

from rollkeeper.sandbox import bootstrap, components, lifecycle
from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.processes import Command
from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import dc, eventually, stream
from tests.e2e.harness.builders import policy, service
from tests.e2e.harness.cluster import Cluster
from tests.e2e.harness.exactness import hooked_dc
from tests.e2e.harness.objects import Objects
from tests.e2e.harness.released import Released, install_crds


def start_gateway(ns, old, *flags):
    command, process = components.gateway(ns.sandbox, *flags), ns.sandbox.process("gateway")
    process.stop()
    process.define(Command(command.argv, command.env | old.env, command.ready_url)).start()


def stage(ns, old):
    """Each record in use: a cut-over at its gate, a rollback hold, a failure, a running hook and a hint."""
    start_gateway(ns, old)
    bootstrap.wait_for_gateway(ns.client)
    controller = ns.start_controller(env=old.env)
    ns.create(service())
    ns.create(policy(cutover={"services": ["web"], "approval": True}, failFast=True))
    ns.push("web:1.0")
    ns.create(stream("mirror", dockerImageRepository=f"{ns.sandbox.registry}/shop/web"))
    for name, build in (("web", hooked_dc), ("held", dc)):
        ns.create(stream(name))
        ns.push(name)
        old.rollkeeper(ns, "apply", "-f", "-", input=build(name, replicas=2, tag=f"{name}:latest"))
        ns.wait_complete(name, 1)
        ns.push(name)
    ns.create(dc("broken", behavior="crash", params={"timeoutSeconds": 3}))
    ns.create(hooked_dc("hooked", behavior="never-ready"))
    ns.wait_complete("held", 2)
    old.rollkeeper(ns, "rollback", "held")
    ns.wait_complete("held", 3)
    ns.wait_failed("broken", 1)
    ns.wait_condition("web", "Progressing", containing="waiting for approval")
    ns.wait_condition("hooked", "Progressing", containing="waiting for the pre hook")

    # A standby writes a push on the stream, where it stays while the leader is frozen.
    standby = ns.start_controller(env=old.env)
    controller.freeze()
    token = {"Authorization": f"Bearer {ns.sandbox.token('webhook')}"}
    target = {
        "repository": "shop/held",
        "tag": "latest",
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
    }
    event = {"action": "push", "target": target, "request": {"host": ns.sandbox.registry}}
    assert urllib3.request("POST", standby.webhook_url, json={"events": [event]}, headers=token).status < 300
    eventually(lambda: ns.get("is", "held")["metadata"]["annotations"])
    standby.kill()
    old.rollkeeper(ns, "promote", "web")


def collect(ns, old):
    system = Objects(ns.client, SYSTEM_NAMESPACE)
    kinds = ("dc", "is", "rc", "service", ("rollkeeper.io/v1", "RolloutPolicy"))
    objects = [obj for kind in kinds for obj in ns.list(kind)]
    objects += [ns.get("pod", "hooked-1-hook-pre"), *system.list("lease")]
    exported = json.loads(old.rollkeeper(ns, "export", "-o", "json").stdout)["items"]
    # A gateway that cannot be reached notes that on its Secret.
    start_gateway(ns, old, f"--service-port={free_port()}", "--give-back-seconds=1", "--refresh-seconds=0.2")
    eventually(lambda: system.get("secret", "rollkeeper-gateway-ca")["metadata"]["annotations"])
    objects.append(system.get("secret", "rollkeeper-gateway-ca"))
    for obj in objects:
        obj["metadata"].pop("managedFields", None)
        if obj["kind"] == "Lease":
            obj["spec"]["holderIdentity"] = "controller"
    return {
        "objects": objects,
        "export": [obj for obj in exported if obj["metadata"]["name"].startswith("held")],
    }


def main(file):
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        sandbox = lifecycle.up(directory / "sandbox", controller=False, gateway=False, owner_pid=os.getpid())
        cluster, old = Cluster(sandbox, directory), Released(directory / "release")
        try:
            ns = cluster.namespace("shop")
            install_crds(ns, old.root)
            stage(ns, old)
            parts = (
                f'"{key}": [\n' + ",\n".join(map(json.dumps, objects)) + "\n]"
                for key, objects in collect(ns, old).items()
            )
            Path(file).write_text("{" + ",\n".join(parts) + "}\n")
        finally:
            cluster.close()
            lifecycle.down(sandbox.directory)


if __name__ == "__main__":
    main(sys.argv[1])
