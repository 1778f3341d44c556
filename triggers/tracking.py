"""Which copy of each ConfigMap and Secret a DC's next revision gets, and whether an edit makes one due.

No hash of content is kept anywhere. A copy's name comes from the version of its original, and where the
names differ the two are read and compared.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from apis import configsources, snapshot
from apis.configsources import ConfigSource, SourceRef
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, TrackedConfig
from apis.meta import ObjectMeta
from triggers import gathering, requests, shortnames

MAX_KEYS = 20
"""That a revision names for one object."""
_MAX_STEM_CHARS = 200


class Pair(NamedTuple):
    """Two objects of one kind. The answer holds for as long as the first has that `version`."""

    kind: str
    name: str
    version: str
    other: str
    other_uid: str


Differences = Mapping[Pair, tuple[str, ...] | None]
"""The keys in which each pair differs, or None if one of the two is missing."""


@dataclass(frozen=True)
class Binding:
    entries: tuple[TrackedConfig, ...] = ()
    edited: tuple[SourceRef, ...] = ()
    """Those for which the newest revision has other content, or none of its own."""
    rejected: tuple[SourceRef, ...] = ()
    """Those whose present content a rollback turned down."""
    missing: tuple[SourceRef, ...] = ()
    """Those that pods need, and that do not exist. They stay live."""
    unknown: tuple[Pair, ...] = ()
    """Until these have been compared, the rest is only a guess."""


def version_of(source: ConfigSource) -> str:
    return f"{source.metadata.uid} {source.metadata.resource_version}"


def copy_name(config: ObjectMeta, name: str, source: ConfigSource | None) -> str:
    mark = hashlib.sha256(f"{config.uid} {name} {version_of(source) if source else ''}".encode())
    return f"{name[:_MAX_STEM_CHARS].rstrip('.-')}-{mark.hexdigest()[:10]}"


def entries_of(revision: Revision | None) -> dict[SourceRef, TrackedConfig]:
    past = snapshot.of(revision) if revision else None
    return {SourceRef(entry.kind, entry.name): entry for entry in past.tracked_config} if past else {}


def bind(
    config: DeploymentConfig,
    revisions: Sequence[Revision],
    sources: Mapping[SourceRef, ConfigSource],
    differences: Differences,
    *,
    tracks: bool | None,
    active: Revision | None = None,
    rollback: Revision | None = None,
    forced: bool = False,
) -> Binding:
    """`tracks` is None while the policy is unusable: the copies then stay as they are.

    `rollback` is the revision whose content is wanted again. `forced` takes even rejected content.
    """
    newest = revisions[-1] if revisions else None
    before = entries_of(newest)
    if not (tracks or before or rollback):
        return Binding()
    chooser = _Chooser(config, revisions, sources, differences, forced=forced)
    named, good = configsources.named_by(config.spec.template), entries_of(active)
    # A revision from before tracking ran, in the end, on the content that the first copy has.
    since = (
        revision for revision in reversed(revisions) if rollback and revision.version >= rollback.version
    )
    restored = {ref: entry for revision in since for ref, entry in entries_of(revision).items()}
    entries, missing = {}, []
    for ref, optional in named.items() if tracks is not False else ():
        live, last = sources.get(ref), before.get(ref)
        if live and live.stays_live:
            continue
        if rollback and ref in restored:
            entries[ref] = chooser.restore(ref, restored[ref], last, rollback)
        elif live and tracks:
            entries[ref] = chooser.follow(ref, live, last, good.get(ref))
        elif last:
            # Deleting an object changes nothing, and is often half of replacing it.
            entries[ref] = replace(last, changed=())
        elif tracks and optional:
            # No copy has this name, so these pods go without for good.
            entries[ref] = TrackedConfig(*ref, copy_name(config.metadata, ref.name, None))
        elif tracks:
            missing.append(ref)
    past = snapshot.of(newest) if newest else None
    ran = configsources.named_by(shortnames.as_written(past)) if past else {}
    then, now = (configsources.to_copies(found.values()) for found in (before, entries))
    edited = (r for r in named if r in ran and then.get(r) != now.get(r) and (r in sources or r in before))
    return Binding(
        tuple(entries.values()),
        tuple(edited),
        tuple(chooser.rejected),
        tuple(missing),
        tuple(chooser.unknown),
    )


def delay(config: DeploymentConfig, binding: Binding, since: float, now: float) -> gathering.Delay | None:
    """For a rollout that has been due `since` then. A tool writes a release's objects in any order."""
    if not (binding.entries or binding.edited or binding.missing) or requests.pending(config):
        return None
    until = since + gathering.SECOND_WRITE_SECONDS
    tracked = configsources.to_copies(binding.entries) if config.status.latest_version else ()
    if now < until and (ref := next(iter((*binding.missing, *binding.edited, *tracked)), None)):
        return gathering.Delay(until, f"a change of {ref} may be only part of a release")
    return None


