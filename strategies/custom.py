"""`customParams`: a deployer pod does the scaling and the hooks, and we only watch it."""

from apis import names
from apis.causes import Cause
from apis.core import Phase, Pod
from apis.deploymentconfig import CustomParams
from apis.meta import parse_time
from strategies import diagnosis, jobpods, jobs
from strategies.actions import AccountExists
from strategies.attempt import Attempt, go_time
from strategies.progress import HookRecord, HookState
from strategies.steps import Step, Wait

POINT = names.DEPLOYER_POINT
DEAD_NODE_SECONDS = 60


def run(attempt: Attempt, params: CustomParams) -> Step | None:
    """The next step, or None once the deployer has succeeded."""
    record = attempt.progress.hooks.get(POINT)
    if record and record.state is not HookState.RUNNING:
        return None
    name = names.deployer_pod_name(attempt.target.name)
    image = params.image or attempt.scene.deployer_image
    if record is None:
        return _missing_prerequisite(attempt, image) or attempt.record(
            f"--> Running deployer pod {name} ...",
            annotations={names.DEPLOYER_POD_NAME: name, names.DEPLOYER_CREATED_AT: go_time(attempt.now)},
            point=POINT,
            hooks={POINT: HookRecord()},
            progress_at=attempt.now,
        )
    step = jobs.run(attempt, name, record, lambda: jobpods.deployer_pod(attempt, params, image))
    running = {names.PHASE: Phase.RUNNING.value}
    if isinstance(step, jobs.Outcome):
        if step.failure:
            gone = "deployer pod no longer exists" if step.deleted else ""
            return attempt.fail(f"the deployer {step.failure}", kind=Cause.DEPLOYER, status_reason=gone)
        done = {POINT: HookRecord(HookState.SUCCEEDED, created=True)}
        return attempt.record(annotations=running, hooks=done, progress_at=attempt.now)
    if not isinstance(step, Pod):
        return step
    if step.status.phase == "Running" and attempt.target.phase is Phase.PENDING:
        annotations = running | {names.DEPLOYER_STARTED_AT: go_time(attempt.now)}
        return attempt.record(annotations=annotations, hooks={POINT: HookRecord(created=True)})
    if not record.created:
        return attempt.record(hooks={POINT: HookRecord(created=True)})
    return jobs.waiting_for(attempt, step, "the deployer", Cause.DEPLOYER)


def still_running(attempt: Attempt) -> Wait | None:
    """A deployer may scale until it has stopped, so nothing else may before then."""
    pod = attempt.scene.job_pod(names.deployer_pod_name(attempt.target.name))
    if pod is None or jobs.has_ended(pod):
        return None
    # On a dead node it would be terminating for ever.
    give_up_at = parse_time(pod.metadata.deletion_timestamp) + DEAD_NODE_SECONDS if pod.terminating else None
    if give_up_at and attempt.now >= give_up_at:
        return None
    return Wait(give_up_at, f"waiting for pod {pod.metadata.name} to stop")


def _missing_prerequisite(attempt: Attempt, image: str) -> Step | None:
    account, namespace = AccountExists(names.DEPLOYER_ACCOUNT), attempt.target.metadata.namespace
    if not image:
        cause = "customParams has no image; set one, or start the controller with --deployer-image"
    elif account not in attempt.scene.answers:
        return account
    elif not account.answer_in(attempt.scene.answers):
        cause = (
            f"namespace {namespace} has no service account {account.name}; "
            "create it and bind it to the ClusterRole system:deployer"
        )
    else:
        return None
    until = attempt.now + diagnosis.PATIENCE_SECONDS / 2
    return attempt.wait_or_fail(Wait(until, cause, stuck=True, cause=Cause.DEPLOYER))
