"""What each kind of object is called today, and which ones only OpenShift serves."""

import difflib
import unicodedata

from apis import configsources, deploymentconfig, imagestream, names, route
from apis.loose import Json, mapping, text
from apis.versions import BINDINGS as BINDINGS
from apis.versions import RBAC_VERSION as RBAC_VERSION
from apis.versions import ROLES as ROLES
from apis.versions import VERSIONS
from apis.versions import WORKLOADS as WORKLOADS
from apis.versions import todays_version as todays_version
from rollkeeper.manifests.limits import BadInput

POLICY_VERSION = f"{names.ROLLKEEPER_GROUP}/v1"

_BUILD_ELSEWHERE = "build in CI, or with Shipwright or Tekton, and push to the cluster registry"
_INSTEAD = {
    "Route": "pass --routes keep, or --routes ingress or gateway for an Ingress or an HTTPRoute",
    "BuildConfig": _BUILD_ELSEWHERE,
    "Build": _BUILD_ELSEWHERE,
    "SecurityContextConstraints": "use Pod Security Admission labels on the namespace",
    "ImageStreamTag": "list the tag in its ImageStream's spec.tags, or run oc tag",
    "ImageStreamImport": "list the tag in its ImageStream's spec.tags, or run oc import-image",
    "ImageStreamMapping": "push the image to the cluster registry",
    "ImageStreamImage": "name the image by digest in an ImageStream's spec.tags",
    "Image": "name the image by digest in an ImageStream's spec.tags",
    "EgressNetworkPolicy": "use a NetworkPolicy with egress rules",
    "ClusterResourceQuota": "use a ResourceQuota in each namespace",
    "OAuthClient": "register the client with your identity provider",
    "Group": "manage groups in your identity provider",
    "User": "manage users in your identity provider",
    "Template": "pass it to rollkeeper apply by itself, or store it with oc create",
    "TemplateInstance": "pass its Template to rollkeeper apply",
}


_CORE_KINDS = (
    *("ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node", "PersistentVolume"),
    *("PersistentVolumeClaim", "Pod", "PodTemplate", "ReplicationController", "ResourceQuota", "Secret"),
    *("Service", "ServiceAccount"),
)


def check_kind(obj: Json) -> None:
    """Catch a misspelt kind in the groups whose kinds are known without a cluster."""
    kind, version = obj["kind"], obj["apiVersion"]
    is_closed_group = version == "v1" or version.lower().startswith((names.APPS_GROUP, names.IMAGE_GROUP))
    if is_config(obj) or is_stream(obj) or (version == "v1" and kind in _CORE_KINDS):
        return
    is_ours = kind in (deploymentconfig.KIND, imagestream.KIND) or (
        is_meant_as_route(obj) and not is_route(obj)
    )
    if is_ours or (is_closed_group and kind in VERSIONS):
        raise BadInput(f"apiVersion: {version!r} has no {kind}; use {VERSIONS[kind][0]}")
    if is_closed_group:
        known = {name.lower(): name for name in (*_CORE_KINDS, *VERSIONS, *_INSTEAD, "List")}
        close = difflib.get_close_matches(unicodedata.normalize("NFKC", kind[:80]).lower(), known, n=1)
        fix = f"did you mean {known[close[0]]}?" if close else "check the kind and the apiVersion"
        raise BadInput(f"kind: {version} has no {kind!r}; {fix}")


def label(obj: Json) -> str:
    """`DeploymentConfig/web`, for messages."""
    metadata = mapping(obj.get("metadata"))
    return f"{obj.get('kind')}/{metadata.get('name') or metadata.get('generateName') or '(unnamed)'}"


def is_template(obj: Json) -> bool:
    return obj.get("kind") == "Template" and todays_version(obj) in ("template.openshift.io/v1", "")


def is_config(obj: Json) -> bool:
    return obj.get("kind") == deploymentconfig.KIND and obj.get("apiVersion") == deploymentconfig.API_VERSION


def is_stream(obj: Json) -> bool:
    return obj.get("kind") == imagestream.KIND and obj.get("apiVersion") == imagestream.API_VERSION


def is_route(obj: Json) -> bool:
    return obj.get("kind") == route.KIND and obj.get("apiVersion") == route.API_VERSION


def is_meant_as_route(obj: Json) -> bool:
    """In any of OpenShift's versions, right or wrong. Knative's Route is another kind."""
    return obj.get("kind") == route.KIND and bool(replacement(obj))


def is_policy(obj: Json) -> bool:
    return obj.get("kind") == "RolloutPolicy" and obj.get("apiVersion") == POLICY_VERSION


def is_rule(obj: Json) -> bool:
    return obj.get("kind") == "ReleaseRule" and obj.get("apiVersion") == POLICY_VERSION


def is_notifier(obj: Json) -> bool:
    return obj.get("kind") == "Notifier" and obj.get("apiVersion") == POLICY_VERSION


def is_settings(obj: Json) -> bool:
    """Whether it is a ConfigMap or a Secret."""
    return obj.get("kind") in configsources.KINDS and obj.get("apiVersion") == "v1"


def config_of_copy(obj: Json) -> str:
    """The DeploymentConfig for whose revisions a ConfigMap or Secret was copied, or ""."""
    labels = mapping(mapping(obj.get("metadata")).get("labels"))
    return text(labels.get(names.COPY_FOR)) if is_settings(obj) else ""


def config_of_revision(obj: Json) -> str:
    """The DeploymentConfig that a ReplicationController is a revision of, or ""."""
    labels = mapping(mapping(obj.get("metadata")).get("labels"))
    return text(labels.get(names.CONFIG_NAME)) if obj.get("kind") == "ReplicationController" else ""


def pod_template(obj: Json) -> tuple[str, Json]:
    """The path and the value of a workload's pod template; ("", {}) for other kinds."""
    spec, kind = mapping(obj.get("spec")), obj.get("kind")
    if obj.get("apiVersion") not in ("v1", "apps/v1", "batch/v1", deploymentconfig.API_VERSION):
        return "", {}
    if kind == "CronJob":
        job = mapping(mapping(spec.get("jobTemplate")).get("spec"))
        return "spec.jobTemplate.spec.template", mapping(job.get("template"))
    if kind in (*WORKLOADS, "DeploymentConfig", "ReplicationController", "Job"):
        return "spec.template", mapping(spec.get("template"))
    return "", {}


def replacement(obj: Json) -> str:
    """What to use in place of an object that only OpenShift serves; "" if this cluster may serve it."""
    version, kind = todays_version(obj), text(obj.get("kind"))
    is_openshift = version.partition("/")[0].endswith(".openshift.io")
    if kind in _INSTEAD and (is_openshift or version == "v1"):
        return _INSTEAD[kind]
    if (
        is_openshift
        and kind not in VERSIONS
        and not version.startswith((names.APPS_GROUP, names.IMAGE_GROUP))
    ):
        return "use your platform's own equivalent"
    return ""
