"""Answers a tag rule: lists its repository, ranks the tags, and pins the best one."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from controller.images import registry
from controller.images.errors import ListingTooLong, RegistryError
from controller.images.lookups import RegistryLookups
from controller.images.sharing import Sharing
from controller.kube.aside import Aside
from triggers.history import Failure, Found
from triggers.imports import ImportQuestion
from triggers.tagrules.rule import InvalidRule, ranking_of

if TYPE_CHECKING:
    from triggers.tagrules.choice import Ranking

TAGS_PER_TURN = 250
"""Another namespace gets the thread after this many, however long the listing is."""
CANDIDATES = 3
"""A listing may still name a tag that was deleted, which must not block the ones below it."""
OVERFLOW_PAUSE_SECONDS = 300
"""Finding out again that a listing is too long takes a hundred requests."""


class RuleLookups:
    def __init__(self, lookups: RegistryLookups) -> None:
        self._lookups = lookups
        self._listings = Sharing()
        self._aside = Aside()

    async def resolve(
        self,
        namespace: str,
        question: ImportQuestion,
        floor: str,
        *,
        since: float,
        urgent: bool = True,
        first: bool = False,
    ) -> Found | Failure:
        """`floor` is the tag that the rule chose last, or "". The rest is as in `RegistryLookups.resolve`."""
        try:
            ranking = await self._ranking(namespace, question)
        except InvalidRule as error:
            return Failure("Invalid", f"spec.tags[{question.tag}]: {error}")
        tags = await self._listing(namespace, question, since, urgent)
        # The floor competes even if it is not listed, since a listing may lag behind the tags.
        best = [floor] if floor else []
        for start in range(0, max(len(tags), 1), TAGS_PER_TURN):
            work = partial(ranking.best, [*best, *tags[start : start + TAGS_PER_TURN]], CANDIDATES)
            best = await self._aside.run(namespace, work, is_large=True)
        if not best:
            return Failure("NotFound", ranking.why_none(question.name))
        for tag in best:
            name = f"{question.name}:{tag}"
            try:
                found = await self._lookups.resolve(
                    namespace, name, insecure=question.insecure, since=since, urgent=urgent, first=first
                )
            except RegistryError as error:
                if error.reason != "NotFound":
                    raise
            else:
                return replace(found, chosen_tag=tag)
            if tag == floor:
                return Failure(
                    "NotFound",
                    f"{name} is gone, and a tag rule does not move down by itself; "
                    "push a higher tag, or edit the rule to take the best that is left",
                )
        return Failure(
            "NotFound", f"{question.name}:{best[0]} is listed but has no image; push it again, or delete it"
        )

    async def awaits(
        self, namespace: str, question: ImportQuestion, pushes: Mapping[str, str], outcome: object
    ) -> bool:
        """Whether the registry has yet to show a reported push that would change this outcome."""
        if isinstance(outcome, Failure) and outcome.reason not in ("NotFound", "InternalError"):
            return False
        found = outcome if isinstance(outcome, Found) else Found("", "")
        work = partial(
            (await self._ranking(namespace, question)).awaits, pushes, found.chosen_tag, found.digest
        )
        return await self._aside.run(namespace, work, is_large=True)

    async def _ranking(self, namespace: str, question: ImportQuestion) -> "Ranking":
        # Even a short listing goes to the thread, because a stream may have thousands of rules.
        assert question.rule
        return await self._aside.run(namespace, partial(ranking_of, question.rule), is_large=True)

    async def _listing(
        self, namespace: str, question: ImportQuestion, since: float, urgent: bool
    ) -> tuple[str, ...]:
        """A namespace's rules share one. Polls share another, since they wait for places of their own."""
        name, insecure = question.name, question.insecure
        start = partial(self._lookups.tags, namespace, name, insecure=insecure, urgent=urgent)
        try:
            return await self._listings.get((namespace, name, insecure, urgent), since, start)
        except ListingTooLong:
            raise RegistryError(
                "TooManyTags",
                f"{name} has more tags than a tag rule can list ({registry.MAX_TAGS:,}, on "
                f"{registry.MAX_PAGES:,} pages); delete old tags, or give releases their own repository",
                retry_at=time.monotonic() + OVERFLOW_PAUSE_SECONDS,
            ) from None
