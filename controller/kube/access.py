"""Asks the API server what a tenant's service account may do, so that tenants never borrow our rights."""

import msgspec
from cachetools import TLRUCache

from apis import names
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError

ALLOWED_SECONDS = 30
DENIED_SECONDS = 3
MAX_REMEMBERED = 5000


class Access:
    def __init__(self, client: Client, shared_namespaces: tuple[str, ...]) -> None:
        self._client = client
        self._shared_namespaces = shared_namespaces
        self._verdicts: TLRUCache[tuple[str, ...], bool] = TLRUCache(
            MAX_REMEMBERED, lambda _, allowed, now: now + (ALLOWED_SECONDS if allowed else DENIED_SECONDS)
        )

    async def may_read_stream(self, namespace: str, account: str, stream_namespace: str, stream: str) -> bool:
        if stream_namespace == namespace or stream_namespace in self._shared_namespaces:
            return True
        return await self._review(
            namespace, account, "get", "imagestreams", "layers", stream_namespace, stream
        )

    async def may_write_tag(self, namespace: str, account: str, stream_namespace: str, tag_name: str) -> bool:
        """`tag_name` is `stream:tag`. Sharing a namespace's images gives no right to write them."""
        if stream_namespace == namespace:
            return True
        return await self._review(
            namespace, account, "update", "imagestreamtags", "", stream_namespace, tag_name
        )

    async def _review(self, *question: str) -> bool:
        if (allowed := self._verdicts.get(question)) is not None:
            return allowed
        namespace, account, verb, resource, subresource, target_namespace, name = question
        spec = {
            "user": f"system:serviceaccount:{namespace}:{account}",
            "groups": [
                "system:serviceaccounts",
                f"system:serviceaccounts:{namespace}",
                "system:authenticated",
            ],
            "resourceAttributes": {
                "verb": verb,
                "group": names.IMAGE_GROUP,
                "resource": resource,
                "subresource": subresource,
                "namespace": target_namespace,
                "name": name,
            },
        }
        try:
            # The local kind, because with --namespaces we may have no cluster-wide right.
            answer = await self._client.create(resources.LOCAL_REVIEWS, target_namespace, {"spec": spec})
            allowed = bool(msgspec.json.decode(answer)["status"].get("allowed"))
        except ApiError as error:
            # Either we have no rights in that namespace, or it cannot be the name of one.
            if error.status not in (400, 403, 404, 422):
                raise
            allowed = False
        self._verdicts[question] = allowed
        return allowed
