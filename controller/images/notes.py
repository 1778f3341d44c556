"""The written form of a hint: `host/repository[:tag[@digest]]`, normalised, in an annotation of its own."""

import hashlib
from functools import lru_cache

from apis import imageref
from apis.imageref import ImageRef
from apis.imagestream import HINT_PREFIX, ImageStream
from triggers.hosts import Hosts


def text(hosts: Hosts, push: ImageRef) -> str:
    repository = split(hosts, push.repository)[0]
    return str(ImageRef(path=repository, tag=push.tag, digest=push.digest))


def split(hosts: Hosts, name: str) -> tuple[str, str]:
    """The normalised repository of a reference, and its tag as written. Both are empty for nonsense."""
    try:
        image = imageref.parse(name)
    except imageref.InvalidReference:
        return "", ""
    return _normalised(hosts, image.repository), image.tag


@lru_cache(maxsize=1024)
def _normalised(hosts: Hosts, repository: str) -> str:
    return hosts.normalise(repository).removesuffix(":latest")


def annotation(note: str, nonce: str) -> tuple[str, str]:
    """A key for each tag lets replicas write without conflict; the nonce makes a repeat a change."""
    return HINT_PREFIX + hashlib.sha256(note.partition("@")[0].encode()).hexdigest()[:16], f"{note} {nonce}"


def recorded(stream: ImageStream) -> dict[str, str]:
    return {key: value for key, value in stream.metadata.annotations.items() if key.startswith(HINT_PREFIX)}


def note_of(value: str) -> str:
    return value.partition(" ")[0]
