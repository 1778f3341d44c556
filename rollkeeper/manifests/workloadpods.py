"""The pods that a workload would run, as far as Pod Security looks at them. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from apis import defaults, podspec
from apis.core import Revision
from apis.deploymentconfig import ConfigSpec
from apis.loose import Json, mapping, mappings, text, without_nulls
from apis.meta import ObjectMeta
from rollkeeper.manifests import kinds
from strategies import jobpods
from strategies.attempt import Attempt
from strategies.progress import Progress
from strategies.scene import Scene

STAND_IN_IMAGE = "registry.invalid/placeholder@sha256:" + "0" * 64
# Earlier admission steps refuse a pod for lack of these objects, which the same apply may bring.
_NOT_JUDGED = ("serviceAccountName", "serviceAccount", "priorityClassName", "activeDeadlineSeconds")


class PodSample(NamedTuple):
    title: str
    """Such as `the pod of its pre hook`."""
    template: Json
    is_deployer: bool = False


def of(obj: Json) -> list[PodSample]:
    """None for a bare pod, whose own dry run is refused, or for the revision of a DeploymentConfig."""
    template = kinds.pod_template(obj)[1]
    if not template or kinds.config_of_revision(obj):
        return []
    own = _trimmed(template)
    claimed = [
        mapping(claim.get("metadata")).get("name")
        for claim in mappings(obj["spec"].get("volumeClaimTemplates"))
    ]
    if claimed:
        others = [
            volume for volume in mappings(own["spec"].get("volumes")) if volume.get("name") not in claimed
        ]
        claims = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claimed]
        own["spec"]["volumes"] = claims + others
    return [PodSample("its pods", own), *(_job_pods(obj) if kinds.is_config(obj) else ())]


def _job_pods(config: Json) -> Iterator[PodSample]:
    spec = msgspec.convert(defaults.default_config(config)["spec"], ConfigSpec)
    attempt = Attempt(Scene(0, 0, ()), Revision(ObjectMeta("check-1")), spec, Progress())
    params = spec.strategy.params
    for point, hook in (("pre", params.pre), ("mid", params.mid), ("post", params.post)):
        action = hook.exec_new_pod if hook else None
        for base in spec.template["spec"].get("containers", ()):
            if action and base.get("name") == action.container_name:
                pod = jobpods.hook_pod(attempt, point, action, base, retry=False)
                yield PodSample(f"the pod of its {point} hook", _trimmed(pod))
    if custom := spec.strategy.custom_params:
        pod = jobpods.deployer_pod(attempt, custom, custom.image)
        yield PodSample("its deployer pod", _trimmed(pod), is_deployer=True)


def _trimmed(template: Json) -> Json:
    copy = mapping(without_nulls(template))
    metadata = jobpods.pick(mapping(copy.get("metadata")), ("labels", "annotations"))
    for container in podspec.containers_of(copy):
        container["image"] = text(container.get("image")).strip() or STAND_IN_IMAGE
    spec = {key: value for key, value in mapping(copy.get("spec")).items() if key not in _NOT_JUDGED}
    return {"metadata": metadata, "spec": spec}
