"""A cluster as plain data, for driving the reconciler through any interleaving.

Nothing happens by itself: the RC controller, the kubelet, each watch and the clock move only when told.
"""

import itertools

import jsonpatch
import msgspec

from apis import names
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.meta import format_time
from apis.policy import StoredPolicy
from triggers.tags import TagRef

TAG = TagRef("shop", "web", "latest")
VIEWS = {
    "dc": StoredConfig,
    "rc": Revision,
    "pod": Pod,
    "job": Pod,
    "policy": StoredPolicy,
    "service": Service,
    "stream": ImageStream,
}
KINDS = tuple(VIEWS)
_decoded = {}


class Conflict(Exception):
    pass


def _copy(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def image_of(obj):
    spec = obj["spec"]["template"]["spec"] if "template" in obj["spec"] else obj["spec"]
    return spec["containers"][0].get("image") or ""


def is_ready(pod):
    return bool(pod["status"].get("conditions")) and not pod["metadata"].get("deletionTimestamp")


class Cluster:
    """The truth. An image with `broken` in its name never becomes ready; `noisy` fails its checks."""

    def __init__(self):
        self.now = 1_800_000_000.0
        self.objects = {kind: {} for kind in KINDS}
        self.events = {kind: [] for kind in KINDS}
        self.on_change = lambda kind, old, new: None
        self._counter = itertools.count(1)

    def __getitem__(self, kind):
        return self.objects[kind]

    def create(self, kind, body):
        obj = _copy(body)
        if obj["metadata"]["name"] in self[kind]:
            raise Conflict
        born = {"uid": f"uid-{next(self._counter)}", "creationTimestamp": format_time(self.now)}
        obj["metadata"] |= {"namespace": "shop", "generation": 1, **born}
        if kind in ("rc", "pod", "job"):
            obj.setdefault("status", {})
        return self._store(kind, None, obj)

    def patch(self, kind, name, patch):
        """A JSON patch, with the server's rules for `resourceVersion` and for a test against null."""
        obj = _copy(self[kind][name])
        for operation in _copy(patch):
            if operation["op"] == "test":
                if jsonpatch.JsonPointer(operation["path"]).resolve(obj, None) != operation["value"]:
                    raise Conflict
            elif operation["path"] == "/metadata/resourceVersion":
                if obj["metadata"]["resourceVersion"] != operation["value"]:
                    raise Conflict
            else:
                try:
                    jsonpatch.apply_patch(obj, [operation], in_place=True)
                except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
                    raise Conflict from None
        return self._store(kind, self[kind][name], obj)

    def edit(self, kind, name, change):
        obj = _copy(self[kind][name])
        change(obj)
        return self._store(kind, self[kind][name], obj)

    def delete(self, kind, name):
        def mark(obj):
            obj["metadata"].setdefault("deletionTimestamp", format_time(self.now))

        return self.edit(kind, name, mark) if name in self[kind] else None

    def _store(self, kind, old, new):
        if new == old:
            return old
        meta = new["metadata"]
        meta["resourceVersion"] = str(next(self._counter))
        if old and old.get("spec") != new.get("spec"):
            meta["generation"] += 1
        self[kind][meta["name"]] = new
        lingers = meta.get("finalizers") or (
            kind in ("pod", "job") and new["status"].get("phase") == "Running"
        )
        if meta.get("deletionTimestamp") and not lingers:
            del self[kind][meta["name"]]
        self.events[kind].append((new, meta["name"] not in self[kind]))
        self.on_change(kind, old, new)
        return self[kind].get(meta["name"])

    def version(self):
        return next(self._counter)

    def pods_of(self, rc_name):
        return [pod for pod in self["pod"].values() if pod["metadata"]["labels"]["deployment"] == rc_name]

    def available(self, rc):
        return min(rc["spec"]["replicas"], sum(map(is_ready, self.pods_of(rc["metadata"]["name"]))))

    def sync_rcs(self):
        """As Kubernetes does, it reports the pods that it found, before its own creations and deletions."""
        for name, rc in list(self["rc"].items()):
            pods = [pod for pod in self.pods_of(name) if not pod["metadata"].get("deletionTimestamp")]
            ready = sum(map(is_ready, pods))
            status = {"replicas": len(pods), "readyReplicas": ready, "availableReplicas": ready}
            status["observedGeneration"] = rc["metadata"]["generation"]
            self.edit("rc", name, lambda obj, status=status: obj.update(status=status))
            for pod in sorted(pods, key=is_ready, reverse=True)[rc["spec"]["replicas"] :]:
                self.delete("pod", pod["metadata"]["name"])
            for _ in range(rc["spec"]["replicas"] - len(pods)):
                template = rc["spec"]["template"]
                metadata = {
                    "name": f"{name}-p{next(self._counter)}",
                    "labels": template["metadata"]["labels"],
                }
                spec = {"containers": [{"image": image_of(rc)}]}
                self.create("pod", {"metadata": metadata, "spec": spec, "status": {"phase": "Running"}})

    def start_pods(self, limit=None):
        waiting = [
            name for name, pod in self["pod"].items() if "broken" not in image_of(pod) and not is_ready(pod)
        ]
        for name in waiting[:limit]:
            self.edit(
                "pod",
                name,
                lambda pod: pod["status"].update(conditions=[{"type": "Ready", "status": "True"}]),
            )

    def stop_pods(self):
        for kind in ("pod", "job"):
            for name, pod in list(self[kind].items()):
                if pod["metadata"].get("deletionTimestamp") and pod["status"].get("phase") == "Running":
                    self.edit(kind, name, lambda pod: pod["status"].update(phase="Failed"))

    def finish_jobs(self, *, succeed):
        ended = {"exitCode": int(not succeed), "finishedAt": format_time(self.now)}
        status = {
            "phase": "Succeeded" if succeed else "Failed",
            "containerStatuses": [{"state": {"terminated": ended}}],
        }
        for name, pod in list(self["job"].items()):
            if pod["status"].get("phase") == "Running" and not pod["metadata"].get("deletionTimestamp"):
                self.edit("job", name, lambda pod: pod.update(status=status))


def decoded(kind, obj):
    """Stored objects are never edited in place, so each is decoded once."""
    if len(_decoded) > 2000:
        _decoded.clear()
    if id(obj) not in _decoded:
        _decoded[id(obj)] = obj, msgspec.json.decode(msgspec.json.encode(obj), type=VIEWS[kind])
    return _decoded[id(obj)][1]


def view(cluster, kind, name="web"):
    return decoded(kind, cluster[kind][name])


def revisions(cluster):
    return sorted((decoded("rc", rc) for rc in cluster["rc"].values()), key=lambda revision: revision.version)


def config(replicas=3, strategy="Rolling", automatic=True, **params):
    trigger = {"automatic": automatic, "containerNames": ["app"], "from": {"name": TAG.name}}
    if strategy == "Rolling":
        params = {"updatePeriodSeconds": 0} | params
    return {
        "metadata": {"name": "web"},
        "spec": {
            "replicas": replicas,
            "revisionHistoryLimit": 3,
            "strategy": {"type": strategy, f"{strategy.lower()}Params": params},
            "triggers": [{"type": "ConfigChange"}, {"type": "ImageChange", "imageChangeParams": trigger}],
            "template": {
                "metadata": {"labels": {"app": "web"}},
                "spec": {"containers": [{"name": "app", "image": "org/app"}]},
            },
        },
    }


def push(cluster, quality="good"):
    image = f"registry.example/shop/{quality}@sha256:{cluster.version():064x}"
    status = {"tags": [{"tag": TAG.tag, "items": [{"dockerImageReference": image}]}]}
    if "web" in cluster["stream"]:
        cluster.edit("stream", "web", lambda stream: stream.update(status=status))
    else:
        cluster.create("stream", {"metadata": {"name": "web"}, "status": status})
    return image


def annotate(cluster, rc_name, annotations):
    def change(rc):
        merged = rc["metadata"]["annotations"] | annotations
        rc["metadata"]["annotations"] = {key: value for key, value in merged.items() if value is not None}

    cluster.edit("rc", rc_name, change)


def pinned(cluster, service):
    return cluster["service"][service]["spec"]["selector"].get(names.REVISION_LABEL)


def run_until_quiet(cluster, controller, *, jobs=True):
    """Let everything but the clock run. Returns the planner's last word."""
    for _ in range(100):
        before = {kind: dict(cluster[kind]) for kind in KINDS}
        controller.restart()
        wait = controller.run()
        cluster.sync_rcs()
        cluster.start_pods()
        cluster.stop_pods()
        if jobs:
            cluster.finish_jobs(succeed=True)
        if before == cluster.objects:
            return wait
    raise AssertionError("the cluster never comes to rest")
