import msgspec
import pytest

from apis.meta import format_time
from apis.notifier import StoredNotifier
from rollkeeper.doctor import notifiers

NOW = 1_000_000


def delivering(status, reason=""):
    return {
        "uid": "u",
        "conditions": [{"type": "Delivering", "status": status, "reason": reason, "message": "why"}],
    }


def dropped(age):
    return {"uid": "u", "lastDropped": [{"droppedAt": format_time(NOW - age), "message": "why"}]}


CASES = {
    "delivering": (300, delivering("True"), ""),
    "just created": (5, {}, ""),
    "never read": (300, {}, "no controller has read Notifier shop/team"),
    "invalid": (300, delivering("False", "InvalidNotifier"), "is invalid, and sends nothing: why"),
    "failing": (300, delivering("False", "Timeout") | {"pending": 2}, "has 2 waiting: why"),
    "a loss today": (300, dropped(3600), "has given up a message in the last day: why"),
    "an old loss": (300, dropped(100_000), ""),
}


@pytest.mark.parametrize(("age", "status", "words"), CASES.values(), ids=CASES)
def test_a_notifier_is_judged_by_its_status(age, status, words):
    meta = {"name": "team", "namespace": "shop", "uid": "u", "creationTimestamp": format_time(NOW - age)}
    found = notifiers.notifier(msgspec.convert({"metadata": meta, "status": status}, StoredNotifier), NOW)
    assert [words in finding.message and bool(finding.fix) for finding in found] == [True] * bool(words)
