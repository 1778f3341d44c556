"""Which images a DC's short names stand for in its next revision.

A lookup is no trigger. It is made once for a revision that is due anyway, and a tag that moves starts none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from apis import snapshot
from apis.causes import Cause
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig
from apis.imagestream import ImageStream
from apis.loose import Json, mapping, text
from apis.snapshot import ResolvedName
from triggers import gathering, requests, shortnames, tags
from triggers.gathering import Delay
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef

Streams = Mapping[str, ImageStream]
"""Those of one namespace, by name."""

# Helm and `oc apply` may write a DC before its stream. With the annotation, a stream is all but certain.
REQUESTED_STREAM_SECONDS = 10


@dataclass(frozen=True)
class Resolution:
    resolved: Mapping[str, ResolvedName] = field(default_factory=dict)
    """Keyed like `shortnames.all_images`. Any other name runs as it is written."""
    waiting: str = ""
    """Why the revision cannot be made yet."""
    cause: Cause = Cause.OTHER
    warnings: tuple[str, ...] = ()
    heads: Mapping[TagRef, Head] = field(default_factory=dict)
    """The tags that were looked at."""
    strangers: tuple[TagRef, ...] = ()
    """Names that are new to this DC and would go to a public registry."""


def head_of(tag: TagRef, stream: ImageStream | None, *, requested: bool) -> Head | None:
    """None if the name does not mean that stream's tag. `requested` is the workload's annotation."""
    if stream is None or not (requested or stream.spec.lookup_policy.local):
        return None
    return tags.resolve(tag, stream, tag.namespace)


def without_stream(tag: TagRef) -> str:
    return (
        f"{tag.name} is pulled from a public registry, since there is no ImageStream {tag.stream} for "
        f"{shortnames.ANNOTATION} to find; create that stream, or name the image with its registry"
    )


def is_local(stream: Json) -> bool:
    return mapping(mapping(stream.get("spec")).get("lookupPolicy")).get("local") is True


def stream_warning(stream: Json, stored: Json | None) -> str:
    """For a write that turns `lookupPolicy.local` on, which does less here than on OpenShift; else ""."""
    if is_local(stored or {}) or not is_local(stream):
        return ""
    name = text(mapping(stream.get("metadata")).get("name"))
    return (
        f"lookupPolicy.local resolves the image name {name} only in DeploymentConfigs and in what "
        "`rollkeeper apply` writes; give any other workload a trigger (`oc set triggers --from-image`) "
        "or the image's full name"
    )


def resolve(
    config: DeploymentConfig,
    streams: Streams,
    revisions: Sequence[Revision],
    hosts: Hosts,
    *,
    repeating: Revision | None = None,
    forced: bool = False,
    eligible: Mapping[TagRef, Head] | None = None,
) -> Resolution:
    """`repeating` is a revision whose images are wanted again. `forced` takes even a rolled-back image.

    `eligible` has what ReleaseRules leave of the tags.
    """
    choice = _Choice(config, revisions, hosts, forced=forced)
    model = snapshot.of(repeating) if repeating else None
    written, short = shortnames.all_images(config.spec), shortnames.of_config(config)
    for key, tag in short.items():
        if not (model and choice.repeat(model, key, written[key])):
            choice.look_up(key, written[key], tag, streams.get(tag.stream), (eligible or {}).get(tag))
    if model:
        # `oc rollout undo` writes the image itself. With the name on record, the manifest is no change.
        ran = shortnames.all_images(model.spec)
        for key, name in model.resolved_names.items():
            if key in ran and written.get(key) == ran[key]:
                choice.resolved[key] = ResolvedName(name, ran[key])
    return choice.result()


def delay(config: DeploymentConfig, found: Resolution, since: float, now: float) -> Delay | None:
    """For a rollout that has been due `since` then: its release may yet bring a stream, or move a tag."""
    if requests.pending(config):
        return None
    requested = shortnames.is_requested(config.metadata.annotations, config.spec.template)
    until = since + (REQUESTED_STREAM_SECONDS if requested else gathering.SECOND_WRITE_SECONDS)
    if found.strangers and now < until:
        return Delay(until, f"an ImageStream for {found.strangers[0].name} may belong to the same release")
    declared = {tag: head for tag, head in found.heads.items() if head.declared}
    return gathering.delay_for(declared, since, now, first=not config.status.latest_version)


def bypassed(config: DeploymentConfig, streams: Streams, running: DeploymentConfig) -> list[TagRef]:
    """The names that mean a stream's tag by now, but that the snapshot `running` has as they are written."""
    requested = shortnames.is_requested(config.metadata.annotations, config.spec.template)
    ran = shortnames.all_images(running.spec)
    found = (
        tag
        for key, tag in shortnames.of_config(config).items()
        if key not in running.resolved_names
        and shortnames.tag_of(ran.get(key, ""), tag.namespace) == tag
        and head_of(tag, streams.get(tag.stream), requested=requested)
    )
    return list(dict.fromkeys(found))


