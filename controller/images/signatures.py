"""Fetches an image's cosign signatures with a namespace's credentials, until one is by a wanted key."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from cachetools import LRUCache

from apis import imageref, loose
from apis.meta import Json
from controller.images.errors import Redirected, RegistryError
from controller.images.lookups import RegistryLookups
from controller.images.registry import Registry
from controller.images.repository import Repository
from controller.kube.aside import Aside
from triggers import signatures
from triggers.signatures import LegacySignature, SignatureCheck, SignatureFinding, SignatureResult

T = TypeVar("T")

# Both hold for each list: the referrers, the fallback tag and the legacy tag. So one cannot hide another.
MAX_CANDIDATES = 500
LIST_SECONDS = 30
_KEPT_PAYLOADS = 2
# The next entry of a list would fare no better.
_HOPELESS = ("Unreachable", "Timeout", "TooManyRequests", "Unauthorized", "Forbidden")

_aside = Aside()


async def check(lookups: RegistryLookups, wanted: SignatureCheck, *, urgent: bool = True) -> SignatureResult:
    """A fault of the registry is a result. Raises `ApiError` if the API server fails.

    A retry should not be `urgent`, so that it takes the places of polls.
    """
    if not imageref.digest_of(wanted.image):
        return SignatureResult(False, "is not named by its digest, so no signature can be for it")
    image = imageref.parse(wanted.image)

    async def search(repository: Repository) -> SignatureFinding:
        return await _Search(lookups.registry, repository, image.digest, wanted).run()

    try:
        finding = await lookups.call(wanted.namespace, image, search, insecure=wanted.insecure, urgent=urgent)
    except RegistryError as error:
        return signatures.unreadable(error.message)
    return finding.result()


class _Search:
    """One image's signatures, as one account sees them. It sends one request at a time, in its one place."""

    def __init__(
        self, registry: Registry, repository: Repository, digest: str, wanted: SignatureCheck
    ) -> None:
        self._registry = registry
        self._repository = repository
        self._digest = digest
        self._wanted = wanted
        self._best = SignatureFinding.UNSIGNED
        self._fault: RegistryError | None = None
        self._payloads: LRUCache[str, bytes] = LRUCache(_KEPT_PAYLOADS)

    async def run(self) -> SignatureFinding:
        """Raises `RegistryError` if the good signature may be among what could not be read."""
        # A registry that has gained the referrers API may still hold older bundles at the fallback tag.
        for read in (self._read_referrers, self._read_fallback_tag, self._read_legacy_tag):
            try:
                async with asyncio.timeout(LIST_SECONDS):
                    await read()
            except TimeoutError:
                self._note(RegistryError("Timeout", f"{self._repository.host} did not answer in time"))
            except RegistryError as error:
                self._note(error)
            if self._best is SignatureFinding.VERIFIED:
                return self._best
        if self._fault:
            raise self._fault
        if self._best is SignatureFinding.UNSIGNED:
            # Some registries answer 404 to the wrong account. Then the image is missing too, and that
            # NotFound makes the keyring try the next one.
            await self._registry.digest(self._repository, self._digest)
        return self._best

    async def _read_referrers(self) -> None:
        await self._try_bundles(await self._registry.referrers(self._repository, self._digest))

    async def _read_fallback_tag(self) -> None:
        index = await self._manifest(signatures.fallback_tag(self._digest))
        await self._try_bundles(loose.mappings(index.get("manifests")))

    async def _read_legacy_tag(self) -> None:
        tag = signatures.legacy_tag(self._digest)
        # A SHA-512 digest is too long for a tag.
        if imageref.is_tag(tag) and (manifest := await self._manifest(tag)):
            found = await self._off_loop(partial(signatures.legacy_signatures, manifest))
            await self._try_each(found, self._judge_legacy)

    async def _try_bundles(self, referrers: list[Json]) -> None:
        if referrers:
            found = await self._off_loop(partial(signatures.bundle_candidates, referrers))
            await self._try_each(found, self._judge_bundle)

    async def _try_each(
        self, candidates: Sequence[T], judge: Callable[[T], Awaitable[SignatureFinding]]
    ) -> None:
        for candidate in candidates[:MAX_CANDIDATES]:
            try:
                self._best = max(self._best, await judge(candidate))
            except RegistryError as error:
                if error.reason in _HOPELESS:
                    raise
                self._note(error)
            if self._best is SignatureFinding.VERIFIED:
                return
        if len(candidates) > MAX_CANDIDATES:
            self._best = SignatureFinding.TOO_MANY

    async def _judge_bundle(self, referrer: str) -> SignatureFinding:
        blob = await self._off_loop(partial(signatures.bundle_blob, await self._manifest(referrer)))
        if not blob:
            return SignatureFinding.UNSIGNED
        bundle = await self._registry.blob(self._repository, blob)
        return await self._off_loop(partial(signatures.judge_bundle, bundle, self._digest, self._wanted.keys))

    async def _judge_legacy(self, found: LegacySignature) -> SignatureFinding:
        if found.blob not in self._payloads:
            self._payloads[found.blob] = await self._registry.blob(self._repository, found.blob)
        payload, keys = self._payloads[found.blob], self._wanted.keys
        return await self._off_loop(
            partial(signatures.judge_legacy, payload, found.signature, self._digest, keys)
        )

    async def _manifest(self, version: str) -> Json:
        """Empty if there is none. An index keeps listing a referrer that has been deleted."""
        try:
            return (await self._registry.manifest(self._repository, version)).content
        except RegistryError as error:
            if error.reason != "NotFound":
                raise
            return {}

    async def _off_loop(self, work: Callable[[], T]) -> T:
        return await _aside.run(self._wanted.namespace, work, is_large=True)

    def _note(self, error: RegistryError) -> None:
        """The first fault is kept, unless a later one names a repository to ask instead."""
        if not self._fault or (isinstance(error, Redirected) and error.target):
            self._fault = error
