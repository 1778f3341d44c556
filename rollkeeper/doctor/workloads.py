"""Judges users' DCs, streams and hook pods. Pure. Their faults are warnings: the installation works."""

from collections.abc import Iterator

from apis import names, reasons, snapshot, streamlimits, validation
from apis.core import Pod
from apis.deploymentconfig import StoredConfig
from apis.imagestream import TOO_LARGE, TOO_MANY_TAGS, ImageStream
from apis.meta import Object, parse_time
from controller.summary import standing
from controller.summary.standing import StateLabel
from rollkeeper.doctor.findings import Finding, warning

RELEASE_SECONDS = 60


def config(stored: StoredConfig) -> Finding | None:
    subject, where = f"DeploymentConfig {_name(stored)}", _arguments(stored)
    # Judged here too, because with no controller there is no condition.
    if isinstance(read := snapshot.read_config(stored), snapshot.Invalid):
        return warning(f"{subject} is invalid: {read.message}", f"correct it with `kubectl edit dc {where}`")
    found = standing.of(stored)
    state = found.label(paused=False)
    if state is StateLabel.INVALID and standing.progressing(stored).reason != reasons.INVALID:
        return warning(f"{subject}: {found.message}", f"see `kubectl edit rolloutpolicy {where}`")
    fixes = {
        StateLabel.STUCK: f"remove the cause, or run `rollkeeper cancel {where}`",
        StateLabel.FAILED: f"roll out a fix, or run `rollkeeper rollback {where}`",
        StateLabel.DEFERRED: f"supply the image; `rollkeeper status {where}` shows each trigger",
    }
    if state not in fixes:
        return None
    verb = "has" if state is StateLabel.FAILED else "is"
    return warning(f"{subject} {verb} {state}: {found.message}", fixes[state])


def config_policy(stored: StoredConfig) -> Finding | None:
    """Before a rollout is due. From then on `config` reports it."""
    problem = standing.policy_problem(stored.status)
    if not problem or problem in standing.progressing(stored).message:
        return None
    subject = f"DeploymentConfig {_name(stored)} can start no rollout but a rollback"
    return warning(f"{subject}: {problem}", f"see `kubectl edit rolloutpolicy {_arguments(stored)}`")


def config_name(stored: StoredConfig) -> Finding | None:
    if found := validation.name_warning(stored.metadata.name):
        return warning(f"DeploymentConfig {_name(stored)}: {found}", "create it again under a shorter name")
    return None


def needs_deployer(stored: StoredConfig) -> bool:
    read = snapshot.read_config(stored)
    return not isinstance(read, snapshot.Invalid) and read.spec.strategy.custom_params is not None


def deployer(namespace: str, *, exists: bool, allowed: bool) -> Finding | None:
    account = names.DEPLOYER_ACCOUNT
    bind = (
        f"`kubectl create rolebinding {account} --clusterrole system:deployer "
        f"--serviceaccount {namespace}:{account} -n {namespace}`"
    )
    if not exists:
        return warning(
            f"{namespace} has DeploymentConfigs with customParams, but no service account {account}",
            f"run `kubectl create serviceaccount {account} -n {namespace}` and {bind}",
        )
    if not allowed:
        return warning(f"service account {namespace}/{account} may not scale revisions", f"run {bind}")
    return None


def stream(found: ImageStream) -> Iterator[Finding]:
    conditions = [*found.status.conditions, *(c for tag in found.status.tags for c in tag.conditions)]
    failed = next((condition for condition in conditions if condition.status == "False"), None)
    if failed and failed.reason in (TOO_MANY_TAGS, TOO_LARGE):
        yield warning(failed.message.removesuffix(f"; {streamlimits.SPLIT}"), streamlimits.SPLIT)
    elif failed:
        yield warning(
            f"ImageStream {_name(found)} cannot import: {failed.message or failed.reason}",
            "check the image's name, the namespace's pull secrets and the controller's --allowed-registries",
        )


def held_pod(pod: Pod, now: float, *, served: bool) -> Finding | None:
    """A controller releases a deleted pod within moments, so only an absent or failing one leaves it."""
    meta = pod.metadata
    if names.OUTCOME_FINALIZER not in meta.finalizers:
        return None
    overdue = pod.terminating and now > parse_time(meta.deletion_timestamp) + RELEASE_SECONDS
    if served and not overdue:
        return None
    path = f"/metadata/finalizers/{meta.finalizers.index(names.OUTCOME_FINALIZER)}"
    patch = f'[{{"op":"remove","path":"{path}"}}]'
    return warning(
        f"pod {_name(pod)} is held by the finalizer {names.OUTCOME_FINALIZER}, which blocks its deletion",
        "a controller that serves the namespace releases it; if there will be none, "
        f"run `kubectl patch pod {_arguments(pod)} --type json -p '{patch}'`",
    )


def _name(obj: Object) -> str:
    return f"{obj.metadata.namespace}/{obj.metadata.name}"


def _arguments(obj: Object) -> str:
    return f"{obj.metadata.name} -n {obj.metadata.namespace}"
