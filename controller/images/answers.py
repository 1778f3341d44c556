"""Answers one question of a stream, from a registry or from another stream."""

from apis.imagestream import ImageStream
from controller.images.followers import Followers
from controller.images.lookups import ACCOUNT, RegistryLookups, no_access
from controller.images.rules import RuleLookups
from controller.images.sharing import Sharing
from controller.kube.fair import Slots
from controller.kube.store import key_of
from controller.runtime import Runtime
from triggers import history, imports, sources
from triggers.history import Failure, Found
from triggers.imports import ImportQuestion

COPIES = 8


class Answers:
    def __init__(self, runtime: Runtime, lookups: RegistryLookups, followers: Followers) -> None:
        self._runtime = runtime
        self._lookups = lookups
        self._followers = followers
        self._copies = Slots(COPIES)
        self._reads = Sharing()
        self.rules = RuleLookups(lookups)

    async def ask(
        self,
        namespace: str,
        question: ImportQuestion,
        *,
        since: float,
        urgent: bool,
        first: bool = False,
        floor: str = "",
    ) -> Found | Failure | tuple[str, ...]:
        if question.kind == "rule":
            return await self.rules.resolve(
                namespace, question, floor, since=since, urgent=urgent, first=first
            )
        if question.kind == "listing":
            tags = await self._lookups.tags(
                namespace, question.name, insecure=question.insecure, urgent=urgent
            )
            return sources.choose_tags(tags)
        if question.kind == "copy":
            async with self._copies.held_by(namespace, urgent=first):
                return await self._copy(namespace, question, since)
        return await self._lookups.resolve(
            namespace, question.name, insecure=question.insecure, since=since, urgent=urgent, first=first
        )

    async def _copy(self, namespace: str, question: ImportQuestion, since: float) -> Found | Failure:
        runtime = self._runtime
        other, name, part = sources.split_copy(question.name)
        if not await runtime.access.may_read_stream(namespace, ACCOUNT, other, name):
            raise no_access(namespace, other, name)

        async def read() -> history.Finder:
            return history.Finder(
                await runtime.streams.reread(runtime.client, other, name), f"{other}/{name}"
            )

        # A copy is made once, so it must not come from a cache that lags.
        return (await self._reads.get((other, name), since, read)).find(part)

    async def may_take_poll(self, stream: ImageStream, tag: str, outcome: object) -> bool:
        """Whether a poll's answer may be written: a stranger's trigger must not change the stream."""
        namespace, name = key = key_of(stream)
        followers = {(f.namespace, f.account) for f in self._followers.of(key) if f.tag == tag}
        if any(follower[0] == namespace for follower in followers) or not _is_news(stream, tag, outcome):
            return True
        if tag in imports.polled_tags(sources.sources(stream), ()):
            return True
        for follower in followers:
            if await self._runtime.access.may_read_stream(*follower, namespace, name):
                return True
        return False


def _is_news(stream: ImageStream, tag: str, outcome: object) -> bool:
    if isinstance(outcome, Found):
        return not any(e.tag == tag and e.pushed == outcome.digest for e in stream.status.observed_tags)
    return isinstance(outcome, Failure) and outcome.reason != "NotFound"
