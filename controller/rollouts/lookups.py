"""Answers the questions of a plan, and resolves its trigger tags."""

import time
from typing import Any

from apis import names
from apis.core import Pod, Revision
from apis.deploymentconfig import DeploymentConfig
from apis.imagestream import ImageStream
from apis.meta import Object, View
from controller.kube import resources
from controller.kube.errors import ApiError, Unavailable
from controller.kube.store import Key
from controller.rollouts import tagging
from controller.rollouts.caches import Caches
from controller.rollouts.prometheus import Prometheus
from controller.rollouts.world import LiveConfig, LivePolicy, LiveRevisions, LiveStream
from controller.runtime import Runtime
from strategies.actions import AccountExists, LivePods, LiveRevision, PodWarning, Question, TagImages
from strategies.checks import Measure
from triggers import tags
from triggers.tags import Head, TagRef

WARNING_SECONDS = 10
MAX_WARNINGS = 1000


class _Event(View, frozen=True):
    reason: str = ""
    message: str = ""
    last_timestamp: str | None = None


class Lookups:
    def __init__(self, runtime: Runtime, caches: Caches, prometheus: Prometheus) -> None:
        self._prometheus = prometheus
        self._runtime = runtime
        self._client = runtime.client
        self._caches = caches
        self._warnings: dict[str, tuple[float, str]] = {}

    async def answer(self, key: Key, question: Question) -> Any:
        client, caches, (namespace, name) = self._client, self._caches, key
        match question:
            case LiveConfig():
                return await caches.configs.reread(client, namespace, name)
            case LivePolicy():
                return await caches.policies.reread(client, namespace, name)
            case Measure():
                return self._prometheus.sample(key, question)
            case LiveRevision():
                return await caches.revisions.reread(client, namespace, question.name)
            case LiveRevisions():
                selector = f"{names.CONFIG_NAME}={name}"
                found = await client.list_all(resources.REVISIONS, namespace, Revision, labels=selector)
                return [caches.revisions.take(revision) for revision in found]
            case LiveStream():
                return await caches.streams.reread(client, question.namespace, question.name)
            case LivePods():
                return await client.list_all(
                    resources.PODS, namespace, Pod, labels=f"{names.CONFIG_LABEL}={name}"
                )
            case AccountExists():
                return (
                    await client.get(resources.SERVICE_ACCOUNTS, namespace, question.name, Object) is not None
                )
            case PodWarning():
                return await self._warning(namespace, question.uid)
            case TagImages():
                return await tagging.tag_images(self._runtime, namespace, question)
        raise TypeError(f"no answer for {type(question).__name__}")

    async def heads(
        self, config: DeploymentConfig, answers: dict[Question, Any]
    ) -> tuple[dict[TagRef, Head], bool]:
        """Each trigger's image, and whether any of them can change without an event to tell us."""
        namespace, account = config.metadata.namespace, config.spec.service_account
        heads, unwatched = {}, False
        for trigger in config.spec.image_triggers:
            tag = TagRef.of(trigger.source, namespace)
            if not await self._runtime.access.may_read_stream(namespace, account, tag.namespace, tag.stream):
                heads[tag], unwatched = tags.denied(tag, namespace, account), True
            elif self._caches.streams.covers(tag.namespace):
                heads[tag] = tags.resolve(tag, self._caches.streams.get(tag.namespace, tag.stream))
            else:
                heads[tag], unwatched = await self._foreign_head(tag, answers), True
        return heads, unwatched

    async def _foreign_head(self, tag: TagRef, answers: dict[Question, Any]) -> Head:
        """For a stream in a namespace that another shard serves."""
        question = LiveStream(tag.namespace, tag.stream)
        try:
            if question not in answers:
                answers[question] = await self._client.get(
                    resources.STREAMS, tag.namespace, tag.stream, ImageStream
                )
        except Unavailable:
            raise
        except ApiError:
            return Head(
                why_not=f"the controller may not read ImageStreams in {tag.namespace}; grant it `get` there"
            )
        return tags.resolve(tag, answers[question])

    async def _warning(self, namespace: str, uid: str) -> str:
        read_at, message = self._warnings.pop(uid, (float("-inf"), ""))
        # An event can come a moment after the status that it explains, so no answer is kept only briefly.
        if time.monotonic() - read_at > (WARNING_SECONDS if message else 1):
            try:
                fields = f"involvedObject.uid={uid},type=Warning"
                events = await self._client.list_all(resources.EVENTS, namespace, _Event, fields=fields)
            except ApiError:
                # The detail is a nicety: a rollout must still be able to fail without it.
                events = []
            useful = [event for event in events if event.reason not in ("BackOff", "MissingClusterDNS")]
            newest = max(useful, key=lambda event: event.last_timestamp or "", default=_Event())
            read_at, message = time.monotonic(), newest.message or message
        self._warnings[uid] = read_at, message
        if len(self._warnings) > MAX_WARNINGS:
            del self._warnings[next(iter(self._warnings))]
        return message
