"""Pull secrets: both Docker formats, which entry fits a repository, and a short memory for each namespace."""

import asyncio
import base64
import fnmatch
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import structlog
from cachetools import TTLCache

from apis import loose
from apis.meta import Object
from controller.images.repository import Credential, Repository
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError
from triggers.hosts import Hosts

log = structlog.get_logger()

EXCLUDE = "openshift.io/image.excludeSecret"
SECRET_KEYS = {"kubernetes.io/dockerconfigjson": ".dockerconfigjson", "kubernetes.io/dockercfg": ".dockercfg"}
REMEMBER_SECONDS = 60
MAX_NAMESPACES = 10_000
MAX_TRIED = 100


class Entry(NamedTuple):
    host: str
    path: str
    credential: Credential


class _Secret(Object, frozen=True):
    data: dict[str, bytes] = msgspec.field(default_factory=dict)


def parse_config(data: bytes) -> list[Entry]:
    """The usable entries of a `config.json` or of the older `.dockercfg`."""
    try:
        config = msgspec.json.decode(data, type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return []
    entries = []
    for key, value in loose.mapping(config.get("auths", config)).items():
        host, _, path = key.rpartition("://")[2].partition("/")
        if path.partition("/")[0] in ("v1", "v2"):
            path = path[2:]
        if host and (credential := _credential(loose.mapping(value))):
            entries.append(Entry(Hosts().normalise_host(host), path.strip("/"), credential))
    return entries


def _credential(entry: loose.Json) -> Credential | None:
    try:
        username, colon, password = (
            base64.b64decode(loose.text(entry.get("auth")) + "==").decode().partition(":")
        )
    except ValueError:
        colon = ""
    if not colon:
        username, password = loose.text(entry.get("username")), loose.text(entry.get("password"))
    return Credential(username, password) if username or password else None


def matching(entries: Iterable[Entry], hosts: Iterable[str], path: str) -> list[Credential]:
    """The credentials for a repository under any of its host's names, the most specific first."""
    names = [Hosts().normalise_host(host) for host in hosts]
    found = [
        entry
        for entry in entries
        if any(_host_fits(entry.host, name) for name in names)
        and (not entry.path or f"{path}/".startswith(f"{entry.path}/"))
    ]
    found.sort(key=lambda entry: (-len(entry.path), "*" in entry.host))
    return list(dict.fromkeys(entry.credential for entry in found))[:MAX_TRIED]


def _host_fits(pattern: str, host: str) -> bool:
    if "*" not in pattern:
        return pattern == host
    # As for the kubelet, a star stays within one label, and the port must be the same.
    (pattern, _, wanted_port), (host, _, port) = pattern.partition(":"), host.partition(":")
    patterns, labels = pattern.split("."), host.split(".")
    return (
        port == wanted_port and len(patterns) == len(labels) and all(map(fnmatch.fnmatch, labels, patterns))
    )


class PullSecrets:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._reads: TTLCache[str, tuple[float, asyncio.Task[list[Entry]]]] = TTLCache(
            MAX_NAMESPACES, REMEMBER_SECONDS
        )

    async def find(
        self, namespace: str, repository: Repository, written_host: str, max_age_seconds: float
    ) -> list[Credential]:
        read = self._reads.get(namespace)
        if read is None or (read[1].done() and time.monotonic() - read[0] > max_age_seconds):
            read = self._reads[namespace] = time.monotonic(), asyncio.create_task(self._read(namespace))
            # Otherwise credentials would stay in memory until the next look-up.
            asyncio.get_running_loop().call_later(REMEMBER_SECONDS + 1, self._reads.expire)
        try:
            entries = await asyncio.shield(read[1])
        except ApiError:
            if self._reads.get(namespace) is read:
                self._reads.pop(namespace, None)
            raise
        return matching(entries, (repository.host, written_host), repository.path)

    async def _read(self, namespace: str) -> list[Entry]:
        entries = []
        for kind, key in SECRET_KEYS.items():
            try:
                secrets = await self._client.list_all(
                    resources.SECRETS, namespace, _Secret, fields=f"type={kind}"
                )
            except ApiError as error:
                if error.status != 403:
                    raise
                log.warning("not allowed to list pull secrets; importing without them", namespace=namespace)
                return []
            for secret in secrets:
                if secret.metadata.annotations.get(EXCLUDE) != "true":
                    entries += parse_config(secret.data.get(key, b""))
        return entries
