"""The caches that rollouts read, and which DC each change in them concerns."""

import operator
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec
from cachetools import TTLCache

from apis import configsources, names, policy
from apis.configsources import ConfigSource, SourceRef
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import KIND, DeploymentConfig, StoredConfig
from apis.imagestream import ImageStream
from apis.meta import Object, View
from apis.policy import Policy, StoredPolicy
from controller.kube import decoding, resources
from controller.kube.informer import Informer
from controller.kube.store import Key, Store, key_of
from controller.rollouts.sources import SourceCaches
from controller.runtime import Runtime
from strategies.steps import Kind
from triggers import shortnames, tags

T = TypeVar("T", bound=Object)

# After that an RC's word stands again, so a pod watch that has stalled keeps no crashed pod counting.
JUST_READY_SECONDS = 2
MAX_JUST_READY = 1000


class Caches:
    def __init__(
        self,
        runtime: Runtime,
        enqueue: Callable[[Key], None],
        hurry: Callable[[Key], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`hurry` queues a DC for what is under way or cannot wait, and `enqueue` for the rest."""
        informers = runtime.informers
        self.runtime = runtime
        self._enqueue = enqueue
        self._hurry = hurry or enqueue
        self.configs = runtime.configs
        self.streams = runtime.streams
        # Every RC, with no selector: one that loses its label must still be seen, to be released.
        self.revisions = informers.add(resources.REVISIONS, Revision)
        self.pods = informers.add(resources.PODS, Pod, selector=names.CONFIG_LABEL)
        self.job_pods = informers.add(resources.PODS, Pod, selector=names.DEPLOYER_POD_FOR, label="hookpods")
        self.rehearsals = informers.add(resources.PODS, Pod, selector=names.REHEARSAL_FOR, label="rehearsals")
        self.policies = informers.add(resources.POLICIES, StoredPolicy)
        self.services = informers.add(resources.SERVICES, Service)
        self._policies_by_service = self.policies.index(_services_of_policy)
        self.revisions_by_config = self.revisions.index(_configs_of_revision)
        self.pods_by_config = self.pods.index(_config_of_pod)
        self.job_pods_by_config = self.job_pods.index(_config_of_job_pod)
        self.rehearsals_by_config = self.rehearsals.index(_config_of_job_pod)
        self._followers_by_stream = self.configs.index(_streams_of_config)
        self.just_ready: TTLCache[str, None] = TTLCache(MAX_JUST_READY, JUST_READY_SECONDS, clock)

        self.follow(self.configs, lambda config: [key_of(config)], urgent=_is_steered)
        self.follow(self.revisions, _configs_of_revision, urgent=operator.is_not)
        self.follow(self.job_pods, _config_of_job_pod, urgent=operator.is_not)
        self.follow(self.rehearsals, _config_of_job_pod, urgent=operator.is_not)
        self.follow(self.policies, lambda stored: [key_of(stored), *self._claimants(stored)])
        self.follow(self.services, lambda service: self._policies_by_service.keys(key_of(service)))
        self.pods.listen(self._pod_changed)
        self.revisions.listen(self._believe_a_loss)
        self.streams.listen(self._wake_followers_of_moved_tags)
        self.sources = SourceCaches(informers, enqueue) if runtime.settings.track_config else None
        if self.sources:
            self.config_maps = self.sources.by_kind[configsources.CONFIG_MAP]
            self.secrets = self.sources.by_kind[configsources.SECRET]
        if runtime.releases:
            runtime.releases.book.listen(self._wake_namespace)

    def follow(
        self,
        store: Store[T],
        configs: Callable[[T], Iterable[Key]],
        *,
        urgent: Callable[[T, T], bool] | None = None,
    ) -> None:
        """Queue the DCs that an object concerns, both before and after it changes."""

        def changed(old: T | None, new: T | None) -> None:
            queue = self._hurry if urgent and old and new and urgent(old, new) else self._enqueue
            for key in {key for obj in (old, new) if obj for key in configs(obj)}:
                queue(key)

        store.listen(changed)

    def revisions_of(self, key: Key, latest_version: int) -> tuple[Revision, ...]:
        found = self.revisions_by_config.get(key)
        namesake = self.revisions.get(key[0], names.revision_name(key[1], latest_version))
        return (*found, namesake) if namesake and all(r is not namesake for r in found) else tuple(found)

    def services_of(self, key: Key, revisions: tuple[Revision, ...]) -> dict[str, Service]:
        """The Services that the DC's policy names or has pinned, and those of a cut-over in progress."""
        stored = self.policies.get(*key)
        wanted = {name for _, name in _services_of_policy(stored)} if stored else set()
        for revision in revisions:
            if not revision.phase.terminal and isinstance(fixed := policy.of(revision), Policy):
                wanted.update(fixed.services)
        return {name: service for name in wanted if (service := self.services.get(key[0], name))}

    def streams_of(self, config: DeploymentConfig) -> dict[str, ImageStream]:
        named = shortnames.of_config(config).values()
        return {tag.stream: found for tag in named if (found := self.streams.get(tag.namespace, tag.stream))}

    def sources_of(self, key: Key, config: DeploymentConfig | None) -> dict[SourceRef, ConfigSource]:
        """The DC's copies and, if its policy may track them, what its template names."""
        if not self.sources:
            return {}
        wanted = policy.read(stored) if (stored := self.policies.get(*key)) else Policy()
        may_track = config and (not isinstance(wanted, Policy) or wanted.track_config)
        return self.sources.of(
            key, configsources.named_by(config.spec.template) if config and may_track else ()
        )

    def rival_claims(self, key: Key) -> dict[str, str]:
        stored = self.policies.get(*key)
        return {
            service[1]: rival[1]
            for service in (_services_of_policy(stored) if stored else ())
            for rival in sorted(self._policies_by_service.keys(service))
            if rival != key
        }

    def _wake_namespace(self, namespace: str) -> None:
        for config in self.configs:
            if namespace in ("", config.metadata.namespace):
                self._enqueue(key_of(config))

    def _claimants(self, stored: StoredPolicy) -> list[Key]:
        return [
            key for service in _services_of_policy(stored) for key in self._policies_by_service.keys(service)
        ]

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if old and new and new.ready and not old.ready and self._is_rolling_out(new):
            self.just_ready[new.metadata.controller_uid] = None
        elif new and not new.finished and (new.terminating or _is_uneventful(old, new)):
            return
        for key in _config_of_pod(new or old or Pod()):
            (self._hurry if old else self._enqueue)(key)

    def _believe_a_loss(self, old: Revision | None, new: Revision | None) -> None:
        """An RC that reports fewer ready pods may know more than the pod cache does."""
        if old and new and new.status.ready_replicas < old.status.ready_replicas:
            self.just_ready.pop(new.metadata.uid, None)

    def _is_rolling_out(self, pod: Pod) -> bool:
        meta = pod.metadata
        revision = self.revisions.get(meta.namespace, meta.labels.get(names.REVISION_LABEL, ""))
        return revision is not None and not revision.phase.terminal

    def _wake_followers_of_moved_tags(self, old: ImageStream | None, new: ImageStream | None) -> None:
        """This is how a push reaches its DCs: the importer writes the stream's status, and nothing else."""
        if not (old and new and _same_heads(old, new)):
            for key in self._followers_by_stream.keys(key_of(new or old or ImageStream())):
                self._enqueue(key)


class _Steering(View, frozen=True):
    replicas: msgspec.Raw = msgspec.Raw()
    paused: msgspec.Raw = msgspec.Raw()
    rollout_request: msgspec.Raw = msgspec.Raw()


def _is_steered(old: StoredConfig, new: StoredConfig) -> bool:
    """A scale, a pause or a rollback does not wait behind a push to the rest of its namespace."""
    if old.metadata.generation == new.metadata.generation:
        return False
    before, after = (decoding.decode(bytes(config.spec), _Steering) for config in (old, new))
    return before != after


def _same_heads(old: ImageStream, new: ImageStream) -> bool:
    """A new spec begins a wait for an import, and one that finds the image which the tag had ends it."""

    def heads(stream: ImageStream) -> object:
        status = stream.status
        return stream.metadata.generation, status.observed_generation, status.tags, status.observed_tags

    return heads(old) == heads(new)


def cache_of(caches: Caches, kind: Kind) -> Informer[Any]:
    cache: Informer[Any] = getattr(caches, kind)
    return cache


def _is_uneventful(before: Pod | None, pod: Pod) -> bool:
    """Between rollouts, a pod that starts well reaches us through its RC's status.

    Pods matter for themselves when they are gone (Recreate) or have something to report (diagnosis).
    With no readiness probe, a crash may show in nothing but the count of restarts.
    """
    if pod.restarts > (before.restarts if before else 0):
        return False
    return pod.ready or all(condition.status == "True" for condition in pod.status.conditions)


def _configs_of_revision(revision: Revision) -> list[Key]:
    meta = revision.metadata
    found = [owner.name for owner in meta.owner_references if owner.controller and owner.kind == KIND]
    # An unrelated RC matters too, if it holds the name that a DC needs.
    found.append(meta.labels.get(names.CONFIG_NAME) or meta.name.rpartition("-")[0])
    return [(meta.namespace, name) for name in found if name]


def _services_of_policy(stored: StoredPolicy) -> list[Key]:
    wanted = policy.read(stored)
    named = wanted.services if isinstance(wanted, Policy) else ()
    return [(stored.metadata.namespace, name) for name in (*named, *stored.status.pinned_services)]


def _config_of_pod(pod: Pod) -> list[Key]:
    return [(pod.metadata.namespace, pod.metadata.labels.get(names.CONFIG_LABEL, ""))]


def _config_of_job_pod(pod: Pod) -> list[Key]:
    labels = pod.metadata.labels
    revision = labels.get(names.DEPLOYER_POD_FOR) or labels.get(names.REHEARSAL_FOR, "")
    return [(pod.metadata.namespace, revision.rpartition("-")[0])]


def _streams_of_config(config: StoredConfig) -> list[Key]:
    return [(tag.namespace, tag.stream) for tag in (*tags.followed(config)[0], *shortnames.mentioned(config))]
