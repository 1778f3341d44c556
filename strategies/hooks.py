"""Lifecycle hooks: `execNewPod` and `tagImages`, under Abort, Retry or Ignore."""

import msgspec

from apis import names
from apis.causes import Cause
from apis.core import Pod
from apis.deploymentconfig import ExecNewPod, Hook, images
from strategies import jobpods, jobs
from strategies.actions import LiveRevision, Tagged, TagImages, UpdateRevision
from strategies.attempt import Attempt
from strategies.jobs import Outcome
from strategies.progress import HookRecord, HookState
from strategies.steps import Note, Step


def run(attempt: Attempt, point: str, hook: Hook | None) -> Step | None:
    """The hook's next step, or None when the rollout may go on."""
    record = attempt.progress.hooks.get(point)
    if hook is None or (record and record.state is not HookState.RUNNING):
        return None
    if record is None:
        what = "Running hook pod ..." if hook.exec_new_pod else "Tagging images ..."
        note = _note(attempt, "Started", f"Running {point}-hook for rollout {attempt.target.name}")
        return _record(
            attempt,
            point,
            HookRecord(),
            f"--> {point}: {what}",
            notes=(note,),
            announces=bool(hook.exec_new_pod),
        )
    if hook.exec_new_pod:
        step = _run_pod(attempt, point, hook.exec_new_pod, record, retry=hook.failure_policy == "Retry")
    else:
        step = _tag_images(attempt, hook)
    return _finish(attempt, point, hook, record, step) if isinstance(step, Outcome) else step


def _run_pod(
    attempt: Attempt, point: str, hook: ExecNewPod, record: HookRecord, *, retry: bool
) -> Step | Outcome:
    candidates = attempt.spec.template["spec"].get("containers", ())
    base = next((container for container in candidates if container.get("name") == hook.container_name), None)
    if base is None:
        return Outcome(f"the template has no container named {hook.container_name!r}; fix containerName")
    name = names.hook_pod_name(attempt.target.name, point)
    step = jobs.run(attempt, name, record, lambda: jobpods.hook_pod(attempt, point, hook, base, retry=retry))
    if not isinstance(step, Pod):
        return step
    seen = HookRecord(created=True, restarts=max(record.restarts, jobs.restarts(step)))
    if seen != record:
        retries = range(record.restarts + 1, seen.restarts + 1)[-10:]
        lines = (f"--> {point}: Retrying hook pod (retry #{k})" for k in retries)
        return _record(attempt, point, seen, *lines, announces=True, retry=True)
    return jobs.waiting_for(attempt, step, f"the {point} hook")


def _tag_images(attempt: Attempt, hook: Hook) -> Step | Outcome:
    by_name, namespace = images(attempt.spec.template), attempt.target.metadata.namespace
    if unknown := [tag.container_name for tag in hook.tag_images if tag.container_name not in by_name]:
        return Outcome(f"the template has no container named {unknown[0]!r}; fix containerName")
    write = TagImages(
        tuple((t.to.namespace or namespace, t.to.name, by_name[t.container_name]) for t in hook.tag_images),
        attempt.spec.service_account,
    )
    if refusal := attempt.scene.refusals.get(write.key):
        return Outcome(refusal.message)
    if Tagged(write.tags) in attempt.scene.answers:
        return Outcome()
    live = LiveRevision(attempt.target.name)
    return write if live in attempt.scene.answers else live


def _finish(attempt: Attempt, point: str, hook: Hook, record: HookRecord, outcome: Outcome) -> UpdateRevision:
    name = attempt.target.name
    if not outcome.failure:
        record = msgspec.structs.replace(record, state=HookState.SUCCEEDED)
        note = _note(attempt, "Completed", f"The {point}-hook for rollout {name} completed successfully")
        return _record(attempt, point, record, f"--> {point}: Success", notes=(note,))
    record = msgspec.structs.replace(record, state=HookState.FAILED, message=outcome.failure)
    cause = f"the {point} hook failed: {outcome.failure}"
    note = _note(attempt, "Failed", f"Rollout {name}: {cause}")
    if hook.failure_policy == "Ignore":
        return _record(
            attempt, point, record, f"--> {point}: Failed, ignored: {outcome.failure}", notes=(note,)
        )
    recorded = _record(attempt, point, record, notes=(note,))
    return recorded.then(attempt.after(recorded).fail(cause, kind=Cause.HOOK))


def _record(
    attempt: Attempt,
    point: str,
    record: HookRecord,
    *lines: str,
    notes: tuple[Note, ...] = (),
    announces: bool = False,
    retry: bool = False,
) -> UpdateRevision:
    hooks = attempt.progress.hooks | {point: record}
    return attempt.record(
        *lines,
        notes=notes,
        point=point if announces else "",
        retry=retry,
        hooks=hooks,
        progress_at=attempt.now,
    )


def _note(attempt: Attempt, reason: str, message: str) -> Note:
    return Note(reason, message, reason == "Failed", component=names.deployer_pod_name(attempt.target.name))
