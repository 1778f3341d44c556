"""Shortens the `managedFields` of the RCs that we make.

Our entry lists every field of the pod template, and the API server works through it at each of the twenty
status writes of a rollout. That is nearly half of their cost. The server insists on the entry when an
object is created, so it is cut in our next patch, and only while nobody else has written to the RC.
"""

from cachetools import LRUCache

from apis import names, patches
from apis.core import Revision
from apis.meta import Json, View
from controller.kube import decoding

MAX_REMEMBERED = 2000
_PATH = "/metadata/managedFields"
_OURS = {
    "manager": names.FIELD_MANAGER,
    "operation": "Update",
    "apiVersion": "v1",
    "fieldsType": "FieldsV1",
    "fieldsV1": {"f:spec": {"f:replicas": {}}},
}


class _Entry(View, frozen=True):
    manager: str = ""


class _ManagedMeta(View, frozen=True):
    uid: str = ""
    managed_fields: tuple[_Entry, ...] = ()


class _Managed(View, frozen=True):
    metadata: _ManagedMeta = _ManagedMeta()


class Slimming:
    """An RC that it forgets, as in a restart, just keeps its long entry."""

    def __init__(self) -> None:
        self._unslimmed: LRUCache[str, bool] = LRUCache(MAX_REMEMBERED)

    def created(self, answer: bytes) -> None:
        meta = decoding.decode(answer, _Managed).metadata
        if meta.managed_fields == (_Entry(names.FIELD_MANAGER),):
            self._unslimmed[meta.uid] = True

    def operations(self, revision: Revision) -> list[Json]:
        """To go with a patch of `revision`. They are given once, so a conflict over them does not repeat."""
        if not (revision.status.observed_generation and self._unslimmed.pop(revision.metadata.uid, False)):
            return []
        # The second entry is the RC controller's, for the status. Its next write makes a new one.
        only_those_two = [*[patches.remove(f"{_PATH}/0")] * 2, patches.expect(_PATH, [])]
        return [*only_those_two, patches.add(_PATH, [_OURS])]
