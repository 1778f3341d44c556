"""ReleaseRules for an annotated workload. It has no status of ours, so an annotation keeps the record."""

from collections.abc import Iterator, Mapping

import msgspec

from apis import imageref, records
from apis.deploymentconfig import images
from apis.meta import Json, View
from apis.releaseholds import ReleaseHold
from triggers import eligibility
from triggers.annotation import Triggers
from triggers.eligibility import Clearance, Offer
from triggers.hosts import Hosts
from triggers.injection import ImageEdit
from triggers.tags import Head, TagRef


class WorkloadRecord(View, frozen=True):
    images: dict[str, str] = {}
    """By container, the last one that it was given. It is put back if a manifest replaces it."""
    holds: tuple[ReleaseHold, ...] = ()
    previous: dict[str, str] = {}
    """By container, the one before that. Pointing the tag back at it is this workload's rollback."""

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


def read(text: str) -> WorkloadRecord:
    return records.read(text or "{}", WorkloadRecord)


def offers(
    triggers: Triggers, template: Json, heads: Mapping[TagRef, Head], record: WorkloadRecord, hosts: Hosts
) -> Iterator[Offer]:
    kept = _kept(triggers, template, record)
    for tag, head in heads.items():
        containers = [name for name, followed in triggers.tags.items() if followed == tag]
        rejected = tuple(image for name in containers for image in triggers.paused_for.get(name, ()))
        own = next((kept[name] for name in containers if name in kept), "")
        own = own or eligibility.had(tag, head, record.images.values(), hosts)
        good = tuple(record.previous.get(name, "") for name in containers)
        # Without an image from us, its pods would run whatever the manifest names, perhaps the held one.
        yield Offer(tag, head, own, rejected, good=good, tried=good, settles_for_earlier=True)


def updated(
    triggers: Triggers,
    template: Json,
    edits: tuple[ImageEdit, ...],
    record: WorkloadRecord,
    cleared: Clearance,
) -> WorkloadRecord:
    kept = _kept(triggers, template, record)
    given = kept | {edit.container: edit.new for edit in edits}
    for name, image in images(template).items():
        # Someone was quicker than we were.
        if name in triggers.tags and image == cleared.heads[triggers.tags[name]].image != "":
            given[name] = image
    previous = record.previous | {name: image for name, image in kept.items() if image != given[name]}
    return WorkloadRecord(
        given, cleared.waiting, {name: previous[name] for name in given if name in previous}
    )


def unguarded(triggers: Triggers, record: WorkloadRecord) -> list[str]:
    """The containers that run their manifest's image, because the rules leave none to put there."""
    held = {hold.tag for hold in record.holds}
    return [name for name, tag in triggers.tags.items() if str(tag) in held and name not in record.images]


def _kept(triggers: Triggers, template: Json, record: WorkloadRecord) -> dict[str, str]:
    """With no record, the workload is new to the rules, and an image with a digest is taken to be ours."""
    present = {name: image for name, image in images(template).items() if imageref.digest_of(image)}
    return {name: image for name, image in (present | record.images).items() if name in triggers.tags}
