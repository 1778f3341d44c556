"""Judges where a redirect leads: whether a credential may go along, and which repository is there."""

import posixpath
import re
from urllib.parse import unquote

from yarl import URL

from apis import imageref
from apis.imageref import ImageRef
from controller.images.repository import Repository
from controller.images.transport import same_origin

_QUESTION = r"(?:manifests|blobs|tags|referrers)/[A-Za-z0-9_][A-Za-z0-9_.:-]*"
_API_PATH = re.compile(r"/v2/(.+)/((?:manifests|blobs|tags|referrers)/[^/]+)", re.IGNORECASE | re.DOTALL)


def is_home(repository: Repository, asked: URL, url: URL) -> bool:
    """Whether the repository's credential may go to `url`. A lent one takes the path's plain spelling."""
    own_path = f"/v2/{re.escape(repository.path)}/{_QUESTION}"
    return same_origin(url, asked) and not (repository.lent and not re.fullmatch(own_path, url.raw_path))


def repository_at(url: URL) -> ImageRef | None:
    """The repository that the most lenient of servers would read from the URL."""
    found = _API_PATH.fullmatch(_lenient(url.raw_path))
    return ImageRef(url.host_port_subcomponent or "", found[1].lower()) if found else None


def moved_to(asked: URL, url: URL) -> ImageRef | None:
    """The repository at `url`, if that is plainly the same question put to another one."""
    target, question = repository_at(url), "/".join(asked.raw_parts[-2:])
    if target and imageref.is_path(target.path) and url.raw_path == f"/v2/{target.path}/{question}":
        return target
    return None


def _lenient(path: str) -> str:
    # A proxy and the registry behind it may each decode once.
    return posixpath.normpath("/" + unquote(unquote(path)).replace("\\", "/").lstrip("/"))
