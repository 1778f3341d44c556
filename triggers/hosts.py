"""Decides when two spellings name the same registry or the same image."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from apis import imageref
from apis.imageref import ImageRef

DOCKER_HUB = "docker.io"
_DOCKER_HUB_NAMES = frozenset({"", "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"})


@dataclass(frozen=True, slots=True)
class Hosts:
    """Registry host normalisation, with the operator's `--registry-alias` pairs."""

    aliases: tuple[tuple[str, str], ...] = ()
    """Normalised (from, to) pairs, with chains already followed to their end. `to` may have a path."""

    @classmethod
    def from_aliases(cls, aliases: Iterable[str]) -> "Hosts":
        targets: dict[str, str] = {}
        for alias in aliases:
            source, _, target = (part.strip().rstrip("/") for part in alias.partition("="))
            host, slash, prefix = target.partition("/")
            if not (
                imageref.is_host(source)
                and imageref.is_host(host)
                and (not slash or imageref.is_path(prefix))
            ):
                # A pasted URL may hold a password.
                shown = "" if "@" in alias else f" {alias!r}"
                raise ValueError(
                    f"registry alias{shown} is not two hosts; write FROM=TO or FROM=TO/PREFIX with no "
                    "scheme, such as 172.30.1.1:5000=registry.example.com"
                )
            source, target = _plain_spelling(source), _plain_spelling(host) + slash + prefix
            if source != target and targets.setdefault(source, target) != target:
                raise ValueError(
                    f"registry alias {source} points at both {targets[source]} and {target}; keep one of them"
                )
        return cls(tuple((source, _end_of_chain(source, targets)) for source in sorted(targets)))

    def normalise_host(self, host: str) -> str:
        """One spelling for a `host[:port]`. No host means Docker Hub."""
        return self.root(host).partition("/")[0]

    def root(self, host: str) -> str:
        """`host` or `host/prefix`: what stands before the path in the one spelling of a host's images."""
        host = _plain_spelling(host)
        for source, target in self.aliases:
            if source == host:
                return target
        return host

    def locate(self, image: ImageRef) -> ImageRef:
        """The image with one spelling of its host and path."""
        host, _, path = f"{self.root(image.registry)}/{image.path}".partition("/")
        if host == DOCKER_HUB and "/" not in path:
            path = f"library/{path}"
        return replace(image, registry=host, path=path)

    def normalise(self, image: str) -> str:
        """`host/path@digest` or `host/path:tag`. What is not a reference comes back stripped."""
        text = image.strip() if isinstance(image, str) else ""
        try:
            reference = self.locate(imageref.parse(text))
        except imageref.InvalidReference:
            return text
        if reference.digest:
            return f"{reference.repository}@{reference.digest}"
        return f"{reference.repository}:{reference.tag or 'latest'}"

    def identity(self, image: str) -> str:
        """Equal for the same image: its digest, wherever it is hosted, or else its normalised name."""
        digest = imageref.digest_of(image.strip()) if isinstance(image, str) else ""
        return digest or self.normalise(image)

    def same_image(self, a: str, b: str) -> bool:
        return a == b or self.identity(a) == self.identity(b)


def _plain_spelling(host: str) -> str:
    host = host.strip().lower() if isinstance(host, str) else ""
    name, colon, port = host.rpartition(":")
    if not (colon and port.isdigit()):
        name, port = host, ""
    name = name.removesuffix(".")
    if name.endswith(".svc.cluster.local"):
        name = name.removesuffix(".cluster.local")
    host = name if port in ("", "443") else f"{name}:{port}"
    return DOCKER_HUB if host in _DOCKER_HUB_NAMES else host


def _end_of_chain(source: str, targets: dict[str, str]) -> str:
    chain, path = [source], ""
    while (target := targets.get(chain[-1])) is not None:
        following, slash, prefix = target.partition("/")
        if following in chain:
            circle = " -> ".join([*chain, following])
            raise ValueError(f"registry aliases form a circle ({circle}); point them all at one name")
        chain.append(following)
        path = slash + prefix + path
    return chain[-1] + path
