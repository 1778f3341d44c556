"""The real reconciler, caches, look-ups and writes, connected to the model cluster.

Only the wire is replaced. A watch delivers when told, and each answer is held until the next step, so that
anything may happen while it is on its way.
"""

import asyncio
from types import SimpleNamespace

import msgspec

from apis import names, strategic_merge
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.releaserule import StoredRule
from controller.kube import resources
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from controller.kube.informer import Informer
from controller.releases.rulebook import Rulebook
from controller.rollouts.caches import Caches
from controller.rollouts.lookups import Lookups
from controller.rollouts.reconciler import Reconciler
from controller.runtime import Runtime
from controller.settings import Settings
from strategies.checks import Sample
from tests.unit.controller.rollouts import model
from triggers.hosts import Hosts
from triggers.signatures import SignatureResult

KEY = ("shop", "web")
_KINDS = {
    "deploymentconfigs": "dc",
    "replicationcontrollers": "rc",
    "pods": "pod",
    "rolloutpolicies": "policy",
    "services": "service",
    "imagestreams": "stream",
    "releaserules": "rule",
    "configmaps": "configmap",
}
_POD_KINDS = {names.DEPLOYER_POD_FOR: "job", names.REHEARSAL_FOR: "rehearsal"}
_LOOP = asyncio.new_event_loop()


class _Wire(Client):
    def __init__(self, controller):
        self._controller = controller
        self._complain = None

    async def request(self, method, path, *, body=None, params=None, **_):
        try:
            return msgspec.json.encode(self._controller.serve(method, path, body, params or {}))
        finally:
            await self._controller.in_flight()


class _Watches:
    def __init__(self):
        self.caches = {}

    def add(self, resource, view, *, selector="", label="", metadata_only=False):
        if resource is resources.SECRETS:
            return Informer(resource, view, self)
        kind = _POD_KINDS.get(selector) or _KINDS[resource.plural]
        self.caches[kind] = Informer(resource, view, self, selector)
        return self.caches[kind]

    def covers(self, namespace):
        return True

    follows = covers


class _Observed(Reconciler):
    """Keeps what the planner decided."""

    wait = None

    def _finish(self, this, wait):
        self.wait = wait
        return super()._finish(this, wait)


