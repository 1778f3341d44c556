"""Guesses the template that a patch will make, so that its dry run need not wait for the DC to be read.

A guess decides nothing. Its dry run counts only if the real template turns out to be the very same.
"""

import msgspec
from cachetools import LRUCache

from apis.loose import Json, mapping
from apis.strategic_merge import Schema
from controller.gateway import bodies, work
from controller.gateway.refusals import Refusal
from controller.kube.resources import CONFIGS

MAX_BYTES = 4 << 20
_ENTRY_BYTES = 512


class Foresight:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._seen: LRUCache[tuple[str, str], bytes] = LRUCache(MAX_BYTES, lambda v: len(v) + _ENTRY_BYTES)

    def remember(self, stored: Json) -> None:
        """Takes any answer of the API server, and keeps a small DC's labels and template."""
        if stored.get("kind") != CONFIGS.kind:
            return
        metadata, template = stored["metadata"], mapping(stored.get("spec")).get("template")
        kept = {"metadata": {"labels": metadata.get("labels")}, "spec": {"template": template}}
        key, data = (metadata["namespace"], metadata["name"]), msgspec.json.encode(kept)
        self._seen.pop(key, None)
        if not work.is_heavy(data):
            self._seen[key] = data

    def guess(self, namespace: str, name: str, patch: object, content_type: str) -> Json | None:
        """As much of the patched DC as a dry run needs. None if its template is unknown or would stay."""
        data = self._seen.get((namespace, name))
        if not (data and mapping(mapping(patch).get("spec")).get("template")):
            return None
        before = msgspec.json.decode(data)
        try:
            after = bodies.patched(before, patch, content_type, self._schema)
        except Refusal:
            return None
        return None if mapping(after.get("spec")).get("template") == before["spec"]["template"] else after
