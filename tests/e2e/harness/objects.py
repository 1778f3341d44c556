"""Reading and writing the objects of one namespace."""

from rollkeeper.sandbox.client import ApiError, collection_path

_RBAC = "rbac.authorization.k8s.io/v1"
_TWO_VERSIONS = ("apps.openshift.io", "image.openshift.io", "route.openshift.io")
KINDS = {
    "dc": ("apps.openshift.io/v1", "DeploymentConfig"),
    "is": ("image.openshift.io/v1", "ImageStream"),
    "route": ("route.openshift.io/v1", "Route"),
    "ingress": ("networking.k8s.io/v1", "Ingress"),
    "gateway": ("gateway.networking.k8s.io/v1", "Gateway"),
    "httproute": ("gateway.networking.k8s.io/v1", "HTTPRoute"),
    "rule": ("rollkeeper.io/v1", "ReleaseRule"),
    "notifier": ("rollkeeper.io/v1", "Notifier"),
    "rc": ("v1", "ReplicationController"),
    "pod": ("v1", "Pod"),
    "event": ("v1", "Event"),
    "secret": ("v1", "Secret"),
    "configmap": ("v1", "ConfigMap"),
    "service": ("v1", "Service"),
    "sa": ("v1", "ServiceAccount"),
    "quota": ("v1", "ResourceQuota"),
    "deployment": ("apps/v1", "Deployment"),
    "replicaset": ("apps/v1", "ReplicaSet"),
    "statefulset": ("apps/v1", "StatefulSet"),
    "daemonset": ("apps/v1", "DaemonSet"),
    "cronjob": ("batch/v1", "CronJob"),
    "job": ("batch/v1", "Job"),
    "hpa": ("autoscaling/v2", "HorizontalPodAutoscaler"),
    "lease": ("coordination.k8s.io/v1", "Lease"),
    "role": (_RBAC, "Role"),
    "rolebinding": (_RBAC, "RoleBinding"),
}
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class Objects:
    """A `kind` is a key of KINDS or an (apiVersion, Kind) pair."""

    def __init__(self, client, name, version="direct"):
        self.client = client
        self.name = name
        self.version = version

    def path(self, kind, name=None, subresource=None):
        api_version, kind = KINDS[kind] if isinstance(kind, str) else kind
        collection = collection_path(self._served(api_version), kind, self.name)
        return "/".join(filter(None, [collection, name, subresource]))

    def create(self, obj, **params):
        path = self.path((obj["apiVersion"], obj["kind"]))
        return self.client.request("POST", path, self._localised(obj), params=params)

    def apply(self, obj, *, manager="e2e", force=True):
        """Server-side apply."""
        return self.client.apply(self._localised(obj), manager=manager, force=force)

    def replace(self, obj, *, subresource=None):
        path = self.path((obj["apiVersion"], obj["kind"]), obj["metadata"]["name"], subresource)
        return self.client.request("PUT", path, self._localised(obj))

    def get(self, kind, name, *, subresource=None):
        return self.client.request("GET", self.path(kind, name, subresource))

    def find(self, kind, name):
        """Like `get`, but None if it does not exist."""
        try:
            return self.get(kind, name)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind, selector=""):
        listing = self.client.request("GET", self.path(kind), params={"labelSelector": selector})
        # Items of built-in kinds come without these two, which `replace` needs.
        header = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
        return [header | item for item in listing["items"]]

    def patch(self, kind, name, patch, *, type=None, subresource=None):
        """A dict is a merge patch and a list is a JSON patch, unless `type` is "strategic"."""
        content_type = _PATCH_TYPES[type or ("merge" if isinstance(patch, dict) else "json")]
        return self.client.request(
            "PATCH", self.path(kind, name, subresource), patch, content_type=content_type
        )

    def edit(self, kind, name, change):
        """Read, call `change(obj)` to edit it in place, and write; again after a conflict."""
        while True:
            obj = self.get(kind, name)
            change(obj)
            try:
                return self.replace(obj)
            except ApiError as error:
                if error.status != 409:
                    raise

    def annotate(self, kind, name, annotations):
        return self.patch(kind, name, {"metadata": {"annotations": annotations}})

    def scale(self, name, replicas, *, kind="dc"):
        return self.patch(kind, name, {"spec": {"replicas": replicas}}, subresource="scale")

    def delete(self, kind, name=None, **options):
        """Without a name, all of that kind. `options` are DeleteOptions, such as gracePeriodSeconds=0."""
        return self.client.request("DELETE", self.path(kind, name), options or None)

    def events(self, name=None, *, reason=None):
        """Events, oldest first, optionally only those about one object or with one reason."""
        return [
            event
            for event in sorted(
                self.list("event"), key=lambda event: int(event["metadata"]["resourceVersion"])
            )
            if name in (None, event["involvedObject"].get("name")) and reason in (None, event.get("reason"))
        ]

    def _served(self, api_version):
        group = api_version.partition("/")[0]
        return f"{group}/{self.version}" if group in _TWO_VERSIONS else api_version

    def _localised(self, obj):
        metadata = obj["metadata"] | {"namespace": self.name}
        return obj | {"apiVersion": self._served(obj["apiVersion"]), "metadata": metadata}
