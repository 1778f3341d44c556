"""Keeps the images of annotated Deployments, StatefulSets, DaemonSets and CronJobs at their tags."""

import time
from collections.abc import Mapping
from functools import partial

from msgspec.structs import force_setattr, replace

from apis import names, patches, reasons
from apis.deploymentconfig import to_json
from apis.imagestream import ImageStream
from apis.meta import Json, Object, View
from apis.releaseholds import ReleaseHold
from apis.releaserule import Rule
from controller import heads
from controller.images import metrics
from controller.images.followers import Follower, Followers, Follows
from controller.kube.converge import converge
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from controller.kube.resources import Resource
from controller.kube.store import key_of
from controller.kube.workqueue import WorkQueue
from controller.runtime import Runtime
from triggers import annotation, eligibility, injection, workloadrules
from triggers.annotation import ANNOTATION, Triggers
from triggers.eligibility import Clearance
from triggers.injection import ImageEdit
from triggers.tags import Head, TagRef
from triggers.workloadrules import WorkloadRecord

KINDS = (
    Resource("apps", "v1", "deployments", "Deployment"),
    Resource("apps", "v1", "statefulsets", "StatefulSet"),
    Resource("apps", "v1", "daemonsets", "DaemonSet"),
    Resource("batch", "v1", "cronjobs", "CronJob"),
)
_Key = tuple[str, str, str]
"""The plural, the namespace and the name."""
_UNGUARDED = (
    "container {} runs the image in its manifest, since the ReleaseRules let none of its tag's in; "
    "if that names the tag itself, write a placeholder that cannot be pulled"
)
WORKERS = 8
RECHECK_SECONDS = 5
"""For what no watch tells us of: a new RoleBinding, or a stream that another shard serves."""


class _Container(View, frozen=True):
    name: str = ""
    image: str = ""


class _PodSpec(View, frozen=True):
    # A watch bookmark is an empty object of its kind, in which this is null.
    containers: tuple[_Container, ...] | None = ()
    init_containers: tuple[_Container, ...] = ()
    service_account_name: str = "default"


class _Template(View, frozen=True):
    spec: _PodSpec = _PodSpec()


class _JobSpec(View, frozen=True):
    template: _Template = _Template()


class _JobTemplate(View, frozen=True):
    spec: _JobSpec = _JobSpec()


class _Spec(_JobSpec, frozen=True):
    job_template: _JobTemplate | None = None


_READ = (ANNOTATION, names.REJECTED_IMAGES, names.RELEASE)


class Workload(Object, frozen=True):
    spec: _Spec = _Spec()

    def __post_init__(self) -> None:
        # Every workload of the cluster is cached, and few have a trigger: keep next to nothing of the rest.
        text = self.metadata.annotations.get(ANNOTATION)
        kept = {key: value for key in _READ if text and (value := self.metadata.annotations.get(key))}
        labels = self.metadata.labels if text else {}
        force_setattr(
            self, "metadata", replace(self.metadata, annotations=kept, labels=labels, owner_references=())
        )
        if not text:
            force_setattr(self, "spec", _NO_SPEC)

    @property
    def template(self) -> _Template:
        return (self.spec.job_template.spec if self.spec.job_template else self.spec).template

    @property
    def template_path(self) -> str:
        return "spec.jobTemplate.spec.template" if self.spec.job_template else "spec.template"

    def triggers(self) -> Triggers:
        if not (text := self.metadata.annotations.get(ANNOTATION)):
            return Triggers({})
        parsed = annotation.parse(text, self.metadata.namespace, to_json(self.template), self.template_path)
        return annotation.with_holds(parsed, self.metadata)


_NO_SPEC = _Spec()


def _follows(workload: Workload | None) -> Follows:
    if workload is None:
        return []
    namespace, account = workload.metadata.namespace, workload.template.spec.service_account_name
    return [
        ((tag.namespace, tag.stream), Follower(tag.tag, namespace, account))
        for tag in workload.triggers().tags.values()
    ]


