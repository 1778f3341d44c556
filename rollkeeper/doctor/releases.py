"""Judges ReleaseRules, what they hold, and config tracking. Pure."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from apis import snapshot
from apis.deploymentconfig import StoredConfig
from apis.loose import mapping
from apis.meta import find_condition, parse_time
from apis.policy import StoredPolicy
from apis.releaseholds import HoldReason, ReleaseHold
from apis.releaserule import StoredRule
from controller.summary import holds
from rollkeeper.doctor.findings import Finding, error, ok, some, warning
from rollkeeper.doctor.installation import SERVE, Controller

UNREAD_SECONDS = 60
_TRACK = "set the chart's trackConfig.enabled, or apply deploy/platform/track-config.yaml"


def rule(stored: StoredRule, now: float) -> Finding | None:
    """By its status, since only the controller knows whether the rule may reach other namespaces."""
    meta, status = stored.metadata, stored.status
    subject = f"ReleaseRule {meta.namespace}/{meta.name}"
    if not status.observed_generation and now > parse_time(meta.creation_timestamp) + UNREAD_SECONDS:
        return warning(f"no controller has read {subject}, so it holds nothing", SERVE)
    valid = find_condition(status.conditions, "Valid")
    if valid and valid.status == "False":
        return warning(
            f"{subject} is invalid, and holds all that it selects: {valid.message}",
            f"correct it with `kubectl edit releaserule {meta.name} -n {meta.namespace}`",
        )
    return None


def held(configs: Iterable[StoredConfig]) -> Iterator[Finding]:
    """One finding for each hold, however many DCs it has. A rule that does its job is no fault."""
    groups: dict[tuple[HoldReason, str], list[str]] = {}
    for config in configs:
        for hold in _waiting(config)[:1]:
            name = f"{config.metadata.namespace}/{config.metadata.name}"
            groups.setdefault((hold.reason, hold.message), []).append(name)
    for (reason, message), names in groups.items():
        text = f"{some(names)} {'are' if names[1:] else 'is'} held: {message}"
        fix = "have the rule's owner correct it; until then only rollbacks start"
        yield warning(text, fix) if reason is HoldReason.INVALID else ok(text)


def _waiting(config: StoredConfig) -> list[ReleaseHold]:
    """An invalid rule counts even before anything is due: a tenant may be unable to read it."""
    invalid = [hold for hold in config.status.release_holds if hold.reason is HoldReason.INVALID]
    found = invalid[-1:] or holds.waiting(config.status)
    # The controller leaves the holds of an invalid DC as they were.
    return [] if found and isinstance(snapshot.read_config(config), snapshot.Invalid) else found


def tracking_policy(stored: StoredPolicy, controllers: Sequence[Controller]) -> Finding | None:
    meta = stored.metadata
    unable = [c.lease for c in controllers if c.serves(meta.namespace) and not c.scope.track_config]
    if not (unable and mapping(msgspec.json.decode(stored.spec)).get("trackConfig") is True):
        return None
    return warning(
        f"RolloutPolicy {meta.namespace}/{meta.name} has trackConfig, but the controller of {unable[0]} "
        "runs without --track-config, so only rollbacks start",
        f"{_TRACK} and add that flag; or remove the field",
    )


def tracking_rights(controller: Controller, denied: Sequence[str]) -> Finding | None:
    subject = f"the controller of {controller.lease}"
    if denied:
        return error(f"{subject} has --track-config, but may not {some(denied)}", _TRACK)
    return ok(f"{subject} may track ConfigMaps and Secrets") if controller.scope.track_config else None
