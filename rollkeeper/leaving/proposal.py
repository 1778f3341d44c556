"""What a handover of a DC would create, and what its user should know. Pure."""

from collections.abc import Iterator

import msgspec

from apis import names
from apis.deploymentconfig import images, to_json
from apis.meta import find_condition
from apis.releaseholds import RELEASABLE
from controller.summary.observation import Observation
from rollkeeper.leaving import deployments, losses
from rollkeeper.leaving.record import HandoverRecord
from rollkeeper.leaving.surroundings import Surroundings, name_of, named
from strategies.scene import active_of
from triggers.hosts import Hosts
from triggers.tags import TagRef

_MANAGERS = {
    "meta.helm.sh/release-name": "Helm",
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
}


def draft(around: Surroundings, seen: Observation) -> HandoverRecord:
    """For a DC without obstacles. The template still lacks whatever the server adds to a Deployment's."""
    active, config = active_of(seen.revisions), seen.config
    assert active
    controller = named(around.controllers, active.name)
    assert controller
    selector, template = controller["spec"]["selector"], controller["spec"]["template"]
    spec = msgspec.structs.replace(config.spec, replicas=active.spec.replicas, paused=around.paused_by_user)
    deployment = deployments.manifest(msgspec.structs.replace(config, spec=spec), template)
    if owners := config.metadata.owner_references:
        deployment["metadata"]["ownerReferences"] = [to_json(owner) for owner in owners]
    repointed = around.record.autoscalers if around.record else ()
    lost = losses.of(
        config.spec,
        has_policy=around.policy is not None,
        tracks=losses.tracks_config(around.policy),
        # The user may not be allowed to read the rules that reach the DC.
        is_ruled=find_condition(config.status.conditions, RELEASABLE) is not None,
        notifiers=losses.notifying(around.notifiers, config.metadata.labels),
    )
    return HandoverRecord(
        config_uid=config.metadata.uid,
        revision=active.name,
        selector=selector,
        labels=template["metadata"]["labels"],
        deployment=deployment,
        pods=tuple(sorted(pod["metadata"]["uid"] for pod in around.pods_of(selector))),
        autoscalers=tuple(sorted({*repointed, *autoscalers(around)})),
        losses=tuple(lost),
    )


def autoscalers(around: Surroundings) -> list[str]:
    """Those that target the DC."""
    return [
        name_of(hpa)
        for hpa in around.autoscalers
        if deployments.scaled_config(hpa["spec"]["scaleTargetRef"]) == around.name
    ]


def remarks(around: Surroundings, seen: Observation, plan: HandoverRecord) -> Iterator[str]:
    meta, name = seen.stored.metadata, around.name
    if tool := next((t for key, t in _MANAGERS.items() if key in meta.labels | meta.annotations), ""):
        yield (
            f"{tool} manages dc/{name} and would create it again; "
            "put the Deployment in its place there before the next sync or upgrade"
        )
    if around.paused_by_user:
        yield f"dc/{name} is paused, and so is its Deployment; `kubectl rollout resume` ends that"
    running = images(plan.deployment["spec"]["template"])
    for container, trigger in deployments.followers(seen.config.spec).items():
        tag = TagRef.of(trigger.source, meta.namespace)
        head = seen.heads[tag].image if tag in seen.heads else ""
        rejected = deployments.rejected_images(seen.config, tag)
        known = [running.get(container, ""), *rejected]
        if trigger.automatic and head and not any(Hosts().same_image(head, image) for image in known):
            yield f"{tag} has moved since the handover began; the Deployment takes its image afterwards"
        if trigger.automatic and rejected and around.configs.version != "direct":
            yield (
                f"the trigger on {tag} stays paused, because of {names.REJECTED_IMAGES}; "
                f"after the next push, run `oc set triggers deployment/{name} --auto`"
            )