class Controller:
    def __init__(self, cluster, **flags):
        self.cluster = cluster
        self._settings = Settings(prometheus_url="http://prometheus.invalid", **flags)
        self.writing = False
        self.refused = set()
        """Kinds whose writes get a 403."""
        self.refusal = "denied"
        self.lose = ""
        """What the next write loses: its `request` or its `reply`."""
        self.gives_way = False
        self.registry_answers = True
        self.requests, self.events, self.errors = [], [], []
        self._task = None
        self.restart()

    def stop(self):
        """Kill it wherever it is."""
        self._held = None
        if self._task:
            self._task.cancel()
            _LOOP.run_until_complete(asyncio.wait([self._task]))
        self._task = None

    def restart(self):
        self.stop()
        watches, client = _Watches(), _Wire(self)
        rules = watches.add(resources.RULES, StoredRule)
        runtime = Runtime(
            settings=self._settings,
            hosts=Hosts(),
            client=client,
            writer=client,
            informers=watches,
            configs=watches.add(resources.CONFIGS, StoredConfig),
            streams=watches.add(resources.STREAMS, ImageStream),
            recorder=SimpleNamespace(record=lambda _r, _s, *said, **_: self.events.append(said)),
            access=Access(client, ()),
            releases=SimpleNamespace(
                book=Rulebook(client, rules, rules, "home"), signatures=SimpleNamespace(ask=self._signature)
            ),
        )
        caches = Caches(runtime, lambda key: None, clock=lambda: self.cluster.now)
        queue = SimpleNamespace(
            **dict.fromkeys(("add", "caught_up", "add_after", "progressed"), lambda *_: None)
        )
        lookups = Lookups(runtime, caches, SimpleNamespace(sample=lambda _, asked: self.measure(asked.query)))
        self._reconciler = _Observed(
            runtime, caches, lookups, queue, lambda: self.cluster.now, lambda _: self.gives_way
        )
        self.caches = watches.caches
        self._delivered = {kind: len(events) for kind, events in self.cluster.events.items()}
        for kind, cache in self.caches.items():
            objects = [model.decoded(kind, obj) for obj in self.cluster[kind].values()]
            cache.listed("", objects, self.cluster.version())

    def catch_up(self, kind, limit=None):
        """Deliver that watch's events, or only the next `limit`."""
        for obj, deleted in self.cluster.events[kind][self._delivered[kind] :][:limit]:
            self.caches[kind].watched("", model.decoded(kind, obj), deleted=deleted)
            self._delivered[kind] += 1

    def step(self):
        """Up to the next request that the server has carried out, or to the end of this reconcile."""
        _LOOP.run_until_complete(self._advance(hold=True))

    def reconcile(self):
        """Once. Returns the writes that it made."""
        before = len(self.writes)
        _LOOP.run_until_complete(self._advance(hold=False))
        return self.writes[before:]

    def run(self):
        """Until a reconcile ends with only waiting left. Returns that wait."""
        for _ in range(20):
            self._reconciler.wait = None
            _LOOP.run_until_complete(self._advance(hold=False))
            if self._reconciler.wait:
                return self._reconciler.wait
        raise AssertionError(f"the reconciler never comes to rest: {self.requests[-5:]} {self.errors[-1:]}")

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def measure(self, query):
        rc = self.cluster["rc"].get(query)
        return Sample((float("noisy" in model.image_of(rc)),)) if rc else Sample()

    def _signature(self, _asker, _wake, check):
        verified = check.image in self.cluster.signed
        return SignatureResult(verified, "is not signed" * (not verified)) if self.registry_answers else None

    async def in_flight(self):
        if self._held is not None:
            self._held.append(_LOOP.create_future())
            await self._held[-1]

    async def _advance(self, *, hold):
        for answer in self._held or ():
            answer.set_result(None)
        self._held = [] if hold else None
        self._task = self._task or asyncio.create_task(self._reconciler.reconcile(KEY))
        # Nothing here waits for I/O or time, so each turn of the loop makes progress.
        while not (self._task.done() or self._held):  # noqa: ASYNC110
            await asyncio.sleep(0)
        if self._task.done():
            task, self._task = self._task, None
            try:
                task.result()
            except ApiError as error:
                # The queue would try again.
                self.errors.append(error)

    def serve(self, method, path, body, params):
        plural, name, subresource = [*path.split("/namespaces/shop/")[1].split("/"), "", ""][:3]
        if plural not in _KINDS:
            # Every service account exists, and no pod has an event.
            return {"metadata": {}}
        kind = _KINDS[plural]
        name = body["metadata"]["name"] if method == "POST" else name
        if kind == "pod" and (method == "POST" or name in self.cluster["job"]):
            kind = "job"
        if name.endswith("-rehearsal"):
            kind = "rehearsal"
        self.requests.append((method, kind, f"{name}/{subresource}".rstrip("/")))
        if method != "GET":
            return self._write(method, kind, name, body)
        if not name:
            return {"metadata": {}, "items": list(self.cluster[kind].values())}
        return self._existing(kind, name)

    def _existing(self, kind, name):
        if name not in self.cluster[kind]:
            raise NotFound(404, f"{name} not found")
        return self.cluster[kind][name]

    def _write(self, method, kind, name, body):
        lose, self.lose = self.lose, ""
        if lose == "request":
            raise Unavailable(0, "no answer")
        if kind in self.refused:
            raise ApiError(403, self.refusal)
        self.writing = True
        try:
            self._change(method, kind, name, body)
        except model.Conflict:
            raise Conflict(409, "conflict") from None
        except model.TooLarge:
            raise ApiError(422, "metadata.annotations: Too long") from None
        finally:
            self.writing = False
        if lose:
            raise Unavailable(0, "no answer")
        return self.cluster[kind].get(name) or self._last(kind, name, method)

    def _last(self, kind, name, method):
        """The answer for an object that the write has removed."""
        versions = (obj for obj, _ in reversed(self.cluster.events[kind]) if obj["metadata"]["name"] == name)
        return {} if method == "DELETE" else next(versions)

    def _change(self, method, kind, name, body):
        cluster = self.cluster
        if method == "POST":
            if kind == "job" and name in cluster["pod"]:
                raise model.Conflict
            cluster.create(kind, body | ({"status": {"phase": "Running"}} if kind == "job" else {}))
            return
        meta = self._existing(kind, name)["metadata"]
        if isinstance(body, list):
            cluster.patch(kind, name, body)
        elif not body.get("preconditions" if method == "DELETE" else "metadata").items() <= meta.items():
            raise model.Conflict
        elif method == "DELETE":
            cluster.delete(kind, name)
        else:
            cluster.edit(kind, name, lambda obj: obj.update(strategic_merge.merge_patch(obj, body)))


def deployed(flags=None, **options):
    """A cluster in which `web-1` is complete, and its controller."""
    cluster = model.Cluster()
    cluster.create("dc", model.config(**options))
    model.push(cluster)
    controller = Controller(cluster, **flags or {})
    model.run_until_quiet(cluster, controller)
    return cluster, controller
