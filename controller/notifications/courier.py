"""Sends each Notifier's messages, one at a time, and then writes down how that went."""

import math
import time

import structlog
from msgspec.structs import replace

from apis.meta import Condition, Object, find_condition, format_time, parse_time
from apis.notices import DELIVERING, DeliveryReason, Notice, NotifierStatus, TrialOutcome
from apis.notifier import Notifier, StoredNotifier
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError, NotLeading
from controller.kube.store import Key
from controller.notifications import cursors, endpoints, formats, metrics, occurrences, outbox, wording
from controller.notifications.desks import Desk, Desks, StatusChange
from controller.notifications.endpoints import WebhookTarget
from controller.notifications.failures import DeliveryFailure
from controller.notifications.flags import NotifierFlags
from controller.notifications.labels import VersionReader
from controller.notifications.transport import Poster

log = structlog.get_logger()

# Secrets are not watched, so one that is missing or wrong is looked at again this often.
RECHECK_SECONDS = 15
# And one that was good this often, since it may be deleted or changed.
RECHECK_GOOD_SECONDS = 300
_FOUND_BY_LOOKING = ("", DeliveryReason.BAD_SECRET, DeliveryReason.NOT_ALLOWED)


class _Secret(Object, frozen=True):
    data: dict[str, str] | None = None


class Courier:
    def __init__(self, desks: Desks, writer: Client, flags: NotifierFlags, versions: VersionReader) -> None:
        self._desks = desks
        self._writer = writer
        self._allowed = flags.allowed
        self._poster = Poster(flags)
        self._versions = versions

    async def reconcile(self, key: Key) -> float | None:
        """One step. A desk with more to do takes its turn again behind the others."""
        if not (desk := self._desks.get(key)):
            return None
        if desk.unwritten is None:
            step = await self._step(desk)
            if not callable(step):
                return max(0.01, step - time.time()) if step < math.inf else None
            desk.unwritten = step
        await self._desks.write(desk, desk.unwritten)
        desk.unwritten = None
        return 0

    async def _step(self, desk: Desk) -> StatusChange | float:
        """What to write, or when to look again."""
        stored, now = self._desks.stored(desk), time.time()
        if stored is None or not stored.is_observed:
            # The intake's write wakes us.
            return math.inf
        status, notifier = stored.status, self._desks.read(stored)
        if test := await self._test(desk, stored, notifier):
            return test
        if now >= (untidy_at := outbox.untidy_at(status, desk.shard)):
            return lambda status, _: _signed(outbox.tidied(status, desk.shard, now), desk, now)
        if notifier.problem:
            return untidy_at
        if not status.outbox:
            return await self._check(desk, stored, notifier)
        if not (notice := outbox.next_of(status, desk.shard)):
            return untidy_at
        if now < (retry_at := parse_time(status.retry_at)):
            return min(retry_at, untidy_at)
        failure, now = await self._attempt(desk, notifier, notice), time.time()
        metrics.NOTIFICATIONS.labels("failed" if failure else "delivered").inc()
        if failure is None:
            return lambda status, _: _signed(outbox.delivered(status, notice.id, now), desk, now)
        desk.checked = (0, 0)
        log.warning(
            "a message was not delivered", notifier="/".join(desk.key), id=notice.id, cause=failure.message
        )
        return lambda status, _: _signed(outbox.failed(status, notice, failure, now), desk, now)

    async def _test(self, desk: Desk, stored: StoredNotifier, notifier: Notifier) -> StatusChange | None:
        """A test is claimed before it is sent, so that of several shards only one sends it."""
        request, last = stored.test_request, stored.status.test or TrialOutcome()
        claim = TrialOutcome(request, desk.shard)
        if request and last.request != request:
            return lambda status, _: _claimed(status, claim)
        if not request or last != claim:
            return None
        test_id = occurrences.notice_id(desk.uid, request)
        notice = Notice(test_id, wording.TEST, *desk.key, at=format_time(time.time()))
        failure, now = await self._attempt(desk, notifier, notice), time.time()
        desk.checked = (0, 0)
        return lambda status, _: outbox.tested(status, claim, failure, now)

    async def _check(self, desk: Desk, stored: StoredNotifier, notifier: Notifier) -> StatusChange | float:
        """With nothing to send, a bad Secret should still show before the night when it is needed."""
        generation, again_at = desk.checked
        if generation == stored.metadata.generation and time.time() < again_at:
            return again_at
        last = find_condition(stored.status.conditions, DELIVERING) or Condition()
        try:
            destination = await self._destination(desk, notifier)
            if last.reason == DeliveryReason.NOT_ALLOWED:
                # An attempt may have been refused for an address, which the URL does not show.
                await self._poster.check_addresses(destination.url)
        except DeliveryFailure as error:
            failure = error
            desk.checked = stored.metadata.generation, time.time() + RECHECK_SECONDS
            return lambda status, _: outbox.troubled(status, failure, time.time())
        again_at = time.time() + RECHECK_GOOD_SECONDS
        desk.checked = stored.metadata.generation, again_at
        if last.reason not in _FOUND_BY_LOOKING:
            return again_at
        return lambda status, _: outbox.working(status, time.time())

    async def _attempt(self, desk: Desk, notifier: Notifier, notice: Notice) -> DeliveryFailure | None:
        if notifier.problem:
            return DeliveryFailure(DeliveryReason.INVALID, notifier.problem)
        try:
            destination = await self._destination(desk, notifier)
            body = formats.body(notifier.format, notice, await self._versions.of(notice), "/".join(desk.key))
            if not self._writer.may_write:
                raise NotLeading
            await self._poster.post(destination, notice.id, body)
        except DeliveryFailure as failure:
            return failure
        return None

    async def _destination(self, desk: Desk, notifier: Notifier) -> WebhookTarget:
        """Read each time, so that a Secret can rotate. We may list Secrets, but not get one."""
        try:
            named = f"metadata.name={notifier.secret}"
            found = await self._writer.list_all(resources.SECRETS, desk.key[0], _Secret, fields=named)
        except ApiError as error:
            if error.status != 403:
                raise
            why = "the controller may not list Secrets in this namespace; run `rollkeeper doctor`"
            raise DeliveryFailure(DeliveryReason.BAD_SECRET, why) from None
        destination = endpoints.read(notifier, (found[0].data or {}) if found else {})
        endpoints.check_host(destination.url, self._allowed)
        return destination


def _claimed(status: NotifierStatus, claim: TrialOutcome) -> NotifierStatus:
    return status if status.test and status.test.request == claim.request else replace(status, test=claim)


def _signed(status: NotifierStatus, desk: Desk, now: float) -> NotifierStatus:
    """Shows the other shards that this one lives, and will send its own messages."""
    return cursors.put(status, cursors.start(status, desk.shard, desk.since), now)
