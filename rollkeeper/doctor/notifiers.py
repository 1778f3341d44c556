"""Judges Notifiers by their status, since only the controller reads their Secrets and calls out. Pure."""

from collections.abc import Iterator

from apis.meta import find_condition, parse_time
from apis.notices import DELIVERING, DeliveryReason
from apis.notifier import StoredNotifier
from rollkeeper.doctor.findings import Finding, warning
from rollkeeper.doctor.installation import SERVE

UNREAD_SECONDS = 60
RECENT_SECONDS = 24 * 3600


def notifier(stored: StoredNotifier, now: float) -> Iterator[Finding]:
    meta, status = stored.metadata, stored.status
    subject, where = f"Notifier {meta.namespace}/{meta.name}", f"{meta.name} -n {meta.namespace}"
    if status.uid != meta.uid:
        if now > parse_time(meta.creation_timestamp) + UNREAD_SECONDS:
            yield warning(f"no controller has read {subject}, so it sends nothing", SERVE)
        return
    delivering = find_condition(status.conditions, DELIVERING)
    if delivering and delivering.reason == DeliveryReason.INVALID:
        fix = f"correct it with `kubectl edit notifier {where}`"
        yield warning(f"{subject} is invalid, and sends nothing: {delivering.message}", fix)
    elif delivering and delivering.status == "False":
        fix = f"mend that, and run `rollkeeper notify test {where}`"
        yield warning(
            f"{subject} cannot deliver, and has {status.pending} waiting: {delivering.message}", fix
        )
    if status.last_dropped and now < parse_time(status.last_dropped[-1].dropped_at) + RECENT_SECONDS:
        yield warning(
            f"{subject} has given up a message in the last day: {status.last_dropped[-1].message}",
            f"see status.lastDropped in `kubectl get notifier {where} -o yaml`",
        )
