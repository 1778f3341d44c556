"""What one object needs after the move, whichever app it belongs to. Pure."""

from collections.abc import Iterator

from apis.loose import Json, items, mapping, mappings, text
from rollkeeper.assess.concerns import Concern, Effort, check, work
from rollkeeper.assess.inventory import build_target, is_custom
from rollkeeper.manifests import kinds, reliance, uses
from rollkeeper.manifests.convert import Sighting
from rollkeeper.manifests.reliance import Topic

_REPLACED = {
    "SecurityContextConstraints": Topic.SCC,
    "OAuthClient": Topic.OAUTH,
    "EgressNetworkPolicy": Topic.NETWORK,
    **dict.fromkeys(("ImageStreamTag", "ImageStreamImport", "ImageStreamMapping"), Topic.IMAGE),
}
_ABSENT_RESOURCES = {"builds", "buildconfigs", "oauthclients"}
_STRATEGIES = {
    "Source": "; the s2i command builds the same image from the same builder",
    "JenkinsPipeline": "; run its Jenkinsfile on a Jenkins of your own",
}


def concerns(sighting: Sighting, *, live: bool) -> Iterator[Concern]:
    obj, label = sighting.obj, kinds.label(sighting.obj)
    for problem in sighting.problems:
        fix = "correct it, since convert and apply refuse the object until then"
        yield Concern(Effort.BLOCKER, Topic.INVALID, label, problem, fix)
    for found in reliance.of(obj):
        # Names do resolve in what Rollkeeper runs or applies, which may be all that the app needs.
        level = Effort.CHECK if found.topic is Topic.IMAGE_LOOKUP else Effort.WORK
        yield Concern(level, found.topic, label, found.cause, found.fix)
    if kinds.is_meant_as_route(obj):
        return  # Routes compete, so they are judged together.
    if instead := kinds.replacement(obj):
        yield _replaced(obj, instead)
    elif is_custom(obj):
        cause = f"is a custom resource of {obj['apiVersion']}"
        yield check(Topic.PLATFORM, obj, cause, "install its CRD and its operator first")
    elif obj["kind"] == "Ingress":
        yield from _ingress(obj)
    elif obj["kind"] in kinds.ROLES:
        granted = {text(name) for rule in mappings(obj.get("rules")) for name in items(rule.get("resources"))}
        if absent := sorted(granted & _ABSENT_RESOURCES):
            cause = f"grants rights to {', '.join(absent)}, so the app may call APIs that only OpenShift has"
            yield check(Topic.PLATFORM, obj, cause, "see whether it can work without them")
    elif obj["kind"] == uses.CLAIM:
        yield from _claim(obj, obj, live=live)
    for claim in mappings(mapping(obj.get("spec")).get("volumeClaimTemplates")):
        yield from _claim(obj, claim, live=False)


def _replaced(obj: Json, instead: str) -> Concern:
    spec = mapping(obj.get("spec"))
    if obj["kind"] in ("BuildConfig", "Build"):
        # Its Git address is not echoed: it may hold a token.
        target = build_target(obj)
        what = text(target.get("name")) if target.get("kind") == "ImageStreamTag" else ""
        how = _STRATEGIES.get(text(mapping(spec.get("strategy")).get("type")), "")
        return work(
            Topic.BUILD, obj, f"builds {what or 'an image'}, and only OpenShift runs builds", instead + how
        )
    if obj["kind"] == "Template":
        fix = "turn on stored Templates (docs/platform.md), or keep it in a file for rollkeeper apply"
        return check(Topic.PLATFORM, obj, "is stored in the cluster", fix)
    return work(_REPLACED.get(obj["kind"], Topic.PLATFORM), obj, "only OpenShift serves this kind", instead)


def _ingress(obj: Json) -> Iterator[Concern]:
    annotations = mapping(mapping(obj.get("metadata")).get("annotations"))
    is_routed = text(mapping(obj.get("spec")).get("ingressClassName")).startswith("openshift-")
    if is_routed or any(
        ".openshift.io/" in key and key.startswith(("route", "haproxy")) for key in annotations
    ):
        yield work(
            Topic.ROUTE,
            obj,
            "has the class or the annotations of OpenShift's router",
            "set those of your own ingress controller",
        )


def _claim(obj: Json, claim: Json, *, live: bool) -> Iterator[Concern]:
    spec, status = mapping(claim.get("spec")), mapping(claim.get("status"))
    annotations = mapping(mapping(claim.get("metadata")).get("annotations"))
    if live and status.get("phase") == "Bound":
        size = text(mapping(status.get("capacity")).get("storage"))
        yield work(
            Topic.VOLUME,
            obj,
            f"its {f'{size} ' if size else ''}volume stays in the old cluster",
            "copy the data, with Velero or the application's own backup",
        )
    elif volume := text(spec.get("volumeName")):
        yield check(
            Topic.VOLUME, obj, f"asks for the PersistentVolume {volume}", "create it, or drop volumeName"
        )
    old_spelling = annotations.get("volume.beta.kubernetes.io/storage-class")
    if storage_class := text(old_spelling) or text(spec.get("storageClassName")):
        cause = f"asks for the storage class {storage_class}"
        yield check(Topic.VOLUME, obj, cause, "check that the new cluster has it, or name another")
    if "ReadWriteMany" in items(spec.get("accessModes")):
        cause = "asks for ReadWriteMany, which block storage lacks"
        yield check(Topic.VOLUME, obj, cause, "choose a storage class for shared files")
