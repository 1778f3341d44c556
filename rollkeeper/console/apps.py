"""One app in a line: what the first page lists, and what heads an app's own page."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from apis.causes import Cause, Hold
from apis.core import Revision
from apis.releaseholds import HoldReason
from controller.summary import attention, holds, routes, standing
from controller.summary.attention import Attention
from controller.summary.observation import Observation
from controller.summary.routes import RouteReport
from controller.summary.standing import Standing, State
from controller.summary.verdict import judge
from controller.summary.versions import StreamImage
from rollkeeper.console import listing, shown
from rollkeeper.console.listing import Leaf, Search
from rollkeeper.console.shown import ShownImage
from strategies.progress import Progress
from strategies.scene import active_of
from triggers import requests

CAUSES = {
    Cause.IMAGE_PULL: "Image pull",
    Cause.CRASH_LOOP: "Crash loop",
    Cause.OUT_OF_MEMORY: "Out of memory",
    Cause.NOT_READY: "Not ready",
    Cause.UNSCHEDULABLE: "Unschedulable",
    Cause.CONTAINER_SETUP: "Container setup",
    Cause.INIT_CONTAINER: "Init container",
    Cause.REFUSED: "Refused",
    Cause.HOOK: "Hook",
    Cause.DEPLOYER: "Deployer",
    Cause.CHECK: "Check",
    Cause.SERVICE: "Service",
    Cause.NO_IMAGE: "No image",
    Cause.IMPORT_FAILED: "Import failed",
    Cause.IMAGE_ACCESS: "No access to the image",
}
_CLOSURES = {HoldReason.FREEZE: "frozen", HoldReason.INVALID: "invalid rule"}


@dataclass(frozen=True, slots=True)
class AppRow:
    namespace: str
    name: str
    attention: Attention
    state: str
    cause: str
    message: str
    marks: tuple[str, ...]
    revision: int
    available: int
    replicas: int
    serving: tuple[ShownImage, ...]
    incoming: tuple[ShownImage, ...]
    """Those of the latest revision that differ, while it is not the one that serves."""
    routes: tuple[RouteReport, ...]
    words: str
    """What a search looks in."""


def serving_of(seen: Observation) -> Revision | None:
    """After a cut-over has switched, that is the new revision, though its rollout has not ended."""
    latest = seen.latest
    if latest and not (latest.phase.terminal or latest.cancelled) and Progress.of(latest).switched:
        return latest
    return active_of(seen.revisions)


def row(seen: Observation, *, has_revisions: bool = True) -> AppRow:
    """For someone who may not list RCs, the DC's status has to do."""
    meta, active = seen.stored.metadata, serving_of(seen)
    verdict = judge(seen) if has_revisions else standing.of(seen.stored)
    fault = attention.other_fault(seen.stored, verdict)
    serving = shown.of_revision(active)
    latest = shown.of_revision(seen.latest) if seen.latest is not active else ()
    incoming = tuple(image for image in latest if image.reference not in {i.reference for i in serving})
    reached = tuple(routes.of_route(route) for route in seen.routes or ())
    state, cause = _state(verdict, fault), CAUSES.get(verdict.cause or Cause.OTHER, "")
    message = f"{verdict.message}; {fault}" if fault else verdict.message
    # The controller's advice names no namespace, and this page spans many.
    message = (
        re.sub(rf"`(rollkeeper \w+ {re.escape(meta.name)})`", rf"`\1 -n {meta.namespace}`", message)
        if "`" in message
        else message
    )
    marks, replicas = _marks(seen, verdict), seen.raw_spec.get("replicas")
    words = [
        *(f"{meta.namespace}/{meta.name}", state, cause, message, *marks),
        *(f"{key}={value}" for key, value in meta.labels.items()),
        *(f"{image.reference} {image.chosen_tag}" for image in serving + incoming),
        *(route.url or route.host for route in reached),
    ]
    return AppRow(
        namespace=meta.namespace,
        name=meta.name,
        attention=attention.of(seen.stored, verdict),
        state=state,
        cause=cause,
        message=message,
        marks=marks,
        revision=seen.version,
        available=sum(each.available for each in seen.revisions)
        if has_revisions
        else seen.stored.status.available_replicas,
        replicas=replicas if isinstance(replicas, int) else seen.config.spec.replicas,
        serving=serving,
        incoming=incoming,
        routes=reached,
        words=" ".join(words).casefold(),
    )


def select(
    rows: Sequence[AppRow], search: Search, version_of: Callable[[StreamImage | None], str] = lambda _: ""
) -> tuple[Leaf[AppRow], Counter[str]]:
    """The page to show, the most urgent first, and how many of each kind the search finds."""

    def words(row: AppRow) -> str:
        versions = (version_of(image.source).casefold() for image in row.serving + row.incoming)
        return " ".join((row.words, *versions)) if search.text else ""

    found = [each for each in rows if search.finds(each.namespace, words(each))]
    counts = Counter(each.attention.name.lower() for each in found)
    if (kind := Attention.__members__.get(search.show.upper())) is not None:
        found = [each for each in found if each.attention is kind]
    found.sort(key=lambda each: (each.attention, each.namespace, each.name))
    return listing.leaf(found, search.page), counts


def _state(verdict: Standing, fault: str) -> str:
    if verdict.stuck:
        return "Stuck"
    if fault and verdict.state not in (State.FAILED, State.INVALID):
        return "Degraded"
    if verdict.hold == Hold.APPROVAL:
        return "Needs approval"
    return "Rolling out" if verdict.state is State.RUNNING else verdict.state.value


def _marks(seen: Observation, verdict: Standing) -> tuple[str, ...]:
    status, latest = seen.stored.status, seen.latest
    marks = {
        "paused": seen.paused and verdict.state is not State.PAUSED,
        "on probation": bool(latest and latest.probation_seconds and latest.spec.replicas),
        "rolled back": bool(requests.rejected_images(seen.stored.metadata)),
        "config not rolled out": bool(holds.stale_config(status)),
    }
    for hold in status.release_holds:
        marks["image held" if hold.tag else _CLOSURES.get(hold.reason, "window closed")] = True
    return tuple(mark for mark, applies in marks.items() if applies)
