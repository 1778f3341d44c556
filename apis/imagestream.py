"""Typed views of an ImageStream."""

import msgspec

from apis.loose import Json, mapping
from apis.meta import Object, ObjectReference, View

API_VERSION = "image.openshift.io/v1"
KIND = "ImageStream"
IMPORT_SUCCESS = "ImportSuccess"
# Its reasons for a whole stream that is past a limit.
TOO_MANY_TAGS = "TooManyTags"
TOO_LARGE = "TooLarge"

# Annotations on streams.
INSECURE_REPOSITORY = "openshift.io/image.insecureRepository"
IMPORT_INTERVAL = "rollkeeper.io/import-interval-seconds"
HINT_PREFIX = "push.rollkeeper.io/"
# Annotations on spec tags, which together are a tag rule.
SEMVER = "rollkeeper.io/semver"
TAG_PATTERN = "rollkeeper.io/tag-pattern"
TAG_ORDER = "rollkeeper.io/tag-order"
RULE_ANNOTATIONS = (SEMVER, TAG_PATTERN, TAG_ORDER)


def has_rule(spec_tag: Json) -> bool:
    """Whether a spec tag has a rule, valid or not. If so, its `from.name` does not mean `:latest`."""
    annotations = mapping(spec_tag.get("annotations"))
    return bool(annotations) and any(annotations.get(name) is not None for name in RULE_ANNOTATIONS)


def is_bare(image: str) -> bool:
    """Whether an image's name has neither a tag nor a digest."""
    return ":" not in image.rpartition("/")[2]


class ImportPolicy(View, frozen=True):
    insecure: bool = False
    scheduled: bool = False
    import_mode: str = ""


class TagRule(View, frozen=True):
    """The annotations of a spec tag that we read, as written. An empty one is not an absent one."""

    semver: str | None = msgspec.field(name=SEMVER, default=None)
    pattern: str | None = msgspec.field(name=TAG_PATTERN, default=None)
    order: str | None = msgspec.field(name=TAG_ORDER, default=None)


_NO_RULE = TagRule()


class SpecTag(View, frozen=True):
    name: str = ""
    source: ObjectReference | None = msgspec.field(name="from", default=None)
    reference: bool = False
    generation: int | None = None
    import_policy: ImportPolicy = ImportPolicy()
    annotations: TagRule | None = None

    @property
    def rule(self) -> TagRule | None:
        return None if self.annotations == _NO_RULE else self.annotations


class LookupPolicy(View, frozen=True):
    local: bool = False


class StreamSpec(View, frozen=True):
    docker_image_repository: str = ""
    tags: tuple[SpecTag, ...] = ()
    lookup_policy: LookupPolicy = LookupPolicy()


class TagItem(View, frozen=True):
    created: str | None = None
    docker_image_reference: str = ""
    image: str = ""
    generation: int = 0
    chosen_tag: str = ""
    """The registry's tag that a tag rule picked, such as `1.4.2`."""


class TagCondition(View, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    generation: int = 0
    last_transition_time: str | None = None


class StatusTag(View, frozen=True):
    tag: str = ""
    items: tuple[TagItem, ...] = ()
    conditions: tuple[TagCondition, ...] = ()


class ObservedTag(View, frozen=True):
    """What the importer last saw for a tag. It outlives the tag's history, so a deleted tag stays deleted."""

    tag: str = ""
    source: str = ""
    """The spec tag's source when it was last acted on."""
    generation: int = 0
    imported: str = ""
    """The reference last taken from that source; empty until an import succeeds."""
    pushed: str = ""
    """The digest last seen in the cluster registry."""
    baseline: str = ""
    """Which writing of the spec tag `pushed` has been brought up to date for."""
    chosen_tag: str = ""
    """The registry's tag that the rule in `source` chose last, and below which it does not go."""


class ObservedRepository(View, frozen=True):
    name: str = ""
    tags: tuple[str, ...] = ()


class StreamStatus(View, frozen=True):
    docker_image_repository: str = ""
    tags: tuple[StatusTag, ...] = ()
    conditions: tuple[TagCondition, ...] = ()
    tag_names: str = ""
    updated: str | None = None
    observed_generation: int = 0
    observed_tags: tuple[ObservedTag, ...] = ()
    observed_repository: ObservedRepository | None = None


class ImageStream(Object, frozen=True):
    spec: StreamSpec = StreamSpec()
    status: StreamStatus = StreamStatus()

    @property
    def past_limit(self) -> TagCondition | None:
        return next((c for c in self.status.conditions if c.reason in (TOO_MANY_TAGS, TOO_LARGE)), None)

    def status_tag(self, tag: str) -> StatusTag | None:
        return next((entry for entry in self.status.tags if entry.tag == tag), None)

    def head(self, tag: str) -> TagItem | None:
        """The newest history item: the only thing that a trigger looks at."""
        entry = self.status_tag(tag)
        return entry.items[0] if entry and entry.items else None
