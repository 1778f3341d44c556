"""Asks the API server, by dry runs, whether a namespace's Pod Security will refuse a workload's pods.

Only a pod is ever refused. A user who may not create one still hears the server's warning about a template.
"""

import re
from dataclasses import dataclass

from apis.loose import Json, mapping
from controller.kube.client import MERGE_PATCH
from controller.kube.errors import ApiError, Unavailable
from controller.kube.resources import CONFIGS, PODS, REVISIONS
from rollkeeper.manifests import kinds, workloadpods
from rollkeeper.manifests.target import Address, TargetCluster
from rollkeeper.manifests.workloadpods import PodSample

LABEL_PREFIX = "pod-security.kubernetes.io/"
# The API server gives this refusal no code of its own.
_VIOLATION = re.compile(r'(violates|would violate) PodSecurity "((\w+)[^"]*)": (.*)', re.DOTALL)
_PREFIX = {"generateName": "rollkeeper-check-"}


@dataclass(frozen=True)
class Violation:
    policy: str
    """Such as `restricted:latest`."""
    level: str
    details: str
    certain: bool
    """A warning may be for a stricter level than the one that is enforced."""


def violation_in(said: str) -> Violation | None:
    found = _VIOLATION.search(said)
    return Violation(found[2], found[3], found[4], certain=found[1] == "violates") if found else None


def labels_of(namespace: Json) -> Json:
    labels = mapping(namespace["metadata"].get("labels"))
    return {key: value for key, value in labels.items() if key.startswith(LABEL_PREFIX)}


def advice(violation: Violation, namespace: str, *, is_deployer: bool = False) -> str:
    looser = "baseline" if violation.level == "restricted" else "privileged"
    first = (
        "a deployer pod has no security context, so drop customParams"
        if is_deployer
        else "change those fields"
    )
    return (
        f"{first}, or have an administrator run "
        f"`kubectl label namespace {namespace} --overwrite {LABEL_PREFIX}enforce={looser}`"
    )


def warnings(found: list[tuple[PodSample, Violation]], namespace: str) -> list[str]:
    """One for all the pods that break the same rules. A hook's faults are mostly its template's."""
    groups: dict[tuple[str, bool], list[tuple[PodSample, Violation]]] = {}
    for sample, violation in found:
        rules = re.sub(r" \([^()]*\)", "", violation.details)
        groups.setdefault((rules, sample.is_deployer), []).append((sample, violation))
    lines = []
    for group in groups.values():
        (sample, violation), titles = group[0], " and ".join(sample.title for sample, _ in group)
        lines.append(
            f'Pod Security "{violation.policy}" {"will" if violation.certain else "may"} refuse {titles}: '
            f"{violation.details}; {advice(violation, namespace, is_deployer=sample.is_deployer)}"
        )
    return lines


class PodJudge:
    def __init__(self, target: TargetCluster) -> None:
        self._target = target
        self._closed: set[str] = set()
        """Paths that this user may not post to."""

    async def judge(self, obj: Json, address: Address) -> list[str]:
        """`obj` is a valid object as it will be stored."""
        found = []
        for sample in workloadpods.of(obj):
            if violation := await self._violation(sample.template, obj, address):
                found.append((sample, violation))
        return warnings(found, address.namespace)

    async def _violation(self, template: Json, obj: Json, address: Address) -> Violation | None:
        pod = {"metadata": template["metadata"] | _PREFIX, "spec": template["spec"]}
        refusal = await self._ask("POST", PODS.path(address.namespace), pod)
        if refusal is not None:
            return next((found for found in map(violation_in, refusal) if found and found.certain), None)
        for method, path, body in _carriers(template, obj, address):
            if (said := await self._ask(method, path, body)) is not None:
                return next(filter(None, map(violation_in, said)), None)
        return None

    async def _ask(self, method: str, path: str, body: Json) -> list[str] | None:
        """What the server says about it. None if the request did not get as far as Pod Security."""
        if path in self._closed:
            return None
        content_type = MERGE_PATCH if method == "PATCH" else "application/json"
        try:
            _, said = await self._target.write(method, path, body, dry_run=True, content_type=content_type)
        except ApiError as error:
            if violation_in(error.message):
                return [error.message]
            if "exceeded quota" in error.message or "failed quota" in error.message:
                # Quota is the last step of admission.
                return []
            if isinstance(error, Unavailable) or "cannot create resource" in error.message:
                self._closed.add(path)
            return None
        return said


def _carriers(template: Json, obj: Json, address: Address) -> list[tuple[str, str, Json]]:
    """Requests that bring a template before Pod Security. The last need only the rights of the apply."""
    labels = mapping(template["metadata"].get("labels")) or {"app": "check"}
    carried = {
        "metadata": template["metadata"] | {"labels": labels},
        "spec": template["spec"] | {"restartPolicy": "Always"},
    }
    carrier = {"metadata": _PREFIX, "spec": {"replicas": 0, "selector": labels, "template": carried}}
    requests = [("POST", REVISIONS.path(address.namespace), carrier)]
    resource = address.resource
    if kinds.is_config(obj):
        # The gateway relays the server's warnings about a template, under its own rights.
        config = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], **carrier}
        return [*requests, ("POST", CONFIGS.public.path(address.namespace), config)]
    if address.name:
        requests.append(("PATCH", resource.path(address.namespace, address.name), {"spec": obj["spec"]}))
    return [*requests, ("POST", resource.path(address.namespace), obj)]