class _Choice:
    def __init__(
        self, config: DeploymentConfig, revisions: Sequence[Revision], hosts: Hosts, *, forced: bool
    ) -> None:
        self._requested = shortnames.is_requested(config.metadata.annotations, config.spec.template)
        self._name = config.metadata.name
        self._revisions = () if forced else revisions
        self._newest = snapshot.of(revisions[-1]) if revisions else None
        self._hosts = hosts
        self._blockers: list[tuple[str, Cause]] = []
        self._warnings: list[str] = []
        self._heads: dict[TagRef, Head] = {}
        self._strangers: list[TagRef] = []
        self.resolved: dict[str, ResolvedName] = {}

    def repeat(self, past: DeploymentConfig, key: str, name: str) -> bool:
        if not shortnames.is_written(past, key, name):
            return False
        if key in past.resolved_names:
            self.resolved[key] = ResolvedName(name, shortnames.all_images(past.spec).get(key, name))
        return True

    def look_up(
        self, key: str, name: str, tag: TagRef, stream: ImageStream | None, eligible: Head | None = None
    ) -> None:
        head = head_of(tag, stream, requested=self._requested)
        head = head and (eligible or head)
        if head is None and (stream or not self._has_resolved(tag)):
            self._as_written(tag)
            return
        # A deleted stream must not turn its name into a stranger's image.
        head = self._heads[tag] = head or tags.resolve(tag, None, tag.namespace)
        if not head.image:
            if self._keep(key, name):
                self._warnings.append(f"{tag.name} keeps its last image: {head.why_not}")
            else:
                self._blockers.append((f"waiting for an image at {tag}: {head.why_not}", head.cause))
        elif self._was_rolled_back(head.image) and self._keep(key, name):
            self._warnings.append(
                f"{tag.name} keeps its last image, since the tag's own was rolled back; "
                f"push another, or run `rollkeeper rollout {self._name}`"
            )
        else:
            self.resolved[key] = ResolvedName(name, head.image)
            if head.cause is Cause.HELD:
                self._warnings.append(f"{tag.name} keeps its last image: {head.why_not}")
            if head.import_failure:
                self._warnings.append(f"{tag.name} still has its earlier image, as {head.import_failure}")

    def result(self) -> Resolution:
        return Resolution(
            self.resolved,
            "; ".join(dict.fromkeys(why for why, _ in self._blockers)),
            self._blockers[0][1] if self._blockers else Cause.OTHER,
            tuple(dict.fromkeys(self._warnings)),
            self._heads,
            tuple(self._strangers),
        )

    def _as_written(self, tag: TagRef) -> None:
        if self._requested:
            self._warnings.append(without_stream(tag))
        ran = shortnames.all_images(self._newest.spec).values() if self._newest else ()
        if not any(_stream_of(image) == tag.stream for image in ran):
            self._strangers.append(tag)

    def _keep(self, key: str, name: str) -> bool:
        newest = self._newest
        return bool(newest and key in newest.resolved_names and self.repeat(newest, key, name))

    def _has_resolved(self, tag: TagRef) -> bool:
        names = self._newest.resolved_names.values() if self._newest else ()
        return tag.stream in map(_stream_of, names)

    def _was_rolled_back(self, image: str) -> bool:
        """Whether the last revision to complete with it has been rejected."""
        for revision in reversed(self._revisions):
            past = snapshot.of(revision) if revision.rejected or revision.good else None
            ran = shortnames.all_images(past.spec).values() if past else ()
            if any(self._hosts.same_image(image, other) for other in ran):
                return revision.rejected
        return False


def _stream_of(image: str) -> str:
    return tag.stream if (tag := shortnames.tag_of(image, "")) else ""
