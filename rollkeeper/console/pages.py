"""What each page shows: from a request's path and query to a template and its values."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from apis.core import Revision
from apis.meta import find_condition
from apis.releaseholds import RELEASABLE
from controller.kube.client import Client
from controller.kube.errors import ApiError, Unavailable
from controller.kube.resources import CONFIGS, REVISIONS
from controller.summary import report
from controller.summary.attention import Attention
from controller.summary.observation import Observation
from rollkeeper.console import actions, apps, detail, listing, shown, streams
from rollkeeper.console.board import Board
from rollkeeper.console.detail import HookRun
from rollkeeper.console.labels import KnownVersions
from rollkeeper.console.listing import Search
from rollkeeper.console.mirror import Mirror
from rollkeeper.console.reads import HookOutput, Reads
from rollkeeper.errors import UserError
from rollkeeper.rollouts import history
from strategies.progress import Progress


@dataclass(frozen=True)
class Content:
    template: str
    values: dict[str, Any] = field(default_factory=dict)
    status: int = 200


class NoPage(Exception):
    def __init__(self, status: int, title: str, message: str) -> None:
        super().__init__(message)
        self.content = Content("problem.html", {"title": title, "message": message, "status": status}, status)


class Pages:
    def __init__(self, client: Client, mirror: Mirror, versions: KnownVersions, *, read_only: bool) -> None:
        self._versions = versions
        self._mirror = mirror
        self._board = Board(mirror)
        self._reads = Reads(client, mirror)
        self._read_only = read_only

    async def apps(self, query: Mapping[str, str]) -> Content:
        mirror, search = self._mirror, Search.of(query)
        rows = await self._board.rows() if mirror.loaded else []
        leaf, counts = apps.select(rows, search, self._versions.known)
        values = {
            "search": search,
            "leaf": leaf,
            "counts": counts,
            "namespaces": sorted({row.namespace for row in rows} | {search.namespace} - {""}),
            "is_empty": not rows,
            "forbidden": sorted(mirror.configs.forbidden),
            "no_revisions": sorted(mirror.revisions.forbidden - mirror.configs.forbidden),
        }
        return Content("apps.html", values)

    async def app(self, query: Mapping[str, str], namespace: str, name: str) -> Content:
        seen, is_fresh = await self._observe(namespace, name)
        now, meta = time.time(), seen.stored.metadata
        row, facts = apps.row(seen), report.of(seen, now)
        is_ruled = find_condition(seen.stored.status.conditions, RELEASABLE) is not None
        rules = await self._reads.rules(namespace) if is_ruled else []
        values = {
            "row": row,
            "facts": facts,
            "strategy": "" if seen.problem else seen.config.spec.strategy.type,
            "is_fresh": is_fresh,
            "is_unseen": seen.stored.status.observed_generation < meta.generation,
            "serving": serving.version if (serving := apps.serving_of(seen)) else 0,
            "lanes": detail.lanes(seen, facts, in_trouble=row.attention is Attention.TROUBLE),
            "steps": detail.steps(seen.latest),
            "hooks": await self._hooks(seen.latest, is_fresh),
            "journal": Progress.of(seen.latest).journal if seen.latest else (),
            "supplies": detail.supplies(seen, facts),
            "timeline": detail.timeline(seen.revisions, now),
            "is_ruled": is_ruled,
            "next_closure": detail.next_closure(rules, meta.labels, now),
            **await self._permissions(seen, is_fresh),
        }
        return Content("app.html", values)

    async def revision(self, query: Mapping[str, str], namespace: str, name: str) -> Content:
        """`to` is the revision, and `from` the one that it is compared with."""
        seen, is_fresh = await self._observe(namespace, name)
        version = listing.number(query.get("to", "")) or (seen.revisions[-1].version if seen.revisions else 0)
        try:
            told = history.detail(seen, version, listing.number(query.get("from", "")))
        except UserError as error:
            raise NoPage(404, "No such revision", str(error)) from None
        revision = seen.revision(version)
        assert revision
        values = {
            "row": apps.row(seen),
            "told": told,
            "images": shown.of_revision(revision),
            "others": [report.of_revision(each) for each in reversed(seen.revisions)],
            "hooks": await self._hooks(revision, is_fresh),
            "journal": Progress.of(revision).journal,
        }
        return Content("revision.html", values)

    async def streams(self, query: Mapping[str, str]) -> Content:
        mirror, search = self._mirror, Search.of(query)
        leaf, found, failing = streams.select(mirror.streams, search)
        rows = []
        for stream in leaf.items:
            key = stream.metadata.namespace, stream.metadata.name
            followers = streams.followers(stream, mirror.followers_by_stream.get(key))
            rows.append((stream, streams.errors(stream), len({(f.namespace, f.name) for f in followers})))
        values = {
            "search": search,
            "leaf": leaf,
            "rows": rows,
            "counts": {"all": found, "errors": failing},
            "namespaces": sorted({s.metadata.namespace for s in mirror.streams} | {search.namespace} - {""}),
            "is_empty": not mirror.streams,
            "forbidden": sorted(mirror.streams.forbidden),
        }
        return Content("streams.html", values)

    async def stream(self, query: Mapping[str, str], namespace: str, name: str) -> Content:
        mirror, search = self._mirror, Search.of(query)
        self.require_covered(namespace)
        if mirror.streams.forbidden & {"", namespace}:
            raise _forbidden(f"you may not list ImageStreams in namespace {namespace}")
        if not mirror.loaded:
            return Content("loading.html")
        if not (stream := mirror.streams.get(namespace, name)):
            raise NoPage(404, "No such stream", f"There is no ImageStream {name} in namespace {namespace}.")
        configs = mirror.followers_by_stream.get((namespace, name))
        followers = streams.followers(stream, configs, await self._reads.workloads(namespace))
        values = {
            "meta": stream.metadata,
            "search": search,
            "leaf": streams.tag_rows(stream, followers, search),
            "errors": [message for tag, message in streams.errors(stream) if not tag],
            "repository": stream.status.docker_image_repository,
        }
        return Content("stream.html", values)

    def require_covered(self, namespace: str) -> None:
        if not self._mirror.covers(namespace):
            message = f"This console does not show namespace {namespace}. Start one with `-n {namespace}`."
            raise NoPage(404, "Another namespace", message)

    async def _observe(self, namespace: str, name: str) -> tuple[Observation, bool]:
        """With whether it has just been read. While the cluster is out of reach, it is as last seen."""
        self.require_covered(namespace)
        seen, outage = None, self._mirror.outage
        try:
            seen = None if outage else await self._reads.app(namespace, name)
        except Unavailable as error:
            outage = error.message
        except ApiError as error:
            raise (_forbidden if error.status == 403 else _unreadable)(error.message) from None
        except msgspec.DecodeError as error:
            raise _unreadable(f"dc/{name} cannot be read: {error}") from None
        except UserError:
            message = f"There is no DeploymentConfig {name} in namespace {namespace}."
            raise NoPage(404, "No such app", message) from None
        if not (seen := seen or self._reads.app_as_last_seen(namespace, name)):
            raise NoPage(503, "The cluster is out of reach", outage)
        return replace(seen, routes=self._board.routes_to(seen)), not outage

    async def _hooks(self, revision: Revision | None, is_fresh: bool) -> list[tuple[HookRun, HookOutput]]:
        async def with_output(hook: HookRun) -> tuple[HookRun, HookOutput]:
            if not (revision and is_fresh and hook.pod):
                return hook, HookOutput()
            return hook, await self._reads.output(revision, hook.pod, running=hook.state == "Running")

        return await asyncio.gather(*map(with_output, detail.hooks(revision)))

    async def _permissions(self, seen: Observation, is_fresh: bool) -> dict[str, Any]:
        namespace, may = seen.stored.metadata.namespace, set()
        if is_fresh and not self._read_only:
            targets = {CONFIGS: seen.name, REVISIONS: seen.latest.name if seen.latest else ""}
            try:
                may = {
                    kind
                    for kind, name in targets.items()
                    if await self._reads.may_patch(kind, namespace, name)
                }
            except ApiError:
                is_fresh = False
        return {
            "offers": [wish for wish in actions.offers(seen) if wish.verb.patches in may] if may else [],
            "may_roll_back": CONFIGS in may,
            "is_viewer": is_fresh and not may and not self._read_only,
        }


def _forbidden(why: str) -> NoPage:
    return NoPage(403, "You may not see this", f"{why}. Ask the cluster's administrator for that right.")


def _unreadable(why: str) -> NoPage:
    return NoPage(502, "This cannot be read", why)
