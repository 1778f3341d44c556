"""Reads the streams behind short image names for `apply`, and puts their images into workloads."""

import asyncio
import time

import msgspec

from apis import podspec
from apis.imagestream import ImageStream
from apis.loose import Json, mapping, text
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.resources import RULES, STREAMS
from rollkeeper.manifests import localnames, uses
from triggers import gathering
from triggers.tags import TagRef

# A new stream takes the tags that the cluster registry already has, and nothing tells when it is done.
LISTING_SECONDS = 3
POLL_SECONDS = 0.1

_Key = tuple[str, str]


class NameResolver:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._foreseen: dict[_Key, ImageStream] = {}
        self._read: dict[_Key, ImageStream | None] = {}
        self._unreadable: set[_Key] = set()
        self._new: set[_Key] = set()
        self._waiting_since: float | None = None
        self._stored_rules: dict[str, dict[str, Json]] = {}
        self._foreseen_rules: dict[str, dict[str, Json]] = {}

    def foresee(self, stream: Json, live: Json | None) -> None:
        """Take a stream of the same input, as it will be once it is applied."""
        meta, before = stream["metadata"], mapping(live)
        key = (meta["namespace"], text(meta.get("name")))
        generation = mapping(before.get("metadata")).get("generation", 0)
        if not live or stream.get("spec") != live.get("spec"):
            generation += 1
        if not live:
            self._new.add(key)
        metadata = {"namespace": key[0], "name": key[1], "generation": generation}
        try:
            self._foreseen[key] = msgspec.convert({**stream, "metadata": metadata}, ImageStream)
        except msgspec.ValidationError:
            # The server's dry run names the field.
            self._foreseen.pop(key, None)

    def foresee_rule(self, rule: Json) -> None:
        """Take a ReleaseRule of the same input."""
        self._foreseen_rules.setdefault(uses.namespace_of(rule), {})[uses.name_of(rule)] = rule

    async def resolve(self, obj: Json, live: Json | None, *, dry_run: bool) -> tuple[str, ...]:
        """Changes `obj` in place, and returns the warnings."""
        streams, named = {}, localnames.of_workload(obj).values()
        for tag in named:
            if stream := await (self._expected(tag) if dry_run else self._settled(obj, tag)):
                streams[tag.stream] = stream
        unreadable = [tag.stream for tag in named if (tag.namespace, tag.stream) in self._unreadable]
        naming = localnames.decide(obj, live, streams, unreadable=unreadable, foreseeing=dry_run)
        rules = await self._rules(uses.namespace_of(obj)) if naming.images else ()
        unruled = localnames.unruled(obj, live, naming, rules)
        for container in podspec.containers_of(uses.pod_of(obj)):
            if image := naming.images.get(text(container.get("name"))):
                container["image"] = image
        return (*naming.warnings, *unruled)

    async def _rules(self, namespace: str) -> list[Json]:
        if namespace not in self._stored_rules:
            try:
                found = await self._client.list_all(RULES, namespace, dict)
            except ApiError as error:
                if error.status not in (403, 404):
                    raise
                found = []
            self._stored_rules[namespace] = {uses.name_of(rule): rule for rule in found}
        return list((self._stored_rules[namespace] | self._foreseen_rules.get(namespace, {})).values())

    async def _expected(self, tag: TagRef) -> ImageStream | None:
        key = (tag.namespace, tag.stream)
        return self._foreseen.get(key) or await self._stream(key)

    async def _settled(self, obj: Json, tag: TagRef) -> ImageStream | None:
        """Once its import has ended. All of an apply's waits share one time limit."""
        key = (tag.namespace, tag.stream)
        while (stream := await self._stream(key)) and (head := localnames.head_for(obj, tag, stream)):
            if localnames.is_coming(head, stream):
                patience = gathering.IMPORT_SECONDS
            elif key in self._new and not (head.image or head.declared):
                patience = LISTING_SECONDS
            else:
                break
            self._waiting_since = self._waiting_since or time.monotonic()
            if time.monotonic() >= self._waiting_since + patience:
                break
            await asyncio.sleep(POLL_SECONDS)
            del self._read[key]
        return stream

    async def _stream(self, key: _Key) -> ImageStream | None:
        if key not in self._read:
            try:
                self._read[key] = await self._client.get(STREAMS, *key, ImageStream)
            except ApiError as error:
                if error.status != 403:
                    raise
                self._read[key] = None
                self._unreadable.add(key)
        return self._read[key]
