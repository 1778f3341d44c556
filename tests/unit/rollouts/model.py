"""A cluster as plain data, for driving the pure planner through any interleaving.

Nothing happens by itself: the RC controller, the kubelet, each watch and the clock move only when told.
"""

import itertools
from types import SimpleNamespace

import jsonpatch
import msgspec

from apis import names
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import StoredConfig
from apis.meta import format_time
from apis.policy import StoredPolicy
from controller.rollouts import writes
from controller.rollouts.plan import plan
from controller.rollouts.world import LiveConfig, LivePolicy, LiveRevisions, LiveStream, World
from strategies.actions import AccountExists, LivePods, LiveRevision, PodWarning, Question, TagImages, Wait
from strategies.checks import Measure, Sample
from triggers.tags import Head, TagRef

TAG = TagRef("shop", "web", "latest")
VIEWS = {
    "dc": StoredConfig,
    "rc": Revision,
    "pod": Pod,
    "job": Pod,
    "policy": StoredPolicy,
    "service": Service,
}
KINDS = (*VIEWS, "stream")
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
        obj.setdefault("status", {})
        return self._store(kind, None, obj)

    def patch(self, kind, name, patch):
        """A JSON patch, with the server's rules for `resourceVersion` and for a test against null."""
        if name not in self[kind]:
            raise Conflict
        obj = _copy(self[kind][name])
        for operation in _copy(patch):
            if operation["op"] == "test":
                if jsonpatch.JsonPointer(operation["path"]).resolve(obj, None) != operation["value"]:
                    raise Conflict
            elif operation["path"] == "/metadata/resourceVersion":
                if obj["metadata"]["resourceVersion"] != operation["value"]:
                    raise Conflict
            else:
                jsonpatch.apply_patch(obj, [operation], in_place=True)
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
        self.on_change(kind, old, new)
        return self[kind].get(meta["name"])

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


class Controller:
    """The real planner and the real patches, behind caches that are only as fresh as the test makes them."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.writing = False
        self.restart()

    def restart(self):
        self.answers = {}
        self.cache = {kind: dict(self.cluster[kind]) for kind in KINDS}

    def catch_up(self, kind):
        self.cache[kind] = dict(self.cluster[kind])

    def step(self):
        """One decision, carried out. Returns it."""
        step = plan(self.world())
        if isinstance(step, Wait):
            self.answers = {}
        elif isinstance(step, Question):
            self.answers[step] = self._answer(step)
        else:
            self._write(step)
        return step

    def run(self):
        for _ in range(200):
            if isinstance(step := self.step(), Wait):
                return step
        raise AssertionError(f"the planner never comes to rest: {step}")

    def world(self):
        cached = {kind: {name: _view(kind, obj) for name, obj in self.cache[kind].items()} for kind in VIEWS}
        stream = self.cache["stream"].get("web")
        return World(
            now=self.cluster.now,
            stored=cached["dc"].get("web"),
            revisions=tuple(cached["rc"].values()),
            pods=tuple(cached["pod"].values()),
            job_pods=tuple(cached["job"].values()),
            heads={TAG: Head(stream["spec"]["head"]) if stream else Head(why_not="nothing pushed")},
            policy=cached["policy"].get("web"),
            services=cached["service"],
            has_prometheus=True,
            answers=self.answers,
        )

    def _answer(self, question):
        match question:
            case LiveConfig():
                self.catch_up("dc")
            case LivePolicy():
                self.catch_up("policy")
            case LiveStream():
                self.catch_up("stream")
            case LiveRevisions():
                self.catch_up("rc")
            case LiveRevision():
                self._take("rc", question.name)
            case LivePods():
                return [_view("pod", pod) for pod in self.cluster["pod"].values()]
            case Measure():
                rc = self.cluster["rc"].get(question.query)
                return Sample((float("noisy" in image_of(rc)),)) if rc else Sample()
            case PodWarning() | TagImages():
                return ""
            case AccountExists():
                return True
        return None

    def _write(self, write):
        kinds = {
            "configs": "dc",
            "revisions": "rc",
            "job_pods": "job",
            "policies": "policy",
            "services": "service",
        }
        caches = SimpleNamespace(**{field: _Writer(self, kind) for field, kind in kinds.items()})
        self.writing = True
        try:
            writes.send(None, caches, "shop", write).send(None)
        except StopIteration:
            pass
        except Conflict:
            self.answers = {}
            for kind in ("dc", "rc", "job", "policy", "service"):
                self.catch_up(kind)
        finally:
            self.writing = False

    def _take(self, kind, name):
        self.cache[kind].pop(name, None)
        if name in self.cluster[kind]:
            self.cache[kind][name] = self.cluster[kind][name]


class _Writer:
    def __init__(self, controller, kind):
        self.controller, self.cluster, self.kind = controller, controller.cluster, kind

    async def create(self, _client, _namespace, body):
        self.cluster.create(
            self.kind, body | ({"status": {"phase": "Running"}} if self.kind == "job" else {})
        )
        self.controller._take(self.kind, body["metadata"]["name"])

    async def patch(self, _client, obj, patch, _subresource=""):
        self.cluster.patch(self.kind, obj.metadata.name, patch)
        self.controller._take(self.kind, obj.metadata.name)

    async def delete(self, _client, obj, unchanged=False):
        self.cluster.delete(self.kind, obj.metadata.name)
        self.controller._take(self.kind, obj.metadata.name)


def _view(kind, obj):
    """Stored objects are never edited in place, so each is decoded once."""
    if len(_decoded) > 2000:
        _decoded.clear()
    if id(obj) not in _decoded:
        _decoded[id(obj)] = obj, msgspec.json.decode(msgspec.json.encode(obj), type=VIEWS[kind])
    return _decoded[id(obj)][1]


def view(cluster, kind, name="web"):
    return _view(kind, cluster[kind][name])


def revisions(cluster):
    return sorted((_view("rc", rc) for rc in cluster["rc"].values()), key=lambda revision: revision.version)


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
    image = f"registry.example/shop/{quality}@sha256:{next(cluster._counter):064x}"
    if "web" in cluster["stream"]:
        cluster.edit("stream", "web", lambda stream: stream["spec"].update(head=image))
    else:
        cluster.create("stream", {"metadata": {"name": "web"}, "spec": {"head": image}})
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
