"""A cluster as plain data, for driving the reconciler through any interleaving.

Nothing happens by itself: the RC controller, the kubelet, each watch and the clock move only when told.
"""

import itertools

import jsonpatch
import msgspec

from apis import names
from apis.configsources import ConfigSource
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.meta import find_condition, format_time
from apis.policy import StoredPolicy
from apis.releaserule import StoredRule
from controller.summary.observation import Observation
from rollkeeper.rollouts import changes
from triggers.tags import TagRef

TAG = TagRef("shop", "web", "latest")
VIEWS = {
    "dc": StoredConfig,
    "rc": Revision,
    "pod": Pod,
    "job": Pod,
    "rehearsal": Pod,
    "policy": StoredPolicy,
    "service": Service,
    "stream": ImageStream,
    "rule": StoredRule,
    "configmap": ConfigSource,
}
KINDS = tuple(VIEWS)
_decoded = {}


class Conflict(Exception):
    pass


class TooLarge(Exception):
    pass


def _copy(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def image_of(obj):
    spec = obj["spec"]["template"]["spec"] if "template" in obj["spec"] else obj["spec"]
    return spec["containers"][0].get("image") or ""


def owner_of(pod):
    return next((owner["name"] for owner in pod["metadata"].get("ownerReferences", ())), None)


def is_ready(pod):
    return bool(pod["status"].get("conditions")) and not pod["metadata"].get("deletionTimestamp")


class Cluster:
    """The truth. What an image does is in its name.

    `broken` never becomes ready, `missing` cannot be pulled, `noisy` fails its checks, and `flaky` does not
    start again once it has crashed.
    """

    def __init__(self):
        self.now = 1_800_000_000.0
        self.objects = {kind: {} for kind in KINDS}
        self.events = {kind: [] for kind in KINDS}
        self.on_change = lambda kind, old, new: None
        self.vanished = set()
        """The ConfigMaps that do not exist."""
        self.signed = set()
        self._counter = itertools.count(1)

    def __getitem__(self, kind):
        return self.objects[kind]

    def create(self, kind, body):
        obj = _copy(body)
        if obj["metadata"]["name"] in self[kind]:
            raise Conflict
        born = {"uid": f"uid-{next(self._counter)}", "creationTimestamp": format_time(self.now)}
        obj["metadata"] |= {"namespace": "shop", "generation": 1, **born}
        if kind in ("rc", "pod", "job", "rehearsal"):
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
        if sum(len(key) + len(value) for key, value in meta.get("annotations", {}).items()) > 256 * 1024:
            raise TooLarge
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
        return [pod for pod in self["pod"].values() if owner_of(pod) == rc_name]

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
                    "ownerReferences": [
                        {
                            "kind": "ReplicationController",
                            "name": name,
                            "uid": rc["metadata"]["uid"],
                            "controller": True,
                        }
                    ],
                }
                spec = template["spec"] | {"nodeName": "node-1"}
                self.create("pod", {"metadata": metadata, "spec": spec, "status": {"phase": "Running"}})

    def obstacle(self, obj):
        """The kubelet's reason for not starting a pod, or an RC's pods."""
        container = obj["spec"].get("template", obj)["spec"]["containers"][0]
        if "missing" in container["image"]:
            return "ImagePullBackOff"
        needed = {source["configMapRef"]["name"] for source in container.get("envFrom", ())}
        return "CreateContainerConfigError" if needed & self.vanished else None

    def start_pods(self, limit=None):
        def can_start(pod):
            crashed = any("lastState" in status for status in pod["status"].get("containerStatuses", ()))
            return "broken" not in image_of(pod) and not (crashed and "flaky" in image_of(pod))

        waiting = [pod for pod in self["pod"].values() if can_start(pod) and not is_ready(pod)]
        for pod in waiting[:limit]:
            if reason := self.obstacle(pod):
                self.report("pod", pod, {"waiting": {"reason": reason}})
            else:
                running = [c for c in pod["status"].get("containerStatuses", ()) if "running" in c["state"]]
                ready = {"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": running}
                self.edit("pod", pod["metadata"]["name"], lambda obj, new=ready: obj["status"].update(new))
        for pod in list(self["rehearsal"].values()):
            if reason := self.obstacle(pod):
                if pod["status"].get("phase") != "Failed":
                    self.report("rehearsal", pod, {"waiting": {"reason": reason}})
            else:
                self.report(
                    "rehearsal", pod, {"terminated": {"exitCode": 128, "reason": "StartError"}}, "Failed"
                )

    def crash(self, pod, reason="Error"):
        last = {"lastState": {"terminated": {"exitCode": 1, "reason": reason}}, "restartCount": 1}
        self.report("pod", pod, {"waiting": {"reason": "CrashLoopBackOff"}}, **last)

    def report(self, kind, pod, state, phase=None, **fields):
        """An unready pod whose container is in that state."""
        status = {"phase": phase or pod["status"].get("phase", "Pending")}
        status["containerStatuses"] = [{"name": "app", "image": image_of(pod), "state": state, **fields}]
        self.edit(kind, pod["metadata"]["name"], lambda obj: obj.update(status=status))

    def set_aside(self, pod):
        """As `kubectl label pod NAME app-`, and the RC controller after it."""

        def release(obj):
            del obj["metadata"]["labels"]["app"], obj["metadata"]["ownerReferences"]

        self.edit("pod", pod["metadata"]["name"], release)

    def collect_garbage(self):
        alive = {obj["metadata"]["uid"] for kind in ("dc", "rc") for obj in self[kind].values()}
        for name, obj in list(self["configmap"].items()):
            owners = {owner["uid"] for owner in obj["metadata"].get("ownerReferences", ())}
            if owners and not owners & alive:
                self.delete("configmap", name)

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


