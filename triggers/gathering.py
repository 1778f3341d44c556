"""Lets one release be one rollout, when it both edits a DC and moves a spec tag that the DC follows.

A tool writes the two objects one after the other, in either order, and the import takes a moment more.
"""

from collections.abc import Mapping
from typing import NamedTuple

from apis.deploymentconfig import DeploymentConfig
from triggers import requests
from triggers.tags import Head, TagRef

SECOND_WRITE_SECONDS = 2
IMPORT_SECONDS = 30


class Delay(NamedTuple):
    until: float
    why: str


def declared_tags(config: DeploymentConfig, heads: Mapping[TagRef, Head]) -> list[TagRef]:
    """The spec tags of its automatic triggers. A rollout that was asked for waits for none."""
    if requests.pending(config):
        return []
    namespace = config.metadata.namespace
    tags = (
        TagRef.of(trigger.source, namespace) for trigger in config.spec.image_triggers if trigger.automatic
    )
    return [tag for tag in tags if tag in heads and heads[tag].declared]


def importing(config: DeploymentConfig, heads: Mapping[TagRef, Head]) -> str:
    """Names a tag whose new image is on its way, or is ""."""
    return _importing({tag: heads[tag] for tag in declared_tags(config, heads)})


def _importing(declared: Mapping[TagRef, Head]) -> str:
    return next((f"{tag.name} is being imported" for tag, head in declared.items() if head.importing), "")


def not_imported(config: DeploymentConfig, heads: Mapping[TagRef, Head], *, lasting: bool = False) -> str:
    """Names a tag whose new image is not coming, or is "". `lasting` leaves out a fault that may pass."""
    for tag in declared_tags(config, heads):
        if (head := heads[tag]).import_failure and not (lasting and head.may_pass):
            has = "still has its earlier image" if head.image else "has no image"
            return f"{tag.name} {has}, as {head.import_failure}"
    return ""


def delay(config: DeploymentConfig, heads: Mapping[TagRef, Head], since: float, now: float) -> Delay | None:
    """For a rollout that has been due `since` then."""
    declared = {tag: heads[tag] for tag in declared_tags(config, heads)}
    return delay_for(declared, since, now, first=not config.status.latest_version)


def delay_for(declared: Mapping[TagRef, Head], since: float, now: float, *, first: bool) -> Delay | None:
    """The same for any spec tags. A `first` rollout has no earlier image to be mistaken for the new one."""
    tags = list(declared)
    if now < since + IMPORT_SECONDS and (why := _importing(declared)):
        return Delay(since + IMPORT_SECONDS, why)
    if tags and not first and now < since + SECOND_WRITE_SECONDS:
        return Delay(
            since + SECOND_WRITE_SECONDS, f"a change of {tags[0].name} may belong to the same release"
        )
    return None
