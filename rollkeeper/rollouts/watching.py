"""`status`: once, as it changes, or until there is a result."""

import asyncio
import contextlib
import time

from controller.kube.client import Client
from controller.summary import report
from controller.summary.report import Report
from controller.summary.standing import State
from rollkeeper.errors import EXIT_ROLLOUT_FAILED, EXIT_TIMED_OUT, UserError
from rollkeeper.rollouts import display, reading, rendering
from rollkeeper.rollouts.following import follow


async def gather(
    client: Client, namespace: str, name: str, *, version: int = 0, pods: bool = False
) -> Report:
    return report.of(await reading.one(client, namespace, name, pods=pods, heads=True), time.time(), version)


async def show_one(client: Client, namespace: str, name: str, *, version: int, form: str) -> None:
    facts = await gather(client, namespace, name, version=version, pods=True)
    if form:
        display.show_data(facts, form)
    else:
        display.show(rendering.status(facts, time.time()))


async def watch_one(
    client: Client, namespace: str, name: str, *, version: int, form: str, wait: bool, timeout_seconds: float
) -> None:
    """With `wait`, returns only if the rollout succeeds. `-o` then prints just the last report."""
    last: Report | None = None

    def done(facts: Report) -> bool:
        nonlocal last
        last = facts
        if not (wait and form):
            screen.progress(facts)
        return wait and facts.state.final

    with display.Screen(form) as screen:
        try:
            async with asyncio.timeout(timeout_seconds or None):
                await follow(
                    client, namespace, name, lambda: gather(client, namespace, name, version=version), done
                )
        except TimeoutError:
            if not wait:
                return
    if last and form:
        display.show_data(last, form)
    if last is None or not last.state.final:
        why = last.message if last else "the cluster has not answered"
        raise UserError(
            f"timed out after {timeout_seconds:g}s waiting for dc/{name}: {why}", exit_code=EXIT_TIMED_OUT
        )
    if last.state is not State.COMPLETE:
        raise UserError(f"dc/{name} did not roll out: {last.message}", exit_code=EXIT_ROLLOUT_FAILED)


async def show_all(client: Client, namespace: str, *, form: str, watch: bool, timeout_seconds: float) -> None:
    """An empty `namespace` means all."""

    async def read() -> list[Report]:
        return [report.of(seen, time.time()) for seen in await reading.every(client, namespace)]

    def redraw(reports: list[Report]) -> bool:
        lines = rendering.overview(reports, with_namespace=not namespace)
        screen.update({"items": reports}, lines, lines)
        return False

    if watch:
        with display.Screen(form) as screen, contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds or None):
                await follow(client, namespace, "", read, redraw)
        return
    reports = await read()
    if form:
        display.show_data({"items": reports}, form)
    elif reports:
        display.show(rendering.overview(reports, with_namespace=not namespace))
    else:
        display.warn(f"no DeploymentConfigs in {f'namespace {namespace}' if namespace else 'any namespace'}")
