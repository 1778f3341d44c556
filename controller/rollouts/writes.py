"""Sends each planned write to the server as one conditional request."""

from apis import names
from apis.deploymentconfig import to_json
from apis.meta import Json, ObjectMeta
from controller.kube.client import Client, pointer
from controller.rollouts.caches import Caches
from controller.rollouts.world import (
    CreateRevision,
    DeleteRevision,
    PatchSpec,
    PinService,
    SetOwner,
    SetPolicyFinalizer,
    WritePolicyStatus,
    WriteStatus,
)
from strategies.actions import CreatePod, DeletePod, OwnPod, ReleasePod, UpdateRevision, Write

# What a decision about an RC rests on. Its resourceVersion would not do: the RC's own status updates and
# other people's annotations would then conflict with us all the time. The server compares a `test` by its
# JSON spelling, in which Go and Python differ for `>` and non-ASCII text. So a serial number stands in for
# the progress annotation, and an odd value falls back to the resourceVersion.
_GUARDED_ANNOTATIONS = (names.PHASE, names.CANCELLED, names.PROGRESS_SERIAL)


async def send(client: Client, caches: Caches, namespace: str, write: Write) -> None:
    match write:
        case PatchSpec():
            await caches.configs.patch(client, write.stored, write.patch)
        case WriteStatus():
            status = {"op": "add", "path": "/status", "value": write.status.to_json()}
            await caches.configs.patch(
                client, write.stored, [_at_version(write.stored.metadata), status], "status"
            )
        case CreateRevision():
            await caches.revisions.create(client, namespace, write.body)
        case UpdateRevision():
            await caches.revisions.patch(client, write.revision, revision_patch(write))
        case SetOwner():
            await caches.revisions.patch(
                client, write.revision, _owner_patch(write.revision.metadata, write.owner)
            )
        case DeleteRevision():
            await caches.revisions.delete(client, write.revision, unchanged=True)
        case CreatePod():
            await caches.job_pods.create(client, namespace, write.body)
        case DeletePod():
            await caches.job_pods.delete(client, write.pod)
        case ReleasePod():
            meta = write.pod.metadata
            path = pointer("metadata", "finalizers", meta.finalizers.index(names.OUTCOME_FINALIZER))
            patch = [_same_object(meta), _test(path, names.OUTCOME_FINALIZER), {"op": "remove", "path": path}]
            await caches.job_pods.patch(client, write.pod, patch)
        case OwnPod():
            await caches.job_pods.patch(client, write.pod, _owner_patch(write.pod.metadata, write.owner))
        case PinService():
            await caches.services.patch(client, write.service, _pin_patch(write))
        case SetPolicyFinalizer():
            meta = write.stored.metadata
            kept = [name for name in meta.finalizers if name != names.UNPIN_FINALIZER]
            finalizers = kept + [names.UNPIN_FINALIZER] * write.present
            change = {"op": "add", "path": "/metadata/finalizers", "value": finalizers}
            await caches.policies.patch(client, write.stored, [_at_version(meta), change])
        case WritePolicyStatus():
            status = {"op": "add", "path": "/status", "value": to_json(write.status)}
            await caches.policies.patch(
                client, write.stored, [_at_version(write.stored.metadata), status], "status"
            )
        case _:
            raise TypeError(f"no request for {type(write).__name__}")


def revision_patch(update: UpdateRevision) -> list[Json]:
    meta = update.revision.metadata
    patch = [_same_object(meta), _test("/metadata/generation", meta.generation)]
    guarded = {key: meta.annotations.get(key) for key in _GUARDED_ANNOTATIONS}
    if not meta.annotations:
        patch += [_at_version(meta), {"op": "add", "path": "/metadata/annotations", "value": {}}]
    elif all(value is None or (value.isascii() and value.isalnum()) for value in guarded.values()):
        # A test for null passes when the key is absent.
        patch += [_test(_annotation(key), value) for key, value in guarded.items()]
    else:
        patch.append(_at_version(meta))
    if names.PROGRESS in update.annotations:
        # Each write is made from a later version than the one before, so this never repeats.
        patch.append(
            {"op": "add", "path": _annotation(names.PROGRESS_SERIAL), "value": meta.resource_version}
        )
    if update.replicas is not None:
        patch.append({"op": "add", "path": "/spec/replicas", "value": update.replicas})
    for key, value in update.annotations.items():
        if value is not None:
            patch.append({"op": "add", "path": _annotation(key), "value": value})
        elif key in meta.annotations:
            patch.append({"op": "remove", "path": _annotation(key)})
    return patch


def _pin_patch(write: PinService) -> list[Json]:
    """Conditional on that one key, so other edits of the Service neither conflict nor get lost."""
    path = pointer("spec", "selector", names.REVISION_LABEL)
    guards = [
        _same_object(write.service.metadata),
        _test(path, write.service.spec.selector.get(names.REVISION_LABEL)),
    ]
    if write.revision is None:
        return [*guards, {"op": "remove", "path": path}]
    return [*guards, {"op": "add", "path": path, "value": write.revision}]


def _owner_patch(meta: ObjectMeta, owner: Json | None) -> list[Json]:
    path = "/metadata/ownerReferences"
    if owner is None:
        index = next(i for i, reference in enumerate(meta.owner_references) if reference.controller)
        return [_at_version(meta), {"op": "remove", "path": f"{path}/{index}"}]
    if meta.owner_references:
        return [_at_version(meta), {"op": "add", "path": f"{path}/-", "value": owner}]
    return [_at_version(meta), {"op": "add", "path": path, "value": [owner]}]


def _annotation(key: str) -> str:
    return pointer("metadata", "annotations", key)


def _test(path: str, value: object) -> Json:
    return {"op": "test", "path": path, "value": value}


def _same_object(meta: ObjectMeta) -> Json:
    return _test("/metadata/uid", meta.uid)


def _at_version(meta: ObjectMeta) -> Json:
    return {"op": "replace", "path": "/metadata/resourceVersion", "value": meta.resource_version}
