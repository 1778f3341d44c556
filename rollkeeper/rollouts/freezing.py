"""Writes or deletes a freeze, and waits until the controller has acted on that."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple, TypeVar

import msgspec

from apis import patches, releaserule, selectors, snapshot
from apis.deploymentconfig import StoredConfig
from apis.meta import Json, find_condition
from apis.releaserule import StoredRule
from controller.kube.client import Client
from controller.kube.converge import converge
from controller.kube.errors import ApiError, NotFound, Unavailable
from controller.kube.leader import LEASE_LABEL
from controller.kube.resources import CONFIGS, LEASES, RULES
from rollkeeper.doctor.findings import some
from rollkeeper.errors import EXIT_TIMED_OUT, UserError
from rollkeeper.rollouts import freezes
from rollkeeper.rollouts.freezes import FreezeTarget

T = TypeVar("T")

POLL_SECONDS = 0.2
# The rule is in force by then, and the DCs' statuses only have to say so.
CATCH_UP_SECONDS = 5
MAX_HOLDS_SHOWN = 10


class FreezeOutcome(NamedTuple):
    lines: list[str]
    warnings: list[str]


async def controller_namespace(client: Client) -> str:
    fix = "name it with --controller-namespace"
    try:
        leases = await client.list_all(LEASES, "", dict, labels=LEASE_LABEL)
    except ApiError as error:
        if error.status != 403:
            raise
        raise UserError(f"-A needs the controller's namespace, and you may not list Leases; {fix}") from None
    held = [lease for lease in leases if lease.get("spec", {}).get("holderIdentity")]
    found = sorted({str(lease["metadata"]["namespace"]) for lease in held or leases})
    if len(found) != 1:
        why = f"there are controllers in {some(found)}" if found else "no controller has a Lease"
        raise UserError(f"-A needs the controller's namespace, and {why}; {fix}")
    return found[0]


async def freeze(
    client: Client, namespace: str, aim: FreezeTarget, wanted: Json, timeout_seconds: float
) -> FreezeOutcome:
    """`namespace` is the rule's, and `wanted` its spec."""
    before, written = await converge(lambda: _write(client, namespace, aim, wanted), resource=RULES.plural)
    rule = await _in_force(client, written, timeout_seconds, is_new=before is None)
    is_closed, starts_later = bool(freezes.closure(rule)), "from" in wanted["windows"][0]
    if not (is_closed or starts_later):
        raise UserError(
            f"{freezes.subject(rule)} has already ended by the controller's clock; freeze for longer"
        )
    lines = [f"{freezes.subject(rule)} {'now ' if before else ''}{freezes.summary(wanted)}"]
    warnings = []
    if before and freezes.closure(before) and not is_closed:
        warnings.append("this replaced a freeze that was in force; to have both, give one of them a --name")

    def unaware(configs: list[StoredConfig] | None) -> list[StoredConfig]:
        closable = filter(_is_kept_current, configs or ()) if is_closed else ()
        return [config for config in closable if all(hold.tag for hold in config.status.release_holds)]

    configs = await _poll(
        lambda: _selected(client, namespace, aim, aim.selector), lambda c: not unaware(c), CATCH_UP_SECONDS
    )
    if configs is None:
        warnings.append("you may not list DeploymentConfigs, so those that it selects are not shown")
    elif configs:
        lines.append(f"  Selects: {_names(configs, aim)}")
    else:
        warnings.append(
            "it selects no DeploymentConfig now (annotated workloads are not listed); "
            "a rule goes by a workload's own labels, not its pods'"
        )
    if behind := unaware(configs):
        warnings.append(f"the status of {_names(behind, aim)} does not show it yet; run `rollkeeper doctor`")
    lines.append("  Running rollouts go on, and rollbacks and scaling still work")
    lines.append(f"  To lift it: {freezes.lift_command(rule)}")
    return FreezeOutcome(lines, warnings)


async def unfreeze(
    client: Client, namespace: str, aim: FreezeTarget, timeout_seconds: float
) -> FreezeOutcome:
    rule = await converge(lambda: _lift(client, namespace, aim), resource=RULES.plural)
    lifted, name = f"{freezes.subject(rule)} is lifted", aim.published_name(namespace)
    selector = releaserule.read(rule, namespace).selector

    def behind(configs: list[StoredConfig] | None) -> list[StoredConfig]:
        current = filter(_is_kept_current, configs or ())
        return [config for config in current if any(h.rule == name for h in config.status.release_holds)]

    configs = await _poll(
        lambda: _selected(client, namespace, aim, selector), lambda c: not behind(c), timeout_seconds
    )
    if configs is None:
        return FreezeOutcome(
            [lifted], ["you may not list DeploymentConfigs, so what still holds them is unknown"]
        )
    if late := behind(configs):
        raise UserError(
            f"{freezes.subject(rule)} is deleted, but after {timeout_seconds:g}s the status of "
            f"{_names(late, aim)} still names it; check the controller with `rollkeeper doctor`",
            exit_code=EXIT_TIMED_OUT,
        )
    held: dict[str, list[StoredConfig]] = {}
    for config in filter(_is_kept_current, configs):
        for hold in config.status.release_holds:
            held.setdefault(hold.message, []).append(config)
    lines = [f"  Still held: {_names(group, aim)}: {message}" for message, group in held.items()]
    if (more := len(lines) - MAX_HOLDS_SHOWN) > 0:
        lines[MAX_HOLDS_SHOWN:] = [f"  and {more} more holds; `rollkeeper status` lists them"]
    if configs and not held:
        lines.append(f"  No rule holds {_names(configs, aim)}")
    return FreezeOutcome([lifted, *lines], [])


