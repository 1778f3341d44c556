"""What the leader holds in memory for each Notifier that it serves, and the writes of their statuses."""

import asyncio
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import structlog

from apis import notifier, patches
from apis.deploymentconfig import to_json
from apis.meta import parse_time
from apis.notices import NotifierStatus
from apis.notifier import Notifier, StoredNotifier
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.converge import converge
from controller.kube.informer import Informer
from controller.kube.store import Key, key_of
from controller.notifications import metrics, recording
from controller.notifications.occurrences import Occurrence
from controller.notifications.recording import Judged

log = structlog.get_logger()

MAX_INBOX = 5000

StatusChange = Callable[[NotifierStatus, StoredNotifier], NotifierStatus]


@dataclass(eq=False)
class Desk:
    key: Key
    uid: str
    shard: str
    since: float
    """When the Notifier was created, as exactly as we know."""
    earlier_waits: frozenset[str] = frozenset()
    """The marks of the waits that had begun by then."""
    inbox: dict[str, Occurrence] = field(default_factory=dict)
    """By mark, the endings that its status does not have yet."""
    verdicts: dict[str, Judged] = field(default_factory=dict)
    """For those of the inbox that have been judged. A later edit does not change them."""
    missed: int = 0
    """Endings that found the inbox full."""
    recorded_at: float = float("-inf")
    unwritten: StatusChange | None = None
    """The outcome of the last attempt, until it is in the status. Nothing more is sent before that."""
    checked: tuple[int, float] = (0, 0)
    """The generation whose Secret was last looked at, and when to look again."""
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def take(self, ending: Occurrence) -> None:
        if len(self.inbox) < MAX_INBOX:
            self.inbox[ending.mark] = ending
        else:
            self.missed += 1


class Desks:
    def __init__(self, cache: Informer[StoredNotifier], writer: Client, home: str, lease: str) -> None:
        """`home` is the controller's namespace. Every shard serves its Notifiers, each under its `lease`."""
        self.cache = cache
        self.home = home
        self._writer = writer
        self._lease = lease
        self._by_namespace: dict[str, dict[str, Desk]] = {}

    def __iter__(self) -> Iterator[Desk]:
        return iter([desk for desks in self._by_namespace.values() for desk in desks.values()])

    def get(self, key: Key) -> Desk | None:
        return self._by_namespace.get(key[0], {}).get(key[1])

    def reaching(self, namespace: str) -> list[Desk]:
        """Those that hear of a namespace, whatever their selectors say at the moment."""
        return [desk for name in {namespace, self.home} for desk in self._by_namespace.get(name, {}).values()]

    def open(self, stored: StoredNotifier) -> Desk:
        meta = stored.metadata
        # A creation time is rounded down to the second.
        since = min(time.time(), parse_time(meta.creation_timestamp) + 1)
        desk = Desk(key_of(stored), meta.uid, self._lease if meta.namespace == self.home else "", since)
        self._by_namespace.setdefault(meta.namespace, {})[meta.name] = desk
        return desk

    def close(self, desk: Desk) -> None:
        namespace, name = desk.key
        del self._by_namespace[namespace][name]
        if not self._by_namespace[namespace]:
            del self._by_namespace[namespace]

    def stored(self, desk: Desk) -> StoredNotifier | None:
        """None once the desk is closed."""
        return self.cache.get(*desk.key) if self.get(desk.key) is desk else None

    def read(self, stored: StoredNotifier) -> Notifier:
        return notifier.read(stored, self.home)

    async def write(self, desk: Desk, change: StatusChange) -> None:
        """`change` is asked again after a conflict."""

        async def attempt() -> None:
            if (stored := self.stored(desk)) is None:
                return
            before = recording.own_status(stored)
            if (after := change(before, stored)) == stored.status:
                return
            patch = patches.set_status(stored, to_json(stored.status), to_json(after))
            await self.cache.patch(self._writer, stored, patch, "status")
            if count := after.dropped - before.dropped:
                metrics.NOTIFICATIONS.labels("dropped").inc(count)
                cause = after.last_dropped[-1].message
                log.warning("messages were dropped", notifier="/".join(desk.key), count=count, cause=cause)

        async with desk.writing:
            await converge(
                attempt,
                lambda: self.cache.reread(self._writer, *desk.key),
                resource=resources.NOTIFIERS.plural,
            )
