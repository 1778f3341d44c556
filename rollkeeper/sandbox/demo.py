"""Three pushes to a sandbox of its own. Whatever the demo claims, it has read from the cluster."""

import asyncio
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rich.text import Text

from apis.meta import Json
from controller.kube.client import Client
from controller.kube.resources import CONFIGS, STREAMS
from controller.summary import report
from controller.summary.report import Report
from controller.summary.standing import State
from rollkeeper.cluster import with_cluster
from rollkeeper.errors import UserError
from rollkeeper.rollouts import display, reading, rendering, watching
from rollkeeper.rollouts.following import follow
from rollkeeper.sandbox import canary, images, lifecycle
from rollkeeper.sandbox.state import Sandbox

NAME = "web"
REPLICAS = 3
GIVE_UP_SECONDS = 5
STEP_LIMIT_SECONDS = 120

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TRIGGER = {
    "automatic": True,
    "containerNames": [NAME],
    "from": {"kind": "ImageStreamTag", "name": f"{NAME}:latest"},
}
# The probe's delay gives the eye a second for each pod.
_CONTAINER = {"name": NAME, "readinessProbe": {"httpGet": {"port": 8080}, "initialDelaySeconds": 1}}
_CONFIG: Json = {
    "metadata": {"name": NAME},
    "spec": {
        "replicas": REPLICAS,
        "selector": {"app": NAME},
        "strategy": {"type": "Rolling", "rollingParams": {"maxSurge": 1, "maxUnavailable": 0}},
        "triggers": [{"type": "ConfigChange"}, {"type": "ImageChange", "imageChangeParams": _TRIGGER}],
        "template": {"metadata": {"labels": {"app": NAME}}, "spec": {"containers": [_CONTAINER]}},
    },
}


def run(*, console: bool = False, browser: bool = True) -> None:
    """With `console`, the story is also told on a web page, and the cluster stays until Ctrl-C."""
    # As an exception, a signal takes the sandbox down on its way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    started = time.monotonic()
    directory = Path(tempfile.mkdtemp(prefix="rollkeeper-demo-"))
    # The Kubernetes client keeps certificates in temporary files, which a killed process leaves behind.
    os.environ["TMPDIR"] = str(directory)
    keep_logs = False
    try:
        sandbox = lifecycle.up(directory, gateway=console, owner_pid=os.getpid(), report=_say)
        # The download may have needed a proxy, but a proxy cannot reach our loopback.
        for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[variable]
        _say("The control plane and registry are real. The node is simulated: no container runs.")

        async def tell(client: Client, namespace: str) -> None:
            story = _Story(client, namespace, sandbox.registry)
            await (_with_console(client, namespace, sandbox, story, browser) if console else story.tell())

        with_cluster(tell, kubeconfig=str(sandbox.kubeconfig))
    except UserError as error:
        if keep_logs := (directory / "logs").is_dir():
            raise UserError(f"{error}\nThe logs are in {directory / 'logs'}") from None
        raise
    finally:
        # A second Ctrl-C must not leave half a cluster running.
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        lifecycle.down(directory)
        if not keep_logs:
            shutil.rmtree(directory, ignore_errors=True)
    _say(f"\nDone in {time.monotonic() - started:.0f}s, and the cluster is gone.")
    _say("For one that stays, run `rollkeeper sandbox up`.")


async def _with_console(
    client: Client, namespace: str, sandbox: Sandbox, story: "_Story", browser: bool
) -> None:
    from controller.serving import stop_signal
    from rollkeeper.console import server

    async def tell_and_stay(url: str) -> None:
        _say(f"The console is at {url}")
        await story.tell()
        _say(f"\n5. Push a canary of a second app, {canary.NAME}. It waits for your approval.", "bold")
        await canary.start(client, namespace, sandbox.registry)
        stop = stop_signal()
        _say(f"\nApprove {canary.NAME} or roll {NAME} back at {url}")
        _say(f'For a shell on this cluster, run: eval "$(rollkeeper sandbox env --dir {sandbox.path})"')
        _say("Press Ctrl-C to remove the cluster.")
        await stop.wait()

    options = server.ConsoleOptions(browser=browser, kubeconfig=str(sandbox.kubeconfig))
    await server.serve(client, namespace, options, tell_and_stay)


class _Story:
    def __init__(self, client: Client, namespace: str, registry: str) -> None:
        self._client = client
        self._namespace = namespace
        self._registry = registry
        self._least_available = REPLICAS

    async def tell(self) -> None:
        client, namespace = self._client, self._namespace
        _say(f"\n1. Create a DeploymentConfig that follows {NAME}:latest. It waits for an image.", "bold")
        await client.create(STREAMS, namespace, {"metadata": {"name": NAME}})
        await client.create(CONFIGS, namespace, _CONFIG)
        await self._show_until(lambda facts: facts.state is State.WAITING)

        _say("\n2. Push an image. It rolls out.", "bold")
        await self._push(1, State.COMPLETE)

        _say("\n3. Push another. New pods replace the old, one at a time.", "bold")
        self._least_available = REPLICAS
        await self._push(2, State.COMPLETE)

        _say(f"\n4. Push one that crashes, with timeoutSeconds: {GIVE_UP_SECONDS}.", "bold")
        # Only now, or a slow machine could fail the good rollouts too.
        patch = {"spec": {"strategy": {"rollingParams": {"timeoutSeconds": GIVE_UP_SECONDS}}}}
        await client.patch(CONFIGS, namespace, NAME, patch)
        last = await self._push(3, State.FAILED, behavior="crash")
        _say(
            f"\n{NAME}-{last.active_revision} is still serving. In steps 3 and 4, "
            f"at least {self._least_available} of {REPLICAS} pods were available at every look."
        )

        _say(f"\n$ rollkeeper history {NAME}", "bold")
        seen = await reading.one(client, namespace, NAME)
        display.show(rendering.history([report.of_revision(each) for each in seen.revisions], time.time()))

    async def _push(self, version: int, expected: State, *, behavior: str | None = None) -> Report:
        repository = f"{self._namespace}/{NAME}"
        labels = {canary.VERSION_LABEL: f"1.{version - 1}.0"}
        image = await asyncio.to_thread(
            images.push, self._registry, repository, behavior=behavior, labels=labels
        )
        _say(f"Pushed {image.tagged} ({image.digest[:19]})", "dim")

        def ended(facts: Report) -> bool:
            at_rest = sum(revision.replicas for revision in facts.revisions) <= REPLICAS
            return facts.latest_revision >= version and facts.state.final and at_rest

        last = await self._show_until(ended, from_version=version)
        if (last.latest_revision, last.state) != (version, expected):
            raise UserError(f"revision {version} should have ended {expected}, but: {last.message}")
        return last

    async def _show_until(self, reached: Callable[[Report], bool], *, from_version: int = 0) -> Report:
        client, namespace = self._client, self._namespace
        message = "the cluster has not answered"

        def done(facts: Report) -> bool:
            nonlocal message
            message = facts.message
            self._least_available = min(self._least_available, facts.available)
            if facts.latest_revision >= from_version:
                screen.progress(facts)
            return reached(facts)

        with display.Screen() as screen:
            try:
                async with asyncio.timeout(STEP_LIMIT_SECONDS):
                    return await follow(
                        client, namespace, NAME, lambda: watching.gather(client, namespace, NAME), done
                    )
            except TimeoutError:
                raise UserError(f"this step took over {STEP_LIMIT_SECONDS}s: {message}") from None


def _say(line: str, style: str = "") -> None:
    display.show([Text(line, style)])