async def replaceable(client: Client, namespace: str, aim: FreezeTarget) -> StoredRule | None:
    """The freeze that a new one would replace. Any other rule of that name is an error."""
    with _needing("get", namespace):
        found = await client.get(RULES, namespace, aim.name, StoredRule)
    if found:
        freezes.require_ours(found, "choose another name with --name")
        freezes.require_same_target(found, aim, "choose another --name, or lift that one first")
    return found


async def _write(
    client: Client, namespace: str, aim: FreezeTarget, wanted: Json
) -> tuple[StoredRule | None, StoredRule]:
    before = await replaceable(client, namespace, aim)
    with _needing("patch" if before else "create", namespace):
        if before:
            patch = [patches.at_version(before.metadata), patches.add("/spec", wanted)]
            answer = await client.patch(RULES, namespace, aim.name, patch)
        else:
            answer = await client.create(RULES, namespace, freezes.manifest(namespace, aim.name, wanted))
    return before, msgspec.json.decode(answer, type=StoredRule)


async def _in_force(
    client: Client, written: StoredRule, timeout_seconds: float, *, is_new: bool
) -> StoredRule:
    meta, subject = written.metadata, freezes.subject(written)

    def is_judged(found: StoredRule | None) -> bool:
        return found is None or found.status.observed_generation >= meta.generation

    rule = await _poll(
        lambda: client.get(RULES, meta.namespace, meta.name, StoredRule), is_judged, timeout_seconds
    )
    if rule is None or (rule.metadata.uid, rule.metadata.generation) != (meta.uid, meta.generation):
        raise UserError(f"someone changed or deleted {subject} while this ran; try again")
    if not is_judged(rule):
        raise UserError(
            f"{subject} is stored, but no controller has put it in force after {timeout_seconds:g}s; "
            f"run `rollkeeper doctor`, or remove it with `{freezes.lift_command(rule)}`",
            exit_code=EXIT_TIMED_OUT,
        )
    valid = find_condition(rule.status.conditions, "Valid")
    if valid and valid.status == "False":
        if is_new:
            # An invalid rule holds all that it selects, and never ends.
            await _delete(client, rule)
        left = "it has been deleted again" if is_new else f"remove it with `{freezes.lift_command(rule)}`"
        raise UserError(f"{subject} is invalid: {valid.message}; {left}")
    return rule


async def _lift(client: Client, namespace: str, aim: FreezeTarget) -> StoredRule:
    with _needing("list", namespace):
        rules = await client.list_all(RULES, namespace, StoredRule)
    rule = next((each for each in rules if each.metadata.name == aim.name), None)
    if rule is None:
        raise UserError(freezes.nothing_to_lift(aim.name, namespace, rules))
    freezes.require_ours(rule, f"to delete it, run `kubectl delete releaserule {aim.name} -n {namespace}`")
    # A name alone says which one is meant.
    if aim.selector or aim.everywhere != freezes.reaches_everywhere(rule):
        freezes.require_same_target(rule, aim, f"to lift it, run `{freezes.lift_command(rule)}`")
    await _delete(client, rule)
    return rule


async def _delete(client: Client, rule: StoredRule) -> None:
    meta = rule.metadata
    unchanged = {"uid": meta.uid, "resourceVersion": meta.resource_version}
    with _needing("delete", meta.namespace), contextlib.suppress(NotFound):
        await client.delete(RULES, meta.namespace, meta.name, preconditions=unchanged)


@contextlib.contextmanager
def _needing(verb: str, namespace: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status == 403 and not error.details.get("causes"):
            raise UserError(
                f"this needs the right to {verb} {RULES.plural}.{RULES.group} in namespace {namespace}; "
                f"ask someone with the role `admin` there (the server said: {error.message})"
            ) from None
        if error.status == 404 and not error.details.get("name"):
            raise UserError(
                "the ReleaseRule CRD is not in this cluster; upgrade Rollkeeper, or check --context"
            ) from None
        if isinstance(error, Unavailable) and verb not in ("get", "list") and error.status not in (401, 429):
            check = f"kubectl get {RULES.plural} -n {namespace}"
            raise UserError(f"{error.message}; the change may have been made, so check `{check}`") from None
        raise


async def _selected(
    client: Client, namespace: str, aim: FreezeTarget, selector: Json
) -> list[StoredConfig] | None:
    """None without the right to list them."""
    try:
        configs = await client.list_all(CONFIGS, "" if aim.everywhere else namespace, StoredConfig)
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    return [config for config in configs if selectors.selects(selector, config.metadata.labels)]


def _is_kept_current(config: StoredConfig) -> bool:
    """Whether the controller keeps its holds up to date."""
    is_invalid = isinstance(snapshot.read_config(config), snapshot.Invalid)
    return not (is_invalid or config.metadata.deletion_timestamp)


def _names(configs: list[StoredConfig], aim: FreezeTarget) -> str:
    return some(f"{c.metadata.namespace if aim.everywhere else 'dc'}/{c.metadata.name}" for c in configs)


async def _poll(read: Callable[[], Awaitable[T]], done: Callable[[T], bool], seconds: float) -> T:
    """The first value that is `done`, or the last one. With 0 seconds there is no limit."""
    give_up_at = time.monotonic() + (seconds or float("inf"))
    while True:
        started = time.monotonic()
        if done(value := await read()) or time.monotonic() > give_up_at:
            return value
        # The larger the cluster, the slower the read and the rarer the next.
        await asyncio.sleep(max(POLL_SECONDS, time.monotonic() - started))
