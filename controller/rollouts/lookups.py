"""Answers the questions of a plan, and resolves its trigger tags."""

from typing import Any, TypeVar, cast

from cachetools import LRUCache, TLRUCache

from apis import names
from apis.core import Pod, Revision
from apis.deploymentconfig import DeploymentConfig
from apis.imagestream import ImageStream
from apis.loose import Json, mapping, mappings
from apis.meta import Object, View
from controller import heads
from controller.kube import resources
from controller.kube.errors import ApiError
from controller.kube.store import Key
from controller.rollouts import tagging
from controller.rollouts.actions import LiveConfig, LivePolicy, LiveRevisions, LiveStream, SizeOwner
from controller.rollouts.caches import Caches
from controller.rollouts.copies import Compare, LiveSources
from controller.rollouts.prometheus import Prometheus
from controller.runtime import Runtime
from strategies.actions import AccountExists, LivePods, LiveRevision, PodWarning, TagImages
from strategies.checks import Measure
from strategies.steps import Question
from triggers.tags import Head, TagRef

A = TypeVar("A")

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
        # An event can come a moment after the status that it explains, so no answer is kept only briefly.
        self._warnings: TLRUCache[str, str] = TLRUCache(
            MAX_WARNINGS, lambda _, message, now: now + (WARNING_SECONDS if message else 1)
        )
        # An event expires while the fault that it explains goes on.
        self._last_warnings: LRUCache[str, str] = LRUCache(MAX_WARNINGS)

    async def answer(self, key: Key, question: Question[A]) -> A:
        return cast(A, await self._answer(key, question))

    async def _answer(self, key: Key, question: object) -> object:
        client, caches, (namespace, name) = self._client, self._caches, key
        match question:
            case LiveConfig():
                return _fitting(question, await caches.configs.reread(client, namespace, name))
            case SizeOwner():
                config = await client.get(resources.CONFIGS, namespace, name, dict)
                return _fitting(question, _size_owner(mapping(config)))
            case LivePolicy():
                return _fitting(question, await caches.policies.reread(client, namespace, name))
            case Measure():
                return _fitting(question, self._prometheus.sample(key, question))
            case LiveRevision():
                return _fitting(question, await caches.revisions.reread(client, namespace, question.name))
            case LiveRevisions():
                selector = f"{names.CONFIG_NAME}={name}"
                found = await client.list_all(resources.REVISIONS, namespace, Revision, labels=selector)
                return _fitting(question, [caches.revisions.take(revision) for revision in found])
            case LiveStream():
                return _fitting(
                    question, await caches.streams.reread(client, question.namespace, question.name)
                )
            case Compare():
                found_keys = (
                    await caches.sources.compare(client, namespace, question.pairs)
                    if caches.sources
                    else None
                )
                return _fitting(question, dict.fromkeys(question.pairs) if found_keys is None else found_keys)
            case LiveSources() if caches.sources:
                await caches.sources.reread(client, namespace, question.refs)
                return None
            case LivePods():
                selector = f"{names.CONFIG_LABEL}={name}"
                return _fitting(
                    question, await client.list_all(resources.PODS, namespace, Pod, labels=selector)
                )
            case AccountExists():
                account = await client.get(resources.SERVICE_ACCOUNTS, namespace, question.name, Object)
                return _fitting(question, account is not None)
            case PodWarning():
                return _fitting(question, await self._warning(namespace, question.uid))
            case TagImages():
                # Released as a question. The planner gives it as a write.
                return await tagging.tag_images(self._runtime, namespace, question)
        raise TypeError(f"no answer for {type(question).__name__}")

    async def heads(
        self, config: DeploymentConfig, answers: dict[Question[Any], Any]
    ) -> tuple[dict[TagRef, Head], bool]:
        """Each trigger's image, and whether any of them can change without an event to tell us."""
        namespace, streams = config.metadata.namespace, self._caches.streams

        async def read(*key: str) -> ImageStream | None:
            if streams.covers(key[0]):
                return streams.get(*key)
            # Another shard serves it.
            if (question := LiveStream(*key)) not in answers:
                answers[question] = await heads.from_server(self._client)(*key)
            return question.answer_in(answers)

        wanted = (TagRef.of(trigger.source, namespace) for trigger in config.spec.image_triggers)
        account = heads.Account(self._runtime.access, namespace, config.spec.service_account)
        found = await heads.resolve(wanted, read, account)
        return found, not heads.are_watched(found, streams.covers)

    async def _warning(self, namespace: str, uid: str) -> str:
        if (message := self._warnings.get(uid)) is not None:
            return message
        try:
            fields = f"involvedObject.uid={uid},type=Warning"
            events = await self._client.list_all(resources.EVENTS, namespace, _Event, fields=fields)
        except ApiError:
            # The detail is a nicety: a rollout must still be able to fail without it.
            events = []
        useful = [event for event in events if event.reason not in ("BackOff", "MissingClusterDNS")]
        newest = max(useful, key=lambda event: event.last_timestamp or "", default=_Event())
        message = newest.message or self._last_warnings.get(uid, "")
        self._warnings[uid] = self._last_warnings[uid] = message
        return message


def _size_owner(config: Json) -> int | None:
    for index, entry in enumerate(mappings(mapping(config.get("metadata")).get("managedFields"))):
        owned = mapping(mapping(entry.get("fieldsV1")).get("f:spec"))
        if entry.get("manager") == names.FIELD_MANAGER and "f:replicas" in owned:
            return index
    return None


def _fitting(question: Question[A], answer: A) -> object:
    """Has the type checker prove that an answer is of its question's type."""
    return answer
