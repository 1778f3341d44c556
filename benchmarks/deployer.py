"""Against OpenShift's deployer: the real `oc`, run as `openshift-deploy` on RCs prepared for it.

Its time is that of the process, so the start of a deployer pod is not counted.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator

import msgspec

from apis import names, snapshot
from apis.deploymentconfig import DeploymentConfig, StoredConfig
from apis.meta import Json
from benchmarks import manifests
from benchmarks.results import Result, speed_up
from benchmarks.rig import Rig
from controller.kube.resources import CONFIGS, REVISIONS
from controller.rollouts import revisions

# Rolling is paced by the clock, so its times hardly vary.
RUNS = {"Rolling": 3, "Recreate": 12}
# The strategy, the replicas, the speed-up to reach, and whether the change is one that Recreate rehearses.
RACES = (
    ("Rolling", 3, 4, False),
    ("Rolling", 10, 4, False),
    ("Recreate", 3, 10, False),
    ("Recreate", 3, 10, True),
)
# It reads only in-cluster configuration, so that is laid out for it in a mount namespace of its own.
IN_CLUSTER = """
set -e
secrets=/var/run/secrets/kubernetes.io/serviceaccount
mount -n -t tmpfs tmpfs /var/run
mkdir -p $secrets
cp "$1" $secrets/token
cp "$2" $secrets/ca.crt
ln -s "$3" /var/run/openshift-deploy
exec /var/run/openshift-deploy
"""


async def run(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller()
    ours, theirs = await rig.namespace("defaults"), await rig.namespace("deployer")
    for strategy, replicas, least, rehearsed in RACES:
        name, change = (
            f"{strategy.lower()}{replicas}-{rehearsed:d}",
            manifests.new_image if rehearsed else manifests.change,
        )
        manifest = manifests.config(name, replicas, strategy=strategy, paced=True)
        samples: dict[str, list[float]] = {"Rollkeeper": [], "openshift-deploy": []}
        async with rig.watch(CONFIGS, ours) as watch:
            await watch.rolled_out(await rig.client.create(CONFIGS, ours, manifest))
            await deploy(rig, theirs, manifest, 1)
            for version in range(2, RUNS[strategy] + 2):
                await rig.quiet()
                started = time.perf_counter()
                written = await rig.client.patch(CONFIGS, ours, name, change(version))
                samples["Rollkeeper"].append(await watch.rolled_out(written) - started)
                await rig.quiet()
                samples["openshift-deploy"].append(await deploy(rig, theirs, manifest, version))
        kind = "with a rehearsal" if rehearsed else "defaults"
        yield speed_up(f"{strategy} {kind}, {replicas} replicas", samples, least)


def revision_manifest(namespace: str, manifest: Json, version: int) -> Json:
    """An RC in phase New. It has no DC, so the controller leaves it alone."""
    obj = manifest | {
        "metadata": manifest["metadata"] | {"namespace": namespace},
        "status": {"latestVersion": version},
    }
    stored = msgspec.json.decode(msgspec.json.encode(obj), type=StoredConfig)
    config = snapshot.read_config(stored)
    assert isinstance(config, DeploymentConfig), config
    body = revisions.manifest(stored, config)
    del body["metadata"]["ownerReferences"]
    return body


async def deploy(rig: Rig, namespace: str, manifest: Json, version: int) -> float:
    body, sandbox = revision_manifest(namespace, manifest, version), rig.sandbox
    name = body["metadata"]["name"]
    await rig.client.create(REVISIONS, namespace, body)
    env = {
        "PATH": os.environ["PATH"],
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(sandbox.ports["apiserver"]),
        "OPENSHIFT_DEPLOYMENT_NAME": name,
        "OPENSHIFT_DEPLOYMENT_NAMESPACE": namespace,
    }
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    files = [str(sandbox.secret("admin.token")), str(sandbox.ca_file), sandbox.program("oc")]
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *unshare,
        "sh",
        "-c",
        IN_CLUSTER,
        "sh",
        *files,
        env=env,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    seconds = time.perf_counter() - started
    if process.returncode or b"--> Success" not in output:
        raise SystemExit(f"openshift-deploy failed; it needs root or user namespaces:\n{output.decode()}")
    await rig.client.patch(
        REVISIONS, namespace, name, {"metadata": {"annotations": {names.PHASE: "Complete"}}}
    )
    return seconds
