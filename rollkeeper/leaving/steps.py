"""The order of a handover: what is still to do, worked out from the cluster as it is. Pure.

Deleting the DC is the point of no return. Until then the pods and Services are not touched, and `undo` takes
the rest back. From then on the record stands for the DC.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from apis import deploymentconfig, names, patches
from apis.loose import items, mapping
from apis.meta import Json
from controller.kube.resources import CONFIG_MAPS, PODS, POLICIES, REVISIONS, SECRETS, SERVICES, Resource
from rollkeeper.leaving import deployments, proposal
from rollkeeper.leaving.deployments import HASH_LABEL, PAUSED_BEFORE
from rollkeeper.leaving.record import HandoverRecord
from rollkeeper.leaving.surroundings import (
    AUTOSCALERS,
    DEPLOYMENTS,
    REPLICA_SETS,
    Surroundings,
    annotations_of,
    is_finished,
    is_going,
    labels_of,
    name_of,
    named,
    owner_of,
)
from triggers.annotation import ANNOTATION

_DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"
_CHECK_KUBERNETES = "check that kube-controller-manager runs"
_CHECK_COLLECTOR = f"{_CHECK_KUBERNETES}, that every APIService is available, and its finalizers"


@dataclass(frozen=True)
class ApiCall:
    method: str
    resource: Resource
    name: str
    body: Json | list[Json]
    """Of a PATCH, a list is a JSON patch and a dict a merge patch."""


@dataclass(frozen=True)
class Stage:
    """Calls that do not depend on each other; or, without any, something to wait for."""

    what: str
    calls: tuple[ApiCall, ...] = ()
    fix: str = ""
    """For a wait that does not end."""


def remaining(around: Surroundings, plan: HandoverRecord) -> list[Stage]:
    """Only the first may be carried out. The rest are a forecast, and the cluster is read again for each."""
    stages = [*_retire_config(around, plan), *_free_services(around, plan)]
    if not around.deployment:
        stages += _move_pods(around, plan)
    stages += [*_adopt(around, plan), *_tidy(around, plan), *_release(around, plan)]
    return [*stages, _forget(around, plan)]


def undo(around: Surroundings) -> list[Stage]:
    """For a DC that is still there."""
    stages, record = [], around.record
    if record:
        config = {"apiVersion": deploymentconfig.API_VERSION, "kind": deploymentconfig.KIND}
        stages += [
            Stage(f"point hpa/{name_of(hpa)} back", (_retarget(hpa, config | {"name": around.name}),))
            for hpa in around.autoscalers
            if name_of(hpa) in record.autoscalers
            and hpa["spec"]["scaleTargetRef"] == deployments.target(around.name)
        ]
        stages.append(_forget(around, record))
    if around.seen and PAUSED_BEFORE in (meta := around.seen.stored.metadata).annotations:
        changes = {
            "metadata": {"annotations": {PAUSED_BEFORE: None}},
            "spec": {"paused": around.paused_by_user or None},
        }
        patch = patches.merge_at_version(meta.resource_version, changes)
        stages.append(Stage(f"let dc/{meta.name} go", (ApiCall("PATCH", around.configs, meta.name, patch),)))
    return stages


def _retire_config(around: Surroundings, plan: HandoverRecord) -> Iterator[Stage]:
    name, meta = around.name, around.seen.stored.metadata if around.seen else None
    if meta and not around.is_committed:
        if not around.is_frozen:
            changes = {
                "metadata": {"annotations": {PAUSED_BEFORE: str(around.paused_by_user).lower()}},
                "spec": {"paused": True},
            }
            patch = patches.merge_at_version(meta.resource_version, changes)
            yield Stage(f"pause dc/{name}", (ApiCall("PATCH", around.configs, name, patch),))
        if around.record != plan:
            yield _save(around, plan)
    # An autoscaler whose target does not exist does nothing, so this one write both holds and repoints it.
    targeting = proposal.autoscalers(around)
    for hpa in around.autoscalers:
        if name_of(hpa) in targeting:
            call = _retarget(hpa, deployments.target(name))
            yield Stage(f"point hpa/{call.name} at deployment/{name}", (call,))
    if meta and not meta.deletion_timestamp:
        # At that very version, so that the record is of the DC's last state.
        options = _deletion("Orphan", uid=meta.uid, resourceVersion=meta.resource_version)
        yield Stage(
            f"delete dc/{name}, keeping its pods", (ApiCall("DELETE", around.configs, name, options),)
        )
    if meta:
        yield Stage(f"dc/{name} to go", fix=_CHECK_COLLECTOR)


def _save(around: Surroundings, plan: HandoverRecord) -> Stage:
    body = plan.config_map()
    if around.config_map:
        patch = patches.merge_at_version(around.config_map["metadata"]["resourceVersion"], body)
        call = ApiCall("PATCH", CONFIG_MAPS, name_of(body), patch)
    else:
        call = _create(CONFIG_MAPS, body)
    return Stage(f"save the plan in configmap/{call.name}", (call,))


def _free_services(around: Surroundings, plan: HandoverRecord) -> Iterator[Stage]:
    """After the DC, whose controller would pin them again, and before any pod can lack the label."""
    policy = around.policy
    pinned = items(mapping(mapping(policy).get("status")).get("pinnedServices"))
    for service in around.services:
        selector, name = mapping(service["spec"].get("selector")), name_of(service)
        is_ours = deployments.is_revision_of(around.name, selector.get(names.REVISION_LABEL, ""))
        if is_ours and (name in pinned or selector.items() <= plan.labels.items()):
            wanted = deployments.unpinned(around.name, selector, by_policy=name in pinned)
            patch = [patches.expect("/spec/selector", selector), patches.add("/spec/selector", wanted)]
            yield Stage(f"unpin service/{name}", (ApiCall("PATCH", SERVICES, name, patch),))
    if policy and not is_going(policy):
        yield Stage(f"delete rolloutpolicy/{around.name}", (_delete(POLICIES, policy),))
    if policy and (calls := _drop_finalizer(POLICIES, policy, names.UNPIN_FINALIZER)):
        yield Stage(f"let rolloutpolicy/{around.name} go", calls)


def _move_pods(around: Surroundings, plan: HandoverRecord) -> Iterator[Stage]:
    """A pod that the RC makes after the labelling is labelled in its turn, before the ReplicaSet exists."""
    controller = named(around.controllers, plan.revision)
    replica_set = named(around.replica_sets, plan.replica_set_name)
    owners = {"", *(obj["metadata"]["uid"] for obj in (controller, replica_set) if obj)}
    pods = [pod for pod in around.pods_of(plan.selector) if owner_of(pod).get("uid", "") in owners]
    label = {"labels": {HASH_LABEL: plan.template_hash}}
    if calls := tuple(
        ApiCall("PATCH", PODS, name_of(pod), {"metadata": label})
        for pod in pods
        if labels_of(pod).get(HASH_LABEL) != plan.template_hash
    ):
        yield Stage(f"label {count(len(calls), 'pod')} {HASH_LABEL}={plan.template_hash}", calls)
    if controller and not is_going(controller):
        yield Stage(
            f"delete rc/{plan.revision}, keeping its pods", (_delete(REVISIONS, controller, "Orphan"),)
        )
    if controller:
        yield Stage(f"rc/{plan.revision} to go", fix=_CHECK_COLLECTOR)
    what = f"replicaset/{plan.replica_set_name}"
    if not replica_set:
        yield Stage(f"create {what}", (_create(REPLICA_SETS, plan.replica_set()),))
    if not (replica_set and _is_observed(replica_set) and all(map(owner_of, pods))):
        yield Stage(f"{what} to adopt the pods", fix=_CHECK_KUBERNETES)


def _adopt(around: Surroundings, plan: HandoverRecord) -> Iterator[Stage]:
    deployment, what = around.deployment, f"deployment/{around.name}"
    if not deployment:
        yield Stage(f"create {what}, paused", (_create(DEPLOYMENTS, plan.held_deployment()),))
    # Kubernetes numbers a Deployment once it has found the ReplicaSet that has its template.
    if not deployment or (
        deployment["spec"].get("paused") and _DEPLOYMENT_REVISION not in annotations_of(deployment)
    ):
        yield Stage(
            f"{what} to adopt replicaset/{plan.replica_set_name}",
            fix=f"{_CHECK_KUBERNETES}, and that the two have the same template",
        )


def _tidy(around: Surroundings, plan: HandoverRecord) -> Iterator[Stage]:
    # A ReplicaSet adopts no finished pod, such as an evicted one.
    finished = [
        pod
        for pod in around.pods
        if is_finished(pod) and plan.selector.items() <= labels_of(pod).items() and not owner_of(pod)
    ]
    if calls := tuple(
        call for pod in around.job_pods for call in _drop_finalizer(PODS, pod, names.OUTCOME_FINALIZER)
    ):
        yield Stage(f"let {count(len(calls), 'hook pod')} go", calls)
    if calls := tuple(_delete(PODS, pod) for pod in (*around.job_pods, *finished) if not is_going(pod)):
        yield Stage(f"delete {', '.join(f'pod/{call.name}' for call in calls)}", calls)
    if calls := tuple(
        _delete(REVISIONS, rc)
        for rc in around.controllers
        if labels_of(rc).get(names.CONFIG_NAME) == around.name
        and owner_of(rc).get("uid") in (None, plan.config_uid)
        and not (name_of(rc) == plan.revision or is_going(rc))
    ):
        yield Stage(f"delete {', '.join(f'rc/{call.name}' for call in calls)}", calls)
    # Most go with those RCs. One that no RC owns, as after a restore, would stay for good.
    for resource in (CONFIG_MAPS, SECRETS):
        copies = (copy for copy in around.copies if copy["kind"] == resource.kind and not is_going(copy))
        if calls := tuple(_delete(resource, copy) for copy in copies):
            listed = ", ".join(f"{resource.kind.lower()}/{call.name}" for call in calls)
            yield Stage(f"delete {listed}", calls)


def _release(around: Surroundings, plan: HandoverRecord) -> Iterator[Stage]:
    deployment, parts = around.deployment or plan.held_deployment(), []
    changes: Json = {}
    if deployment["spec"].get("paused") and not plan.deployment["spec"].get("paused"):
        changes["spec"] = {"paused": None}
        parts.append("resume")
    if plan.triggers and ANNOTATION not in annotations_of(deployment):
        changes["metadata"] = {"annotations": {ANNOTATION: plan.triggers}}
        parts.append("add the image triggers to")
    if changes:
        call = ApiCall("PATCH", DEPLOYMENTS, around.name, changes)
        yield Stage(f"{' and '.join(parts)} deployment/{around.name}", (call,))


def _forget(around: Surroundings, plan: HandoverRecord) -> Stage:
    call = _delete(CONFIG_MAPS, around.config_map or plan.config_map())
    return Stage(f"delete configmap/{call.name}", (call,))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _is_observed(obj: Json) -> bool:
    return bool(mapping(obj.get("status")).get("observedGeneration"))


def _create(resource: Resource, body: Json) -> ApiCall:
    return ApiCall("POST", resource, name_of(body), body)


def _deletion(propagation: str, **preconditions: str | None) -> Json:
    return {"propagationPolicy": propagation, "preconditions": preconditions}


def _delete(resource: Resource, obj: Json, propagation: str = "Background") -> ApiCall:
    return ApiCall("DELETE", resource, name_of(obj), _deletion(propagation, uid=obj["metadata"].get("uid")))


def _retarget(hpa: Json, target: Json) -> ApiCall:
    path = "/spec/scaleTargetRef"
    patch = [patches.expect(path, hpa["spec"]["scaleTargetRef"]), patches.add(path, target)]
    return ApiCall("PATCH", AUTOSCALERS, name_of(hpa), patch)


def _drop_finalizer(resource: Resource, obj: Json, finalizer: str) -> tuple[ApiCall, ...]:
    finalizers = items(obj["metadata"].get("finalizers"))
    if finalizer not in finalizers:
        return ()
    path = patches.pointer("metadata", "finalizers", finalizers.index(finalizer))
    return (
        ApiCall("PATCH", resource, name_of(obj), [patches.expect(path, finalizer), patches.remove(path)]),
    )
