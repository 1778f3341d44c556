"""RolloutPolicy: canary steps, metric checks and Service cut-over for the DC of the same name."""

import math
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from apis import configsources, names, records, strict
from apis.core import Revision
from apis.deploymentconfig import ConfigSpec
from apis.meta import Condition, Object, View, raw_spec
from apis.snapshot import Invalid
from apis.strict import Int32, Strict

API_VERSION = "rollkeeper.io/v1"
KIND = "RolloutPolicy"
MAX_ITEMS = 20
MAX_QUERY_CHARS = 4000
MAX_TRACKED = 50


class CanaryStep(Strict, frozen=True):
    percent: int
    hold_seconds: Int32 = 0
    approval: bool = False


class Check(Strict, frozen=True):
    name: str
    query: str
    max: float | None = None
    min: float | None = None
    interval_seconds: Int32 = 30
    failure_limit: int = 0
    """How many failures are tolerated."""


class Cutover(Strict, frozen=True):
    services: tuple[str, ...]
    preview_services: tuple[str, ...] = ()
    approval: bool = False
    keep_old_seconds: Int32 = 30


class Policy(Strict, frozen=True):
    steps: tuple[CanaryStep, ...] = ()
    checks: tuple[Check, ...] = ()
    fail_fast: bool = False
    cutover: Cutover | None = None
    probation_seconds: Int32 | None = None
    """None leaves this, and `rehearse`, to the controller's flag."""
    rehearse: bool | None = None
    track_config: bool = False

    @property
    def services(self) -> tuple[str, ...]:
        return self.cutover.services + self.cutover.preview_services if self.cutover else ()

    def without_gates(self) -> "Policy":
        """For a first rollout or a rollback, which nothing should delay."""
        cutover = msgspec.structs.replace(self.cutover, approval=False) if self.cutover else None
        return msgspec.structs.replace(self, steps=(), checks=(), cutover=cutover)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


class PolicyStatus(View, frozen=True):
    observed_generation: int = 0
    conditions: tuple[Condition, ...] = ()
    pinned_services: tuple[str, ...] = ()
    """Recorded before a Service is first pinned, so that it is unpinned whatever goes missing."""


class StoredPolicy(Object, frozen=True):
    spec: msgspec.Raw = msgspec.Raw(b"{}")
    status: PolicyStatus = PolicyStatus()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "spec", raw_spec(self.spec))


def read(stored: StoredPolicy) -> Policy | Invalid:
    return _read(bytes(stored.spec))


def of(revision: Revision) -> Policy | Invalid:
    """The policy that was fixed for this RC's rollout. An RC with none gets an empty one.

    It was valid when it was stored, so an unknown key there is a later release's, and no typing error.
    """
    return _read_fixed(revision.metadata.annotations.get(names.POLICY, "{}"))


@lru_cache(256)
def _read_fixed(text: str) -> Policy | Invalid:
    return _read(records.without_unknown_keys(text, Policy))


@lru_cache(256)
def _read(spec: bytes) -> Policy | Invalid:
    policy = strict.decode(spec, Policy, KIND)
    return policy if isinstance(policy, Invalid) else next(map(Invalid, _errors(policy)), policy)


def _errors(policy: Policy) -> Iterator[str]:
    for field, items in (("steps", policy.steps), ("checks", policy.checks), ("cutover", policy.services)):
        if len(items) > MAX_ITEMS:
            yield f"spec.{field}: has {len(items)} entries; use at most {MAX_ITEMS}"
    if policy.steps and policy.cutover:
        yield "spec.cutover: cannot be combined with spec.steps; keep one of them"
    if policy.checks and not (policy.steps or policy.cutover):
        yield "spec.checks: would never run; add spec.steps or spec.cutover"
    if (policy.probation_seconds or 0) < 0:
        yield f"spec.probationSeconds: is {policy.probation_seconds}; use 0 or more"
    before = 1
    for index, step in enumerate(policy.steps):
        if not before <= step.percent <= 100:
            yield f"spec.steps[{index}].percent: is {step.percent}; use {before} to 100"
        if step.hold_seconds < 0:
            yield f"spec.steps[{index}].holdSeconds: is {step.hold_seconds}; use 0 or more"
        before = step.percent
    for index, check in enumerate(policy.checks):
        taken = [other.name for other in policy.checks[:index]]
        yield from (f"spec.checks[{index}]{error}" for error in _check_errors(check, taken))
    if cutover := policy.cutover:
        if not cutover.services:
            yield "spec.cutover.services: is empty; name the Services to switch"
        if len(set(policy.services)) < len(policy.services):
            yield "spec.cutover: names a Service twice; list each in services or in previewServices, once"
        if cutover.keep_old_seconds < 0:
            yield f"spec.cutover.keepOldSeconds: is {cutover.keep_old_seconds}; use 0 or more"


def _check_errors(check: Check, taken_names: list[str]) -> Iterator[str]:
    if not 0 < len(check.name) <= 63 or check.name in taken_names:
        yield ".name: is empty, repeated or too long; give each check its own name of up to 63 characters"
    if not check.query.strip() or len(check.query) > MAX_QUERY_CHARS:
        yield f".query: is empty or too long; write PromQL of up to {MAX_QUERY_CHARS} characters"
    if check.min is None and check.max is None:
        yield ": has no bound; set max, min or both"
    if (-math.inf if check.min is None else check.min) > (math.inf if check.max is None else check.max):
        yield ".min: is above max, so nothing could pass; lower it"
    if check.interval_seconds < 1:
        yield f".intervalSeconds: is {check.interval_seconds}; use 1 or more"
    if check.failure_limit < 0:
        yield f".failureLimit: is {check.failure_limit}; use 0 or more"


def mismatch(policy: Policy, spec: ConfigSpec, *, has_prometheus: bool, may_track: bool = True) -> str:
    """Why a valid policy cannot be applied to this DC, or ""."""
    field = "spec.steps" if policy.steps else "spec.cutover" if policy.cutover else ""
    strategy = spec.strategy
    if field and (strategy.type != "Rolling" or strategy.custom_params or spec.test):
        return f"{field}: runs two revisions side by side; use Rolling, without customParams or test"
    if policy.checks and not has_prometheus:
        return "spec.checks: there is no Prometheus to ask; start the controller with --prometheus-url"
    if policy.track_config and not may_track:
        return (
            "spec.trackConfig: is off in this cluster; set the chart's trackConfig.enabled, or --track-config"
        )
    if policy.track_config and (count := len(configsources.named_by(spec.template))) > MAX_TRACKED:
        return (
            f"spec.trackConfig: the template names {count} ConfigMaps and Secrets; use at most {MAX_TRACKED}"
        )
    held = sum(step.hold_seconds for step in policy.steps)
    held += policy.cutover.keep_old_seconds if policy.cutover else 0
    if held >= strategy.active_deadline_seconds:
        limit = strategy.active_deadline_seconds
        return f"{field}: holds for {held}s in all; raise the strategy's activeDeadlineSeconds ({limit})"
    return ""
