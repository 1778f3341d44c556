"""`status`: once, as it changes, or until there is a result."""

import asyncio
import contextlib
import time
from dataclasses import replace
from functools import partial

import msgspec

from controller.kube.client import Client
from controller.summary import ending, report
from controller.summary.ending import Ending
from controller.summary.observation import Observation
from controller.summary.report import Report
from controller.summary.standing import State
from rollkeeper.errors import EXIT_ROLLOUT_FAILED, EXIT_TIMED_OUT, UserError
from rollkeeper.rollouts import display, listing, reading, rendering
from rollkeeper.rollouts.awaited import AwaitedImage
from rollkeeper.rollouts.following import follow
from rollkeeper.rollouts.imagelabels import ImageLabels

# An image's labels can cost a request to its registry, so a longer table goes without them.
MAX_ROWS_WITH_LABELS = 20


async def gather(
    client: Client, namespace: str, name: str, *, version: int = 0, pods: bool = False
) -> Report:
    return report.of(await reading.one(client, namespace, name, pods=pods, heads=True), time.time(), version)


async def show_one(client: Client, namespace: str, name: str, *, version: int, form: str) -> None:
    reads = asyncio.gather(reading.one(client, namespace, name, pods=True, heads=True))
    [seen] = await reading.with_routes(client, namespace, reads)
    facts = report.of(seen, time.time(), version)
    async with ImageLabels(client) as labels:
        facts = msgspec.structs.replace(facts, revisions=await labels.awaited(seen, facts.revisions))
    if form:
        display.show_data(facts, form)
    else:
        display.show(rendering.status(facts, time.time()))


async def watch_one(
    client: Client,
    namespace: str,
    name: str,
    *,
    version: int,
    form: str,
    wait: bool,
    timeout_seconds: float,
    through_probation: bool = False,
    digest: str = "",
) -> None:
    """With `wait`, returns only if the rollout succeeds. `-o` then prints just the last report."""
    image: AwaitedImage | None = None
    last: tuple[Observation, Report] | None = None
    end = Ending(False, "the cluster has not answered")
    complete_since: dict[int, float] = {}

    async def read() -> tuple[Observation, Report]:
        nonlocal image
        seen = await reading.one(client, namespace, name, heads=True)
        if digest and not image:
            image = AwaitedImage(digest, seen.version)
        facts = report.of(seen, time.time(), image.version(seen) if image else version)
        if wait and ending.is_dark(seen, facts):
            seen = replace(seen, pods=await reading.pods_of(client, seen))
        return seen, facts

    def done(found: tuple[Observation, Report]) -> bool:
        nonlocal last, end
        (seen, facts), last, clock = found, found, time.monotonic()
        if screen.shows_images:
            facts = msgspec.structs.replace(facts, revisions=labels.known(seen, facts.revisions))
        if not (wait and form):
            screen.progress(facts)
        since = complete_since.setdefault(seen.version, clock) if facts.state is State.COMPLETE else clock
        end = ending.of(seen, facts, time.time(), clock - since, through_probation=through_probation)
        end = image.ending(seen, end) if image else end
        return wait and end.final

    async with ImageLabels(client) as labels:
        with display.Screen(form) as screen:
            try:
                async with asyncio.timeout(timeout_seconds or None):
                    await follow(client, namespace, name, read, done, lambda: end.look_again_seconds)
            except TimeoutError:
                if not wait:
                    return
        if last and form:
            revisions = await labels.awaited(last[0], last[1].revisions)
            display.show_data(msgspec.structs.replace(last[1], revisions=revisions), form)
    if end.problem and not end.final:
        message = f"timed out after {timeout_seconds:g}s waiting for dc/{name}: {end.problem}"
        raise UserError(message, exit_code=EXIT_TIMED_OUT)
    if end.problem:
        raise UserError(f"dc/{name} did not roll out: {end.problem}", exit_code=EXIT_ROLLOUT_FAILED)


async def show_all(
    client: Client,
    namespace: str,
    *,
    form: str,
    watch: bool,
    timeout_seconds: float,
    selector: str = "",
    trouble: bool = False,
) -> None:
    """An empty `namespace` means all. With `trouble`, only the DCs that need a person are listed."""
    scope = listing.Selection(namespace, selector)
    if watch:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds or None):
                await _watch_all(client, scope, form=form, trouble=trouble)
        return
    found = await reading.with_routes(client, namespace, reading.every(client, namespace, selector))
    listed = listing.needing_a_person(found) if trouble else found
    reports = [listing.row(seen, time.time(), as_data=bool(form)) for seen in listed]
    if form:
        display.show_data({"items": reports}, form)
    elif reports:
        if len(reports) <= MAX_ROWS_WITH_LABELS:
            async with ImageLabels(client) as labels:
                reports = await asyncio.gather(*map(partial(_with_version, labels), listed, reports))
        display.show(rendering.overview(reports, with_namespace=not namespace))
    elif found:
        display.tell(f"No DeploymentConfig is in trouble or waits for a person ({len(found)} checked).")
    else:
        display.warn(scope.none_found())


async def _with_version(labels: ImageLabels, seen: Observation, facts: Report) -> Report:
    """For a row of the table, which shows the latest revision alone."""
    latest = listing.latest(facts)
    if latest is None:
        return facts
    [labelled] = await labels.awaited(seen, [latest])
    revisions = [labelled if each is latest else each for each in facts.revisions]
    return msgspec.structs.replace(facts, revisions=revisions)


async def _watch_all(client: Client, scope: listing.Selection, *, form: str, trouble: bool) -> None:
    table = partial(rendering.overview, with_namespace=not scope.namespace)
    shown: set[str] = set()

    async def read() -> tuple[list[Report], list[Report]]:
        """Those to list, and those that have just ceased to need a person."""
        nonlocal shown
        found = await reading.every(client, scope.namespace, scope.selector)
        listed = listing.needing_a_person(found) if trouble else found
        before, shown = shown, {seen.stored.metadata.uid for seen in listed}
        left = before - shown
        recovered = (seen for seen in found if seen.stored.metadata.uid in left)
        row = partial(listing.row, now=time.time(), as_data=bool(form))
        return [*map(row, listed)], [*map(row, recovered)]

    def redraw(reports: tuple[list[Report], list[Report]]) -> bool:
        listed, recovered = reports
        frame = table(listed)
        # A pipe cannot take a row back, so it gets one more, lest the last word be of the trouble.
        screen.update({"items": listed}, frame, table(listed + recovered) if recovered else frame)
        return False

    with display.Screen(form) as screen:
        await follow(client, scope.namespace, "", read, redraw)
