"""Today's API version of each kind, and the old ones that it replaces."""

from apis import deploymentconfig, imagestream, names, route
from apis.loose import Json, text

RBAC_VERSION = "rbac.authorization.k8s.io/v1"
ROLES = ("Role", "ClusterRole")
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet", "ReplicaSet")

_OLD_APPS = ("extensions/v1beta1", "apps/v1beta1", "apps/v1beta2")
_OLD_RBAC = ("v1", "authorization.openshift.io/v1", f"{RBAC_VERSION}beta1", f"{RBAC_VERSION}alpha1")
_OLD_PROJECTS = ("v1", "project.openshift.io/v1")

# Today's version of each kind, then the ones that it replaces.
VERSIONS: dict[str, tuple[str, tuple[str, ...]]] = {
    "DeploymentConfig": (deploymentconfig.API_VERSION, ("v1", f"{names.APPS_GROUP}/direct")),
    "ImageStream": (imagestream.API_VERSION, ("v1", f"{names.IMAGE_GROUP}/direct")),
    route.KIND: (route.API_VERSION, ("v1", f"{route.GROUP}/direct")),
    "Template": ("template.openshift.io/v1", ("v1",)),
    "Project": ("v1", _OLD_PROJECTS),
    "ProjectRequest": ("v1", _OLD_PROJECTS),
    "CronJob": ("batch/v1", ("batch/v1beta1", "batch/v2alpha1")),
    "Job": ("batch/v1", ("extensions/v1beta1",)),
    "Ingress": ("networking.k8s.io/v1", ("extensions/v1beta1", "networking.k8s.io/v1beta1")),
    "NetworkPolicy": ("networking.k8s.io/v1", ("extensions/v1beta1",)),
    "PodDisruptionBudget": ("policy/v1", ("policy/v1beta1",)),
    **dict.fromkeys(WORKLOADS, ("apps/v1", _OLD_APPS)),
    **dict.fromkeys((*ROLES, *BINDINGS), (RBAC_VERSION, _OLD_RBAC)),
}


def todays_version(obj: Json) -> str:
    version = text(obj.get("apiVersion"))
    today, old = VERSIONS.get(text(obj.get("kind")), ("", ()))
    return today if version in old else version