class _Chooser:
    def __init__(
        self,
        config: DeploymentConfig,
        revisions: Sequence[Revision],
        sources: Mapping[SourceRef, ConfigSource],
        differences: Differences,
        *,
        forced: bool,
    ) -> None:
        self._config = config
        self._revisions = revisions
        self._sources = sources
        self._differences = differences
        self._forced = forced
        self.rejected: list[SourceRef] = []
        self.unknown: dict[Pair, None] = {}

    def restore(
        self, ref: SourceRef, past: TrackedConfig, last: TrackedConfig | None, target: Revision
    ) -> TrackedConfig:
        since = (entries_of(r).get(ref) for r in reversed(self._revisions) if r.version > target.version)
        left = dict.fromkeys([*(entry.copy for entry in since if entry), *self._standing(last)])
        rejected = tuple(copy for copy in left if copy != past.copy)[: requests.MAX_HOLDS]
        changed = (
            self._changed(SourceRef(ref.kind, past.copy), last) if last and last.copy != past.copy else ()
        )
        return TrackedConfig(*ref, past.copy, changed, rejected, past.copy if rejected else "")

    def follow(
        self, ref: SourceRef, live: ConfigSource, last: TrackedConfig | None, good: TrackedConfig | None
    ) -> TrackedConfig:
        own, rejected = copy_name(self._config.metadata, ref.name, live), self._standing(last)
        known = [*([last.copy] if last else ()), *rejected, *([good.copy] if good else ())]
        same = [own] if own in known else [copy for copy in known if self._differ(ref, copy) == ()]
        copy = same[0] if same else own
        is_held = copy in rejected and not self._forced
        if last and is_held:
            self.rejected.append(ref)
            copy = last.restored or last.copy
        changed = self._changed(ref, last) if last and last.copy != copy else ()
        if self._forced or not (last and rejected):
            return TrackedConfig(*ref, copy, changed)
        return TrackedConfig(*ref, copy, changed, rejected, last.restored, replaces=not is_held)

    def _standing(self, last: TrackedConfig | None) -> tuple[str, ...]:
        return () if last is None or (last.replaces and self._revisions[-1].good) else last.rejected

    def _changed(self, ref: SourceRef, last: TrackedConfig) -> tuple[str, ...]:
        if (keys := self._differ(ref, last.copy)) is None:
            return ("every key",)
        return keys if len(keys) <= MAX_KEYS else (*keys[:MAX_KEYS], f"and {len(keys) - MAX_KEYS} more")

    def _differ(self, ref: SourceRef, copy: str) -> tuple[str, ...] | None:
        one, other = self._sources.get(ref), self._sources.get(SourceRef(ref.kind, copy))
        pair = Pair(*ref, version_of(one) if one else "", copy, other.metadata.uid if other else "")
        if pair not in self._differences:
            self.unknown[pair] = None
        return self._differences.get(pair)
