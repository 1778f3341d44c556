"""Image references of the form `[host[:port]/]path[:tag][@digest]`."""

import re
from dataclasses import dataclass
from functools import lru_cache

MAX_REPOSITORY_LENGTH = 255
_MAX_REFERENCE_LENGTH = 1024

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*\.?|\[[0-9A-Fa-f:.]+\])(?::([0-9]{{1,5}}))?")
_PATH_COMPONENT = re.compile(r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*")
_TAG = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")


class InvalidReference(ValueError):
    """The text is not an image reference. The message says why."""


@dataclass(frozen=True, slots=True)
class ImageRef:
    """A reference as written: absent parts are empty, and no default is filled in."""

    registry: str = ""
    path: str = ""
    tag: str = ""
    digest: str = ""

    @property
    def repository(self) -> str:
        return f"{self.registry}/{self.path}" if self.registry else self.path

    def __str__(self) -> str:
        tag = f":{self.tag}" if self.tag else ""
        digest = f"@{self.digest}" if self.digest else ""
        return f"{self.repository}{tag}{digest}"


def is_host(text: str) -> bool:
    """Whether the text is a host name or an IP address, with or without a port."""
    match = _HOST.fullmatch(text) if len(text) <= MAX_REPOSITORY_LENGTH else None
    return match is not None and (match[1] is None or 0 < int(match[1]) < 65536)


def is_path(text: str) -> bool:
    """Whether the text is a repository's name without its host, or the first parts of one."""
    return len(text) <= MAX_REPOSITORY_LENGTH and all(map(_PATH_COMPONENT.fullmatch, text.split("/")))


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(text) is not None


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def parse(text: object) -> ImageRef:
    """Split a reference. A lone `my.app:1` is an image, as for a container runtime."""
    if not isinstance(text, str):
        raise InvalidReference(f"an image reference must be text, not {type(text).__name__}")
    if len(text) > _MAX_REFERENCE_LENGTH:
        raise InvalidReference(f"the image reference is longer than {_MAX_REFERENCE_LENGTH} characters")
    return _parse(text)


def digest_of(text: object) -> str:
    """The reference's digest, or "" if it has none or is not a reference."""
    try:
        return parse(text).digest
    except InvalidReference:
        return ""


@lru_cache(maxsize=4096)
def _parse(text: str) -> ImageRef:
    if not text.strip():
        raise InvalidReference("the image reference is empty")
    # These two are not echoed, because a pasted URL may hold a password.
    if "://" in text:
        raise InvalidReference("an image reference has no URL scheme such as https://")
    name, at, digest = text.partition("@")
    if at and not is_digest(digest):
        raise InvalidReference(
            "what follows '@' in an image reference must be a full sha256, sha384 or sha512 digest "
            "in lower-case hex"
        )

    def invalid(cause: str) -> InvalidReference:
        return InvalidReference(f"{text!r} is not an image reference: {cause}")

    if any(character.isspace() for character in text):
        raise invalid("it contains whitespace")
    tag = ""
    if name.rfind(":") > name.rfind("/"):
        name, _, tag = name.rpartition(":")
        if not is_tag(tag):
            raise invalid("a tag is 1 to 128 letters, digits, '_', '.' or '-', not starting with '.' or '-'")
    if len(name) > MAX_REPOSITORY_LENGTH:
        raise invalid(f"the repository name is longer than {MAX_REPOSITORY_LENGTH} characters")
    registry, slash, path = name.partition("/")
    if not (slash and ("." in registry or ":" in registry or registry.lower() == "localhost")):
        registry, path = "", name
    elif not is_host(registry):
        raise invalid(f"{registry!r} is not a host or host:port")
    for component in path.split("/"):
        if not _PATH_COMPONENT.fullmatch(component):
            raise invalid(
                f"the path component {component!r} must be lower-case letters and digits, "
                "joined by '.', '_', '__' or dashes"
            )
    return ImageRef(registry, path, tag, digest)
