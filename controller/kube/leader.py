"""Leader election on a Lease, by monotonic clocks alone.

With a 15 s lease: the leader renews every 2 s, and may start a write for 10 s from the moment it *sent* its
last successful renewal. A standby takes over 15 s after it *saw* the Lease last change. The 5 s between the
two let a write in flight land. Clocks of different machines are never compared.
"""

import asyncio
import contextlib
import socket
import time
import uuid
from datetime import UTC, datetime

import msgspec
import structlog

from apis import patches
from apis.meta import Json, View
from controller.kube import decoding, metrics, resources
from controller.kube.client import Client
from controller.kube.errors import ApiError, Conflict, NotLeading

log = structlog.get_logger()

STANDBY_POLL_SECONDS = 0.5

# The leader labels its Lease and notes its settings there, which is how `rollkeeper doctor` finds both.
LEASE_LABEL = "rollkeeper.io/controller"
SCOPE_ANNOTATION = "rollkeeper.io/scope"


class Scope(View, frozen=True):
    namespaces: tuple[str, ...] = ()
    shard_selector: str = ""
    registry: str = ""
    webhooks: bool = False
    route_domain: str = ""
    """Empty unless it serves Routes."""
    route_gateway: str = ""
    route_ingress_class: str = ""
    track_config: bool = False


class LeadershipLost(Exception):
    """Another process holds the Lease. The caches may be behind its writes, so this one must exit."""


class Elector:
    def __init__(self, client: Client, namespace: str, name: str, lease_seconds: int, scope: Scope) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._lease_seconds = lease_seconds
        self._lease: Json | None = None
        self._held_until = 0.0
        self._has_claimed = False
        self._marks = {
            "labels": {LEASE_LABEL: "true"},
            "annotations": {SCOPE_ANNOTATION: msgspec.json.encode(scope).decode()},
        }
        self._renewed_at = float("-inf")
        self.identity = f"{socket.gethostname()}_{uuid.uuid4().hex[:8]}"
        self.elected = asyncio.Event()
        metrics.LEADER.labels(name, namespace).set_function(lambda: float(self.leading))

    @property
    def leading(self) -> bool:
        return time.monotonic() - self._renewed_at < self._lease_seconds * 2 / 3

    def fence(self) -> float:
        """The seconds that a write may take, if one may start now."""
        if not self.leading:
            raise NotLeading
        return self._renewed_at + self._lease_seconds - time.monotonic()

    async def run(self) -> None:
        """Campaign, then renew. While the server is away we stop writing, and resume if nobody took over."""
        while True:
            try:
                async with asyncio.timeout(max(2, self._lease_seconds / 3)):
                    await self._try()
            except Conflict:
                # Someone else wrote the Lease, or the answer to our own last write was lost.
                self._lease = None
            except (ApiError, TimeoutError) as error:
                name = f"{self._namespace}/{self._name}"
                log.warning("cannot take or renew the lease", lease=name, cause=str(error) or "timed out")
                self._lease = None if self.elected.is_set() else self._lease
            renewing = self.leading and self._lease
            await asyncio.sleep(self._lease_seconds / 7.5 if renewing else STANDBY_POLL_SECONDS)

    async def release(self) -> None:
        """Hand over at once. Call it only after `run` and every writer have stopped."""
        self._renewed_at = float("-inf")
        # A first claim that was cut short may have landed all the same.
        if not self._has_claimed:
            return
        patch = [
            patches.expect("/spec/holderIdentity", self.identity),
            patches.add("/spec/holderIdentity", ""),
        ]
        # If this fails, the Lease runs out by itself.
        with contextlib.suppress(ApiError, TimeoutError):
            async with asyncio.timeout(2):
                await self._client.patch(resources.LEASES, self._namespace, self._name, patch)

    async def _try(self) -> None:
        if self._lease is None or not self.elected.is_set():
            lease = await self._client.get(resources.LEASES, self._namespace, self._name, dict)
            if lease != self._lease:
                self._see(lease)
        spec = self._lease.get("spec", {}) if self._lease else {}
        holder = spec.get("holderIdentity")
        if self._lease and holder != self.identity and self.elected.is_set():
            self._renewed_at = float("-inf")
            raise LeadershipLost(f"lease {self._namespace}/{self._name} has passed to {holder or 'nobody'}")
        if self.elected.is_set() or holder == self.identity or time.monotonic() > self._held_until:
            await self._claim(spec)

    def _see(self, lease: Json | None) -> None:
        self._lease = lease
        # Deleting the Lease does not stop its holder, so the last term that we saw still runs.
        if lease is not None:
            spec = lease.get("spec", {})
            term_seconds = spec.get("leaseDurationSeconds", self._lease_seconds)
            self._held_until = time.monotonic() + term_seconds if spec.get("holderIdentity") else 0

    async def _claim(self, held: Json) -> None:
        sent_at, now = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self._lease_seconds,
            "renewTime": now,
        }
        if held.get("holderIdentity") != self.identity:
            spec |= {"acquireTime": now, "leaseTransitions": held.get("leaseTransitions", -1) + 1}
        self._has_claimed = True
        if self._lease:
            version = self._lease["metadata"]["resourceVersion"]
            patch = patches.merge_at_version(version, {"metadata": self._marks, "spec": spec})
            data = await self._client.patch(resources.LEASES, self._namespace, self._name, patch)
        else:
            body = {"metadata": {"name": self._name, **self._marks}, "spec": spec}
            data = await self._client.create(resources.LEASES, self._namespace, body)
        self._lease, self._renewed_at = decoding.decode(data, dict), sent_at
        if not self.elected.is_set():
            log.info("became the leader", lease=f"{self._namespace}/{self._name}", identity=self.identity)
            self.elected.set()
