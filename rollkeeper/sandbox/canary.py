"""The second app of `rollkeeper demo --console`: a canary with a hook, left waiting for a person."""

import asyncio
from collections.abc import Callable

from apis.meta import Json
from controller.kube.client import Client
from controller.kube.resources import CONFIGS, POLICIES, STREAMS
from controller.summary.report import Report
from controller.summary.standing import State
from rollkeeper.errors import UserError
from rollkeeper.rollouts import watching
from rollkeeper.rollouts.following import follow
from rollkeeper.sandbox import images

NAME = "api"
VERSION_LABEL = "org.opencontainers.image.version"
LIMIT_SECONDS = 120

_TRIGGER = {
    "automatic": True,
    "containerNames": [NAME],
    "from": {"kind": "ImageStreamTag", "name": f"{NAME}:latest"},
}
_MIGRATION = {
    "containerName": NAME,
    "command": ["./migrate"],
    "env": [{"name": "SANDBOX_OUTPUT", "value": "The schema is up to date."}],
}
_CONFIG: Json = {
    "metadata": {"name": NAME},
    "spec": {
        "replicas": 4,
        "selector": {"app": NAME},
        "strategy": {"rollingParams": {"pre": {"failurePolicy": "Abort", "execNewPod": _MIGRATION}}},
        "triggers": [{"type": "ConfigChange"}, {"type": "ImageChange", "imageChangeParams": _TRIGGER}],
        "template": {"metadata": {"labels": {"app": NAME}}, "spec": {"containers": [{"name": NAME}]}},
    },
}
_POLICY: Json = {
    "metadata": {"name": NAME},
    "spec": {"steps": [{"percent": 25, "approval": True}, {"percent": 50, "holdSeconds": 10}]},
}


async def start(client: Client, namespace: str, registry: str) -> None:
    """Returns once the second revision is at its first step."""

    async def push(version: str, reached: Callable[[Report], bool]) -> None:
        labels = {VERSION_LABEL: version}
        await asyncio.to_thread(images.push, registry, f"{namespace}/{NAME}", labels=labels)
        await follow(client, namespace, NAME, lambda: watching.gather(client, namespace, NAME), reached)

    await client.create(STREAMS, namespace, {"metadata": {"name": NAME}})
    await client.create(POLICIES, namespace, _POLICY)
    await client.create(CONFIGS, namespace, _CONFIG)
    try:
        async with asyncio.timeout(LIMIT_SECONDS):
            await push("2.4.0", lambda facts: facts.state is State.COMPLETE)
            await push("2.5.0", lambda facts: bool(facts.gate and facts.gate.reached))
    except TimeoutError:
        raise UserError(f"the canary of dc/{NAME} did not start within {LIMIT_SECONDS}s") from None
