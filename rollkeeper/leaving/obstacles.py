"""Why a DC cannot be handed over now. Pure. Each sentence has the cause and the fix."""

import copy
from collections.abc import Iterator

from apis import configsources, snapshot
from apis.core import Revision
from apis.deploymentconfig import containers, images
from apis.loose import mapping
from apis.meta import Json
from apis.selectors import selects
from controller.summary import holds
from controller.summary.observation import Observation
from rollkeeper.leaving import deployments, losses, record
from rollkeeper.leaving.record import HandoverRecord
from rollkeeper.leaving.surroundings import (
    Surroundings,
    came_from,
    labels_of,
    name_of,
    named,
    owner_of,
)
from strategies.scene import active_of
from triggers import evaluator, requests, shortnames, tracking
from triggers.hosts import Hosts
from triggers.tags import TagRef


def of_config(around: Surroundings, seen: Observation) -> str:
    """The first that applies, since the later ones mostly follow from it; or ""."""
    return next(_of_config(around, seen), "")


def _of_config(around: Surroundings, seen: Observation) -> Iterator[str]:
    meta, wait = seen.stored.metadata, f"`{seen.command('status')} --wait`"
    if meta.deletion_timestamp:
        yield "it is being deleted; create it again first"
    if around.config_map and not around.record:
        yield bad_record(around)
    if seen.problem:
        yield f"it is invalid: {seen.problem}"
    if owner := next((owner for owner in meta.owner_references if owner.controller), None):
        yield f"{owner.kind}/{owner.name} controls it and would create it again; change that object instead"
    if meta.finalizers:
        yield f"the finalizer {meta.finalizers[0]} would hold up its deletion; have that removed first"
    if running := next((r for r in seen.revisions if not r.phase.terminal), None):
        yield f"{running.name} is rolling out; wait with {wait}, or run `{seen.command('cancel')}`"
    active = active_of(seen.revisions)
    if active is None or not active.good:
        yield (
            f"it has no good revision; complete a rollout first (see `{seen.command('status')}`), "
            "or use `rollkeeper convert --deployments` on its manifest"
        )
        return
    yield from _held(around, seen)
    if requests.pending(seen.config) or seen.latest is not seen.revisions[-1]:
        yield f"a rollout is about to start; wait with {wait}"
    if leftover := next((r for r in seen.revisions if r is not active and r.spec.replicas), None):
        yield f"{leftover.name} still has pods beside those of {active.name}; see `{seen.command('status')}`"
    if active.metadata.deletion_timestamp:
        yield f"{active.name} is being deleted; wait with {wait}"
    yield from _copied(around, seen, active)
    yield from _unrolled(around, seen, active)


def _held(around: Surroundings, seen: Observation) -> Iterator[str]:
    """An image that came during the handover is no obstacle, since the same rules hold it for the Deployment.

    Nor is a status that no controller keeps up. `_unrolled` then finds whatever the pods do not run.
    """
    status = seen.stored.status
    if not around.is_frozen and status.observed_generation == seen.stored.metadata.generation:
        for hold in holds.waiting(status):
            undo = "point the tag back at the image that runs" if hold.tag else "undo the change"
            yield f"a release is held: {hold.message}; let it roll out first, or {undo}"


def _copied(around: Surroundings, seen: Observation, active: Revision) -> Iterator[str]:
    """The pods' copies go with the RC, and a Deployment that kept them would never see an edit."""
    if entries := tracking.entries_of(active):
        fix = "let that roll out"
        if around.paused_by_user:
            fix = f"run `{seen.command('resume')}`, and {fix}"
        if not seen.config.spec.is_automatic:
            fix = f"run `{seen.command('rollout')} --again`, and {fix}"
        if losses.tracks_config(around.policy):
            patch = """--type merge -p '{"spec":{"trackConfig":false}}'"""
            fix = f"run `kubectl patch rolloutpolicy/{around.name} -n {around.namespace} {patch}`, {fix}"
        else:
            fix = f"trackConfig is off already, so {fix}"
        if rejected := ", ".join(str(ref) for ref, entry in entries.items() if entry.rejected):
            fix = f"check {rejected} for an edit that a rollback turned down, which would go live; then {fix}"
        yield (
            f"the pods of {active.name} use copies of {', '.join(map(str, entries))}, which a Deployment "
            f"cannot keep; {fix}"
        )
    copies = {(copy["kind"], name_of(copy)) for copy in around.copies}
    for ref in configsources.named_by(seen.config.spec.template):
        if ref in copies:
            yield f"its template names {ref}, a copy that goes with its revisions; name the original"


