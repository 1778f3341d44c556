"""The API resources that we use, and their URL paths."""

from dataclasses import dataclass, replace
from urllib.parse import quote

from apis import names, route


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    plural: str
    kind: str
    may_be_absent: bool = False
    """Whether to work on without its CRD, as when the controller is upgraded before the CRDs are."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def public(self) -> "Resource":
        """The version that users, owner references and events name: `v1` in place of `direct`."""
        return replace(self, version="v1") if self.version == "direct" else self

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        parts = [f"/apis/{self.api_version}" if self.group else f"/api/{self.version}"]
        if namespace:
            parts += ["namespaces", _segment(namespace)]
        parts.append(self.plural)
        if name:
            parts.append(_segment(name))
        if subresource:
            parts.append(subresource)
        return "/".join(parts)


def _segment(text: str) -> str:
    # URL libraries resolve dot segments even when they are escaped, and no object has such a name.
    return "-" if text in (".", "..") else quote(text, safe=":@")


CONFIGS = Resource(names.APPS_GROUP, "direct", "deploymentconfigs", "DeploymentConfig")
STREAMS = Resource(names.IMAGE_GROUP, "direct", "imagestreams", "ImageStream")
POLICIES = Resource(names.ROLLKEEPER_GROUP, "v1", "rolloutpolicies", "RolloutPolicy")
RULES = Resource(names.ROLLKEEPER_GROUP, "v1", "releaserules", "ReleaseRule", may_be_absent=True)
NOTIFIERS = Resource(names.ROLLKEEPER_GROUP, "v1", "notifiers", "Notifier", may_be_absent=True)
TEMPLATES = Resource("template.openshift.io", "direct", "templates", "Template")
ROUTES = Resource(route.GROUP, "direct", "routes", route.KIND)
PROJECTS = Resource("project.openshift.io", "v1", "projects", "Project")
AUTHORIZATION_GROUP = "authorization.openshift.io"
REVISIONS = Resource("", "v1", "replicationcontrollers", "ReplicationController")
PODS = Resource("", "v1", "pods", "Pod")
EVENTS = Resource("", "v1", "events", "Event")
NAMESPACES = Resource("", "v1", "namespaces", "Namespace")
CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
SECRETS = Resource("", "v1", "secrets", "Secret")
SERVICES = Resource("", "v1", "services", "Service")
SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")
ROLE_BINDINGS = Resource("rbac.authorization.k8s.io", "v1", "rolebindings", "RoleBinding")
DEFINITIONS = Resource("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition")
LEASES = Resource("coordination.k8s.io", "v1", "leases", "Lease")
ACCESS_REVIEWS = Resource("authorization.k8s.io", "v1", "subjectaccessreviews", "SubjectAccessReview")
LOCAL_REVIEWS = replace(ACCESS_REVIEWS, plural="localsubjectaccessreviews", kind="LocalSubjectAccessReview")