def push(cluster, quality="good", image=None, history=1):
    image = image or f"registry.example/shop/{quality}@sha256:{cluster.version():064x}"
    tags = cluster["stream"].get("web", {}).get("status", {}).get("tags")
    earlier = tags[0]["items"] if tags else []
    items = [{"dockerImageReference": image, "created": format_time(cluster.now)}, *earlier][:history]
    status = {"tags": [{"tag": TAG.tag, "items": items}]}
    if "web" in cluster["stream"]:
        cluster.edit("stream", "web", lambda stream: stream.update(status=status))
    else:
        cluster.create("stream", {"metadata": {"name": "web"}, "status": status})
    return image


def put(cluster, kind, name, **fields):
    """Create the object, or replace those of its fields."""
    if name in cluster[kind]:
        return cluster.edit(kind, name, lambda obj: obj.update(fields))
    return cluster.create(kind, {"metadata": {"name": name}, **fields})


def content(cluster, rc_name):
    """What that RC's pods read from their first ConfigMap, or None if it is missing."""
    [container] = cluster["rc"][rc_name]["spec"]["template"]["spec"]["containers"]
    return cluster["configmap"].get(container["envFrom"][0]["configMapRef"]["name"], {}).get("data")


def edit_container(cluster, **fields):
    cluster.edit("dc", "web", lambda dc: dc["spec"]["template"]["spec"]["containers"][0].update(fields))


def edit_spec(cluster, **fields):
    cluster.edit("dc", "web", lambda dc: dc["spec"].update(fields))


def roll_back(cluster, to=0):
    """As the command does."""
    seen = Observation(view(cluster, "dc"), tuple(revisions(cluster)))
    cluster.patch("dc", "web", changes.rollback(seen, to=to).config_patch)


def state(cluster):
    return [(revision.phase, revision.spec.replicas) for revision in revisions(cluster)]


def progressing(cluster):
    return find_condition(view(cluster, "dc").status.conditions, "Progressing")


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
        cluster.collect_garbage()
        if jobs:
            cluster.finish_jobs(succeed=True)
        if before == cluster.objects:
            return wait
    raise AssertionError("the cluster never comes to rest")
