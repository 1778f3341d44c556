"""`convert --deployments`: a Deployment in place of each DC, and the objects around it made to fit."""

from collections.abc import Callable, Iterator

import msgspec

from apis import defaults, imageref, names, podspec
from apis.deploymentconfig import DeploymentConfig
from apis.imagestream import has_rule
from apis.loose import items, mapping, mappings, text, without_nulls
from apis.meta import Json
from apis.podrules import MAX_LABEL_LENGTH
from rollkeeper.errors import STOPPED_BY_STRICT, UserError
from rollkeeper.leaving import deployments, losses
from rollkeeper.manifests import guards, kinds, reliance
from rollkeeper.manifests.convert import refusal
from triggers.tags import TagRef

PLACEHOLDER_HOST = "image-trigger.invalid"
"""No registry can have this name, so nobody else's image runs while a trigger has yet to fire."""

# The HorizontalPodAutoscaler's and KEDA's, and the VerticalPodAutoscaler's.
_TARGET_FIELDS = ("scaleTargetRef", "targetRef")


def to_deployments(
    objects: list[Json], *, accept_losses: bool, strict: bool, warn: Callable[[str], None]
) -> list[Json]:
    """`objects` are converted and valid, and are not changed. Raises `UserError` with every problem."""
    rewrite = _Rewrite(without_nulls(objects))
    result = rewrite.run()
    if rewrite.problems:
        raise refusal(rewrite.problems)
    if rewrite.losses and not accept_losses:
        raise UserError("\n  ".join([losses.HEADING, *rewrite.losses]))
    warnings = [*rewrite.losses, *rewrite.warnings]
    for message in warnings:
        warn(message)
    if strict and warnings:
        raise UserError(STOPPED_BY_STRICT)
    return result