class Workloads:
    def __init__(self, runtime: Runtime, followers: Followers) -> None:
        self._runtime = runtime
        self._followers = followers
        self._queue: WorkQueue[_Key] = WorkQueue("workloads")
        self._caches = {kind.plural: runtime.informers.add(kind, Workload) for kind in KINDS}
        self._by_stream = {
            plural: cache.index(lambda workload: [stream for stream, _ in _follows(workload)])
            for plural, cache in self._caches.items()
        }
        for plural, cache in self._caches.items():
            metrics.WORKLOAD_UPDATES.labels(cache.resource.kind)
            cache.listen(partial(self._workload_changed, plural))
        runtime.streams.listen(self._stream_changed)
        # `kubectl replace` drops the record together with the image that it is there to put back.
        self._dropped_records: dict[_Key, str] = {}
        if runtime.releases:
            runtime.releases.book.listen(self._rules_changed)

    async def lead(self) -> None:
        await self._queue.run(self._reconcile, workers=WORKERS)

    def _workload_changed(self, plural: str, old: Workload | None, new: Workload | None) -> None:
        if old and new and _relevant(old) == _relevant(new):
            return
        self._followers.replace(_follows(old), _follows(new))
        if (
            old
            and new
            and (text := old.metadata.annotations.get(names.RELEASE))
            and names.RELEASE not in new.metadata.annotations
        ):
            self._dropped_records[plural, *key_of(new)] = text
        for workload in (old, new):
            if workload and workload.metadata.annotations:
                self._queue.add((plural, *key_of(workload)))

    def _rules_changed(self, namespace: str) -> None:
        for plural, cache in self._caches.items():
            for workload in cache:
                if workload.metadata.annotations and namespace in ("", workload.metadata.namespace):
                    self._queue.add((plural, *key_of(workload)))

    def _stream_changed(self, old: ImageStream | None, new: ImageStream | None) -> None:
        if new and (old is None or old.status.tags != new.status.tags):
            for plural, index in self._by_stream.items():
                for key in index.keys(key_of(new)):
                    self._queue.add((plural, *key))

    async def _reconcile(self, key: _Key) -> float | None:
        cache = self._caches[key[0]]
        return await converge(
            lambda: self._sync(*key), lambda: cache.reread(self._runtime.client, *key[1:]), resource=key[0]
        )

    async def _sync(self, plural: str, namespace: str, name: str) -> float | None:
        runtime, cache, key = self._runtime, self._caches[plural], (plural, namespace, name)
        workload = cache.get(namespace, name)
        if workload is None or workload.metadata.deletion_timestamp or not workload.metadata.annotations:
            self._settled(key, ())
            return None
        meta, triggers = workload.metadata, workload.triggers()
        report = partial(runtime.recorder.record, cache.resource, meta, component="image-trigger-controller")
        for problem in triggers.problems:
            report("InvalidImageTrigger", problem, warning=True)
        rules = await runtime.releases.book.applying(namespace, meta.labels) if runtime.releases else ()
        account = heads.Account(runtime.access, namespace, workload.template.spec.service_account_name)
        found = await heads.resolve(triggers.tags.values(), self._cached_stream, account)
        for tag, head in found.items():
            if heads.is_closed(head):
                report("ImageTriggerForbidden", f"cannot follow {tag}: {head.why_not}", warning=True)
        record = workloadrules.read(meta.annotations.get(names.RELEASE) or self._dropped_records.get(key, ""))
        decide = partial(self._decide, key, workload, triggers, rules, record)
        edits, changes, cleared = decide(found)
        if edits:
            # A cache that lags must never put an older image back.
            live = await heads.resolve(found, partial(runtime.streams.reread, runtime.client), account)
            edits, changes, cleared = decide(live)
        if edits or changes:
            path = patches.pointer(*workload.template_path.split("."))
            patch = _guards(workload) + injection.json_patch(edits, path) + patches.annotate(meta, changes)
            try:
                await cache.patch(runtime.writer, workload, patch)
            except ApiError as error:
                if not isinstance(error, Conflict | NotFound | Unavailable):
                    report("ImageTriggerFailed", f"cannot set the image: {error.message}", warning=True)
                raise
            metrics.WORKLOAD_UPDATES.labels(cache.resource.kind).inc(bool(edits))
            for edit in edits:
                report(
                    "ImageTriggered", f"{triggers.tags[edit.container]} set {edit.container} to {edit.new}"
                )
            for hold in cleared.waiting:
                if hold.message not in (before.message for before in record.holds):
                    report(reasons.HELD, hold.message)
            for container in workloadrules.unguarded(
                triggers, workloadrules.read(changes.get(names.RELEASE) or "")
            ):
                report("ImageNotGuarded", _UNGUARDED.format(container), warning=True)
        self._settled(key, cleared.waiting)
        delays = [] if heads.are_watched(found, runtime.streams.covers) else [float(RECHECK_SECONDS)]
        delays += [max(0.001, cleared.changes_at - time.time())] if cleared.changes_at else []
        return min(delays, default=None)

    def _decide(
        self,
        key: _Key,
        workload: Workload,
        triggers: Triggers,
        rules: tuple[Rule, ...],
        record: WorkloadRecord,
        found: Mapping[TagRef, Head],
    ) -> tuple[tuple[ImageEdit, ...], dict[str, str | None], Clearance]:
        """The images and the annotations to change."""
        meta, template, hosts = workload.metadata, to_json(workload.template), self._runtime.hosts
        cleared, text = Clearance(found), None
        if rules and (releases := self._runtime.releases):
            signatures = partial(releases.signatures.ask, key, partial(self._queue.add, key))
            offers = workloadrules.offers(triggers, template, found, record, hosts)
            cleared = eligibility.clear(rules, offers, time.time(), hosts, signatures, published=record.holds)
        edits = annotation.edits(triggers, template, _images(cleared.heads), hosts)
        changes = (
            annotation.released(meta, {triggers.tags[edit.container] for edit in edits}) if edits else {}
        )
        if rules:
            text = workloadrules.updated(triggers, template, edits, record, cleared).encode()
        if text != meta.annotations.get(names.RELEASE):
            changes[names.RELEASE] = text
        return edits, changes, cleared

    def _settled(self, key: _Key, waiting: tuple[ReleaseHold, ...]) -> None:
        self._dropped_records.pop(key, None)
        if releases := self._runtime.releases:
            releases.holds.note(key[1], self._caches[key[0]].resource.kind, key[2], waiting)

    async def _cached_stream(self, namespace: str, name: str) -> ImageStream | None:
        cache = self._runtime.streams
        if cache.covers(namespace):
            return cache.get(namespace, name)
        return await cache.reread(self._runtime.client, namespace, name)


def _images(found: Mapping[TagRef, Head]) -> dict[TagRef, str]:
    return {tag: head.image for tag, head in found.items()}


def _relevant(workload: Workload) -> object:
    return workload.metadata.uid, workload.metadata.annotations, workload.metadata.labels, workload.spec


def _guards(workload: Workload) -> list[Json]:
    meta = workload.metadata
    return [
        *patches.same_spec(meta),
        *(patches.expect(patches.annotation(key), value) for key, value in meta.annotations.items()),
    ]
