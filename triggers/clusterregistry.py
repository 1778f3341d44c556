"""The cluster registry, `HOST[/PREFIX]`: which of a host's repositories belong to which namespace."""

import re
from dataclasses import dataclass, replace
from typing import Self

from apis import imageref
from apis.imageref import ImageRef
from triggers import sources
from triggers.hosts import DOCKER_HUB, Hosts

_EXAMPLE = "write HOST[:PORT][/PREFIX], such as registry.example.com or ghcr.io/acme"


@dataclass(frozen=True, slots=True)
class ClusterRegistry:
    """With no host, there is none and it holds nothing."""

    host: str = ""
    prefix: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`, which never quotes the text: a pasted URL may hold a password."""
        if not text:
            return cls()
        host, slash, prefix = text.partition("/")
        if "@" in text:
            raise ValueError(f"it takes no credential or digest; {_EXAMPLE}")
        # In an image reference, a first word with no dot or port is part of a Docker Hub name.
        if not (imageref.is_host(host) and ("." in host or ":" in host or host.lower() == "localhost")):
            raise ValueError(f"it must start with a host that has a dot or a port; {_EXAMPLE}")
        if slash and not imageref.is_path(prefix):
            raise ValueError(
                "the prefix must be lower-case letters and digits, joined by '/', '.', '_' or dashes, "
                f"with no tag; {_EXAMPLE}"
            )
        if len(f"{text}/a/a") > imageref.MAX_REPOSITORY_LENGTH:
            raise ValueError("it leaves no room for a namespace and a stream; use a shorter prefix")
        if prefix and Hosts().normalise_host(host) == DOCKER_HUB:
            raise ValueError(
                "Docker Hub has no room for a prefix, as its names are only ACCOUNT/REPOSITORY; write "
                "docker.io and name the namespace after the account, or follow its images with spec.tags"
            )
        return cls(host, prefix)

    def direct(self, hosts: Hosts, image: ImageRef) -> ImageRef | None:
        """The image under the registry's own name, if it is on that host under any of its names."""
        name, root = f"{hosts.root(image.registry)}/{image.path}", f"{hosts.root(self.host)}/"
        if not (self.host and name.startswith(root)):
            return None
        return Hosts().locate(replace(image, registry=self.host, path=name.removeprefix(root)))

    def path_of(self, hosts: Hosts, image: ImageRef) -> str:
        """What follows the prefix, such as `shop/web`, or "" for an image that is not below it."""
        found, above = self.direct(hosts, image), f"{self.prefix}/" if self.prefix else ""
        return found.path.removeprefix(above) if found and found.path.startswith(above) else ""

    def owner(self, hosts: Hosts, image: ImageRef) -> tuple[str, str]:
        """The namespace that an image's repository belongs to and the rest of its name, or two blanks."""
        namespace, _, rest = self.path_of(hosts, image).partition("/")
        return (namespace, rest) if rest else ("", "")

    def stream(self, hosts: Hosts, image: ImageRef) -> tuple[str, str] | None:
        """The namespace and name of the stream that a push of this image concerns."""
        key = self.owner(hosts, image)
        return key if all(map(sources.is_object_name, key)) else None


def tidy(typed: str) -> str:
    """Forgives a scheme, the API's `/v2/` after one, slashes at the end and capitals in the prefix."""
    text = re.sub(r"(?i)^https?://([^/]*)(/v[12](?=/|$))?", r"\1", typed.strip())
    host, slash, prefix = (text.rstrip("/") or typed.strip()).partition("/")
    return host + slash + prefix.lower()