class _Rewrite:
    def __init__(self, objects: list[Json]) -> None:
        self._objects = objects
        self.problems: list[str] = []
        self.losses: list[str] = []
        self.warnings: list[str] = []

    def run(self) -> list[Json]:
        # All Deployments come first, while the autoscalers still name their DCs.
        made = [self._deployment(obj) if kinds.is_config(obj) else obj for obj in self._objects]
        kept = [obj for obj in made if not self._goes_with_its_config(obj)]
        for obj in kept:
            self._repoint(obj)
            if _is_service(obj):
                self._unpin(obj)
            elif obj["kind"] in kinds.ROLES and _forgets_deployments(obj):
                self._warn(obj, "grants rights on deploymentconfigs; grant them on deployments in group apps")
        return kept

    def _warn(self, obj: Json, message: str) -> None:
        self.warnings.append(f"{kinds.label(obj)}: {message}")

    def _beside(self, obj: Json, namespace: str = "") -> Iterator[Json]:
        """The objects of the same namespace. One that names none may be applied to any."""
        home = namespace or obj["metadata"].get("namespace")
        return (o for o in self._objects if not home or o["metadata"].get("namespace", home) == home)

    def _find(self, beside: Json, is_kind: Callable[[Json], bool], name: str, namespace: str = "") -> Json:
        found = (o for o in self._beside(beside, namespace) if is_kind(o) and _name(o) == name)
        return next(found, {}) if name else {}

    def _deployment(self, obj: Json) -> Json:
        name, label = _name(obj), kinds.label(obj)
        if not 0 < len(name) <= MAX_LABEL_LENGTH:
            self.problems.append(
                f"{label}: metadata.name: labels its pods, so it needs 1 to {MAX_LABEL_LENGTH} characters; "
                "rename it"
            )
        if self._find(obj, lambda other: other["kind"] == "Deployment", name):
            self.problems.append(f"{label}: the input has a Deployment of that name too; rename or drop one")
        config = msgspec.convert(defaults.default_config(obj), DeploymentConfig)
        policy = self._find(obj, kinds.is_policy, name)
        lost = losses.of(
            config.spec,
            has_policy=bool(policy),
            tracks=losses.tracks_config(policy),
            is_ruled=bool(guards.selecting(self._objects, obj)),
            notifiers=losses.notifying(filter(kinds.is_notifier, self._beside(obj)), config.metadata.labels),
        )
        self.losses += [f"{label}: loses {loss}" for loss in lost]

        deployment = deployments.manifest(config, obj["spec"]["template"])
        self._fill_images(obj, config, deployment["spec"]["template"])
        for found in reliance.of(deployment):
            if found.topic is reliance.Topic.IMAGE_LOOKUP:
                self._warn(deployment, str(found))
        for key in obj["metadata"].keys() & {"ownerReferences", "finalizers"}:
            deployment["metadata"][key] = obj["metadata"][key]
        if "replicas" not in obj["spec"]:
            del deployment["spec"]["replicas"]
            if not any(deployments.scaled_config(t) == name for o in self._beside(obj) for t in _targets(o)):
                self._warn(obj, "has no replicas, which is 0 for it and 1 for a Deployment; state the number")
        return deployment

    def _fill_images(self, obj: Json, config: DeploymentConfig, template: Json) -> None:
        followers = deployments.followers(config.spec)
        for container in podspec.containers_of(template):
            image = container["image"] = text(container.get("image")).strip()
            if not (trigger := followers.get(container["name"])):
                continue
            # As in the DC. Kubernetes would make it Always for a placeholder that ends in :latest.
            container["imagePullPolicy"] = container.get("imagePullPolicy") or "IfNotPresent"
            if image and not (trigger.automatic and _is_bare(image)):
                continue
            tag = TagRef.of(trigger.source, config.metadata.namespace)
            source = "" if deployments.rejected_images(config, tag) else self._source_of(obj, tag)
            container["image"] = source or f"{PLACEHOLDER_HOST}/{tag.name}"
            if not (source or trigger.automatic):
                self._warn(obj, f"container {container['name']} has no image and a paused trigger; set one")

    def _source_of(self, obj: Json, tag: TagRef) -> str:
        """The image that a stream in the input imports for that tag, or ""."""
        stream = self._find(obj, kinds.is_stream, tag.stream, tag.namespace)
        is_elsewhere = tag.namespace != obj["metadata"].get("namespace", "")
        if stream and is_elsewhere and "namespace" not in stream["metadata"]:
            return ""
        for entry in reversed(mappings(mapping(stream.get("spec")).get("tags"))):
            if entry.get("name") == tag.tag:
                # A rule's source is a whole repository, which a pod would read as its tag `latest`.
                source = {} if has_rule(entry) else mapping(entry.get("from"))
                return text(source.get("name")).strip() if source.get("kind") == "DockerImage" else ""
        return ""

    def _goes_with_its_config(self, obj: Json) -> bool:
        if kinds.is_policy(obj):
            if self._find(obj, kinds.is_config, _name(obj)):
                return True
            self._warn(obj, "its DeploymentConfig is not in the input, and it guards no Deployment; drop it")
        elif self._find(obj, kinds.is_config, kinds.config_of_revision(obj) or kinds.config_of_copy(obj)):
            self._warn(obj, "left out, because a Deployment starts a history of its own")
            return True
        return False

    def _repoint(self, obj: Json) -> None:
        for reference in _targets(obj):
            if not (name := deployments.scaled_config(reference)):
                continue
            if self._find(obj, kinds.is_config, name):
                reference |= deployments.target(name)
            else:
                self._warn(obj, f"still targets DeploymentConfig/{name}; convert both in one run")

    def _unpin(self, service: Json) -> None:
        selector = mapping(mapping(service.get("spec")).get("selector"))
        pin = text(selector.get(names.REVISION_LABEL))
        name = pin.rpartition("-")[0]
        if not (deployments.is_revision_of(name, pin) and self._find(service, kinds.is_config, name)):
            return
        # `oc new-app` gives a Deployment's pods this label too, and one may be called web-2.
        for other in (other for other in self._beside(service) if other["kind"] in kinds.WORKLOADS):
            labels = mapping(mapping(kinds.pod_template(other)[1].get("metadata")).get("labels"))
            if selector.items() <= labels.items():
                return
        cutover = mapping(mapping(self._find(service, kinds.is_policy, name).get("spec")).get("cutover"))
        by_policy = _name(service) in items(cutover.get("services")) + items(cutover.get("previewServices"))
        service["spec"]["selector"] = deployments.unpinned(name, selector, by_policy=by_policy)
        if not by_policy:
            self._warn(service, f"selected only revision {pin}, and now selects all pods of {name}")


def _name(obj: Json) -> str:
    return text(obj["metadata"].get("name"))


def _is_service(obj: Json) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("v1", "Service")


def _targets(obj: Json) -> list[Json]:
    return mappings([mapping(obj.get("spec")).get(field) for field in _TARGET_FIELDS])


def _forgets_deployments(role: Json) -> bool:
    rules = mappings(role.get("rules"))
    resources = {text(name).partition("/")[0] for rule in rules for name in items(rule.get("resources"))}
    return "deploymentconfigs" in resources and "deployments" not in resources


def _is_bare(image: str) -> bool:
    """A name such as `mysql`. The DC never ran it, while a Deployment would pull it from Docker Hub."""
    try:
        reference = imageref.parse(image)
    except imageref.InvalidReference:
        return True
    return not (reference.registry or reference.digest)
