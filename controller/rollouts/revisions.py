"""A DC's RCs: the manifest of a new one, which ones it owns, and which have outlived the history limit."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from apis import configsources, names, snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import API_VERSION, KIND, DeploymentConfig, StoredConfig, TrackedConfig, containers
from apis.meta import Json, ObjectMeta
from apis.snapshot import ResolvedName
from controller.rollouts.actions import SetOwner
from strategies.actions import UpdateRevision
from strategies.steps import Note


def owner_reference(meta: ObjectMeta) -> Json:
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "name": meta.name,
        "uid": meta.uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }


def manifest(
    stored: StoredConfig,
    config: DeploymentConfig,
    resolved: Mapping[str, ResolvedName] | None = None,
    tracked: Sequence[TrackedConfig] = (),
    chosen_tags: Mapping[str, str] | None = None,
) -> Json:
    """The RC for `status.latestVersion`, in phase New with no pods."""
    meta, spec, status = config.metadata, config.spec, config.status
    name = names.revision_name(meta.name, status.latest_version)
    identity = {names.CONFIG_NAME: meta.name, names.VERSION: str(status.latest_version)}
    pod_labels = {names.CONFIG_LABEL: meta.name, names.REVISION_LABEL: name}

    template = msgspec.json.decode(msgspec.json.encode(spec.template))
    pod_meta = template.setdefault("metadata", {})
    pod_meta["labels"] = pod_meta.get("labels", {}) | pod_labels
    pod_meta["annotations"] = pod_meta.get("annotations", {}) | identity | {names.REVISION_NAME: name}
    for _, _, container in containers(template):
        found = resolved.get(container["name"]) if resolved else None
        container["image"] = found.image if found else container["image"].strip()
    configsources.rename(template, configsources.to_copies(tracked))

    annotations = identity | {
        names.SNAPSHOT: snapshot.encode(stored, resolved, tracked, chosen_tags),
        names.PHASE: Phase.NEW.value,
        names.DESIRED_REPLICAS: str(spec.replicas),
        names.FINAL_REPLICAS: "0",
    }
    if status.details:
        annotations[names.STATUS_REASON] = status.details.message
    if names.IGNORE_DEPLOYER in meta.annotations:
        annotations[names.IGNORE_DEPLOYER] = meta.annotations[names.IGNORE_DEPLOYER]
    return {
        "metadata": {
            "name": name,
            "namespace": meta.namespace,
            "labels": meta.labels | {names.CONFIG_NAME: meta.name},
            "annotations": annotations,
            "ownerReferences": [owner_reference(meta)],
        },
        "spec": {
            "replicas": 0,
            "minReadySeconds": spec.min_ready_seconds,
            "selector": spec.selector | pod_labels,
            "template": template,
        },
    }


def owned(meta: ObjectMeta, candidates: Sequence[Revision]) -> tuple[Revision, ...]:
    """Oldest first."""
    mine = (r for r in candidates if r.metadata.controller_uid == meta.uid and _labelled(meta, r))
    return tuple(sorted(mine, key=lambda revision: (revision.version, revision.name)))


def claims(meta: ObjectMeta, candidates: Sequence[Revision]) -> Iterator[SetOwner]:
    """The label decides: an RC that has it and no controller is adopted, and one that lost it is released."""
    for revision in candidates:
        controller = revision.metadata.controller_uid
        if revision.metadata.deletion_timestamp:
            continue
        if _labelled(meta, revision) and not controller:
            yield SetOwner(revision, owner_reference(meta))
        elif controller == meta.uid and not _labelled(meta, revision):
            yield SetOwner(revision, None)


def missing_phases(revisions: Sequence[Revision]) -> Iterator[UpdateRevision]:
    """We can tell a phase from the RC's other records, but `oc` and scripts read the annotation."""
    for revision in revisions:
        if not revision.metadata.annotations.get(names.PHASE) and revision.phase is not Phase.NEW:
            yield UpdateRevision(revision, None, {names.PHASE: revision.phase.value})


def rejections(left: Sequence[Revision], rollback: int) -> Iterator[UpdateRevision]:
    """Marks those that the rollback with that version leaves behind."""
    for revision in left:
        if not revision.rejected:
            note = Note(
                "RevisionRejected", f'"{revision.name}" was rolled back, and is no longer a good revision'
            )
            yield UpdateRevision(
                revision, None, {names.REJECTED_BY: str(rollback), names.PROBATION: None}, notes=(note,)
            )


def expired(
    revisions: Sequence[Revision],
    active: Revision | None,
    limit: int | None,
    fallback: Revision | None = None,
) -> list[Revision]:
    """Those before the active RC, oldest first, beyond the limit.

    Some count but are spared: one that has pods, the newest good one, and the `fallback` of a probation.
    """
    if limit is None or not revisions:
        return []
    old = [revision for revision in revisions if revision.version < (active or revisions[-1]).version]
    good = next((revision for revision in reversed(revisions) if revision.good), None)
    return [
        revision
        for revision in old[: max(0, len(old) - limit)]
        if revision.spec.replicas == 0
        and revision is not good
        and revision is not fallback
        and revision.phase.terminal
        and not revision.metadata.deletion_timestamp
    ]


def _labelled(meta: ObjectMeta, revision: Revision) -> bool:
    return revision.metadata.labels.get(names.CONFIG_NAME) == meta.name
