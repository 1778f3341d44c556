"""Decides when two spellings name the same registry or the same image."""

from collections.abc import Iterable
from dataclasses import dataclass

from apis import imageref

DOCKER_HUB = "docker.io"
_DOCKER_HUB_NAMES = frozenset({"", "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"})


@dataclass(frozen=True, slots=True)
class Hosts:
    """Registry host normalisation, with the operator's `--registry-alias` pairs."""

    aliases: tuple[tuple[str, str], ...] = ()
    """Normalised (from, to) pairs, with chains already followed to their end."""

    @classmethod
    def from_aliases(cls, aliases: Iterable[str]) -> "Hosts":
        targets: dict[str, str] = {}
        for alias in aliases:
            source, _, target = (part.strip() for part in alias.partition("="))
            if not (imageref.is_host(source) and imageref.is_host(target)):
                raise ValueError(
                    f"registry alias {alias!r} is not two hosts; write FROM=TO with no scheme or path, "
                    "such as 172.30.1.1:5000=registry.example.com"
                )
            source, target = _plain_spelling(source), _plain_spelling(target)
            if source != target and targets.setdefault(source, target) != target:
                raise ValueError(
                    f"registry alias {source} points at both {targets[source]} and {target}; keep one of them"
                )
        return cls(tuple((source, _end_of_chain(source, targets)) for source in sorted(targets)))

    def normalise_host(self, host: str) -> str:
        """One spelling for a `host[:port]`. No host means Docker Hub."""
        host = _plain_spelling(host)
        for source, target in self.aliases:
            if source == host:
                return target
        return host

    def normalise(self, image: str) -> str:
        """`host/path@digest` or `host/path:tag`. What is not a reference comes back stripped."""
        text = image.strip() if isinstance(image, str) else ""
        try:
            reference = imageref.parse(text)
        except imageref.InvalidReference:
            return text
        host = self.normalise_host(reference.registry)
        path = reference.path
        if host == DOCKER_HUB and "/" not in path:
            path = f"library/{path}"
        if reference.digest:
            return f"{host}/{path}@{reference.digest}"
        return f"{host}/{path}:{reference.tag or 'latest'}"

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
    chain = [source]
    while (following := targets.get(chain[-1])) is not None:
        if following in chain:
            circle = " -> ".join([*chain, following])
            raise ValueError(f"registry aliases form a circle ({circle}); point them all at one name")
        chain.append(following)
    return chain[-1]
