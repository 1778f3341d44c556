"""Tries a namespace's credentials for a repository in turn, as the kubelet does, and remembers the winner."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import structlog
from cachetools import LRUCache

from controller.images import credentials
from controller.images.errors import Redirected, RegistryError
from controller.images.repository import Repository
from controller.kube.client import Client
from controller.serving import StartupError

T = TypeVar("T")
log = structlog.get_logger()

FRESH_SECRETS_SECONDS = 1
MAX_WINNERS = 50_000
# Another credential may fare better with these. The first says the most about the repository.
_REASONS = ("TooManyRequests", "InternalError", "NotFound", "Unauthorized", "Forbidden", "BadRequest")


class Keyring:
    def __init__(self, client: Client, auth_file: str) -> None:
        self._auth_file = auth_file
        self._secrets = credentials.PullSecrets(client)
        # Hashes, so that no credential stays in memory for this.
        self._winners: LRUCache[tuple[str, Repository], int] = LRUCache(MAX_WINNERS)
        self._reported = ""
        if auth_file and (fault := _read(auth_file)[1]):
            raise StartupError(f"--registry-auth-file {auth_file} {fault}")

    async def search(
        self,
        namespace: str,
        repository: Repository,
        written_host: str,
        action: Callable[[Repository], Awaitable[T]],
        *,
        is_own: bool,
    ) -> T:
        """The first success of `action`. `is_own`: it is the namespace's, in the cluster registry."""
        key, ours = (namespace, repository), self._as_controller(repository) if is_own else []
        winner = self._winners.get(key)
        failures: dict[Repository, RegistryError] = {}

        def is_missing() -> bool:
            return any(error.reason == "NotFound" for tried, error in failures.items() if tried.credential)

        for max_age_seconds in (None, credentials.REMEMBER_SECONDS, FRESH_SECRETS_SECONDS):
            if max_age_seconds is None:
                # The usual look-up in the cluster registry reads no Secret.
                marks = _marked(ours or [repository])
                if not is_own or (winner is not None and winner not in marks.values()):
                    continue
            elif max_age_seconds == FRESH_SECRETS_SECONDS and not _wants_new_secrets(failures, is_own):
                break
            else:
                found = await self._secrets.find(namespace, repository, written_host, max_age_seconds)
                marks = _marked([*ours, *(replace(repository, credential=c) for c in found), repository])
            for attempt in sorted(marks, key=lambda attempt: marks[attempt] != winner):
                if attempt in failures or (not attempt.credential and is_missing()):
                    continue
                try:
                    result = await action(attempt)
                except RegistryError as error:
                    if isinstance(error, Redirected) or error.reason not in _REASONS:
                        raise
                    failures[attempt] = error
                else:
                    self._winners[key] = marks[attempt]
                    return result
        raise most_telling(failures)

    def _as_controller(self, repository: Repository) -> list[Repository]:
        """With each of our own credentials. A tenant's `insecure` must not expose them."""
        if not self._auth_file:
            return []
        # Read each time, so that a mounted Secret can rotate.
        entries, fault = _read(self._auth_file)
        if not (fault or any(credentials.matching([e], (repository.host,), e.path) for e in entries)):
            fault = f"has no credential for {repository.host}; check its server's name"
        if fault and fault != self._reported:
            log.warning(f"--registry-auth-file {self._auth_file} {fault}")
        self._reported = fault
        own = credentials.matching(entries, (repository.host,), repository.path)
        return [replace(repository, credential=credential, insecure=False, lent=True) for credential in own]


def _read(auth_file: str) -> tuple[list[credentials.Entry], str]:
    """Its entries, or why it has none."""
    try:
        entries = credentials.parse_config(Path(auth_file).read_bytes())
    except OSError as error:
        return [], f"cannot be read: {error.strerror}; check the path"
    fault = "holds no credential; it must be Docker's config.json with `auths`, as no helper or store is used"
    return entries, "" if entries else fault


def _marked(attempts: list[Repository]) -> dict[Repository, int]:
    """Going without a credential stays the winner only until there is a new one to try."""
    everything = hash(tuple(attempts))
    return {attempt: hash(attempt) if attempt.credential else everything for attempt in attempts}


def _wants_new_secrets(failures: Mapping[Repository, RegistryError], is_own: bool) -> bool:
    """A tag that is missing from the namespace's own repository is too common to list Secrets for."""
    reason = most_telling(failures).reason
    return reason in ("Unauthorized", "Forbidden", "BadRequest") or (reason == "NotFound" and not is_own)


def most_telling(failures: Mapping[Repository, RegistryError]) -> RegistryError:
    """One failure for all. What a credential was told counts before what nobody was told."""

    def rank(tried: Repository) -> tuple[bool, int, bool]:
        error = failures[tried]
        position = _REASONS.index(error.reason)
        is_passing = error.reason in ("TooManyRequests", "InternalError")
        return not (tried.credential or is_passing), position, not error.hidden_from

    error = failures[min(failures, key=rank)]
    if error.reason not in ("Unauthorized", "Forbidden"):
        return error
    accounts = sorted({account for each in failures.values() for account in each.hidden_from})
    return RegistryError(error.reason, error.message, hidden_from=tuple(accounts))