def _unrolled(around: Surroundings, seen: Observation, active: Revision) -> Iterator[str]:
    """A push that came once a handover had paused the DC is no obstacle: the Deployment will take it."""
    config, hosts = seen.config, Hosts()
    deployed = snapshot.template_of(active)
    if not deployed:
        yield f"the snapshot on {active.name} cannot be read; run `{seen.command('rollout')} --again` first"
    automatic = {name: t for name, t in deployments.followers(config.spec).items() if t.automatic}
    template = copy.deepcopy(config.spec.template)
    if past := snapshot.of(active):
        template = shortnames.as_run(template, past)
    for _, _, container in containers(template):
        if around.is_frozen and container["name"] in automatic:
            container["image"] = images(deployed).get(container["name"], "")
    finish = f"run `{seen.command('resume')}`" if around.paused_by_user else "let it roll out"
    if not evaluator.same_template(template, deployed, hosts):
        undo = f"`{seen.command('rollback')} --to {active.version}`"
        if seen.latest and seen.latest is not active:
            yield (
                f"its template is not that of {active.name}, which runs because {seen.latest.name} did not "
                f"succeed; roll out a fix, or go back with {undo}"
            )
        how = finish if config.spec.has_config_trigger or seen.paused else f"run `{seen.command('rollout')}`"
        yield f"its template has a change that {active.name} does not run; {how} first, or undo the change"
    running = images(mapping(mapping(named(around.controllers, active.name)).get("spec")).get("template", {}))
    for name, trigger in () if around.is_frozen else automatic.items():
        tag = TagRef.of(trigger.source, around.namespace)
        head = seen.heads[tag].image if tag in seen.heads else ""
        known = [running.get(name, ""), *deployments.rejected_images(config, tag)]
        if head and not any(hosts.same_image(head, image) for image in known):
            yield (
                f"{tag} has an image that {active.name} does not run, and a Deployment would take it at "
                f"once; {finish} first, or set the trigger's automatic to false"
            )


def scaling(seen: Observation) -> str:
    """This one passes by itself within moments, if the controller runs."""
    active, spec = active_of(seen.revisions), seen.config.spec
    wanted = 0 if spec.test else spec.replicas
    if active is None or active.spec.replicas == wanted or "replicas" not in seen.raw_spec:
        return ""
    return (
        f"it asks for {wanted} replicas and {active.name} for {active.spec.replicas}; "
        f"check that the controller runs, or scale it to {active.spec.replicas}"
    )


def bad_record(around: Surroundings) -> str:
    return (
        f"configmap/{record.name_for(around.name)} is no readable record of a handover, "
        "and the record needs that name; restore, rename or delete it"
    )


def of_resuming(around: Surroundings, plan: HandoverRecord) -> list[str]:
    """Once the record's DC is deleted. A new one of that name would adopt the RCs that are being removed."""
    if not around.seen or around.seen.stored.metadata.uid == plan.config_uid:
        return of_neighbours(around, plan)
    fix = f"stop whatever creates it, and run `kubectl delete dc/{around.name} -n {around.namespace}"
    if named(around.replica_sets, plan.replica_set_name):
        fix += "`"
    elif named(around.controllers, plan.revision) or around.pods_of(plan.selector):
        fix += " --cascade=orphan`"
    else:
        fix = f"none of the old pods is left, so delete configmap/{record.name_for(around.name)}"
    return [f"it was created again during its handover; {fix}"]


def of_neighbours(around: Surroundings, plan: HandoverRecord) -> list[str]:
    """What has a name that is needed, or would take the pods or their ReplicaSet while they have no owner."""
    found = []
    replica_set = named(around.replica_sets, plan.replica_set_name)
    for kind, obj in (("deployment", around.deployment), ("replicaset", replica_set)):
        if obj and not came_from(obj, plan.config_uid):
            found.append(f"{kind}/{name_of(obj)} exists already; delete it first")
    if around.deployment and not found:
        return []
    wanted = plan.replica_set()
    labels = labels_of(wanted)
    pods = [plan.labels | labels, *map(labels_of, around.pods_of(plan.selector))]

    def takes_pods(selector: Json) -> bool:
        return any(selects(selector, pod) for pod in pods)

    rivals = [
        *(("deployment", d) for d in around.deployments if selects(d["spec"]["selector"], labels)),
        *(("replicaset", r) for r in around.replica_sets if takes_pods(r["spec"]["selector"])),
        *(("daemonset", d) for d in around.daemon_sets if takes_pods(d["spec"]["selector"])),
        *(("rc", rc) for rc in around.controllers if takes_pods({"matchLabels": rc["spec"]["selector"]})),
    ]
    ours = {("deployment", plan.name), ("replicaset", plan.replica_set_name), ("rc", plan.revision)}
    found += [
        f"{kind}/{name_of(obj)} selects its pods too, and would take them over and stop them; "
        "delete it, or create it again with a narrower selector"
        for kind, obj in rivals
        if (kind, name_of(obj)) not in ours
    ]
    found += [
        f"replicaset/{name_of(other)} has its pods' labels, and the Deployment would take it over; delete it"
        for other in around.replica_sets
        if name_of(other) != plan.replica_set_name
        and not owner_of(other)
        and selects(plan.deployment["spec"]["selector"], labels_of(other))
    ]
    return found


def of_autoscalers(around: Surroundings) -> list[str]:
    return [
        f"{owner['kind']}/{owner['name']} controls hpa/{name_of(hpa)} and would point it back at the "
        "DeploymentConfig; delete that object for now, and create it again for the Deployment"
        for hpa in around.autoscalers
        if deployments.scaled_config(hpa["spec"]["scaleTargetRef"]) == around.name
        and (owner := owner_of(hpa))
    ]
