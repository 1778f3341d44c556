"""Finds the image behind a trigger's tag: for DCs, annotated workloads, the gateway and the CLI."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import msgspec

from apis.causes import Cause
from apis.imagestream import ImageStream
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.resources import STREAMS
from triggers import tags
from triggers.tags import Head, TagRef

ReadStream = Callable[[str, str], Awaitable[ImageStream | None]]
"""Takes a namespace and a name."""


@dataclass(frozen=True)
class Account:
    """The service account on whose behalf tags are read, when the rights in use are ours."""

    access: Access
    namespace: str
    name: str


def from_server(client: Client) -> ReadStream:
    return partial(client.get, STREAMS, view=ImageStream)


async def resolve(
    wanted: Iterable[TagRef], read: ReadStream, account: Account | None = None
) -> dict[TagRef, Head]:
    """Each stream is read once. The tags of one that may not be read get the cause `IMAGE_ACCESS`."""
    by_stream: dict[tuple[str, str], list[TagRef]] = {}
    for tag in wanted:
        by_stream.setdefault((tag.namespace, tag.stream), []).append(tag)
    heads: dict[TagRef, Head] = {}
    for key, group in by_stream.items():
        if account and not await account.access.may_read_stream(account.namespace, account.name, *key):
            heads |= {tag: tags.denied(tag, account.namespace, account.name) for tag in group}
            continue
        try:
            stream = await read(*key)
        except ApiError as error:
            if error.status != 403:
                raise
            why_not = f"the controller may not read ImageStreams in {key[0]}; grant it `get` there"
            heads |= dict.fromkeys(group, Head(why_not=why_not, cause=Cause.IMAGE_ACCESS))
        except msgspec.ValidationError as error:
            why_not = f"its ImageStream cannot be read: {error}; correct that field"
            heads |= dict.fromkeys(group, Head(why_not=why_not))
        else:
            heads |= {tag: tags.resolve(tag, stream, account.namespace if account else "") for tag in group}
    return heads


def is_closed(head: Head) -> bool:
    return head.cause is Cause.IMAGE_ACCESS


def are_watched(heads: Mapping[TagRef, Head], covers: Callable[[str], bool]) -> bool:
    """Whether an event will tell of any change. None does of a new right, or of another shard's stream."""
    return all(covers(tag.namespace) and not is_closed(head) for tag, head in heads.items())
