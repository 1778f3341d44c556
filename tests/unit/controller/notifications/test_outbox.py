import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis.meta import parse_time
from apis.notices import Cursor, DeliveryReason, Notice, NotifierStatus, TrialOutcome
from controller.notifications import outbox
from controller.notifications.failures import DeliveryFailure, of_answer

NOW = 1_000_000


def notice(id, app="shop/web", event="failed", **fields):
    return Notice(str(id), event, *app.split("/"), **fields)


def holding(*notices, **fields):
    return outbox.add(NotifierStatus(**fields), notices, NOW)


def fail(status, code, retry_after=0):
    return outbox.failed(status, outbox.next_of(status, ""), of_answer(code, retry_after), NOW)


def ids(status):
    return [each.id for each in status.outbox]


def test_the_pause_doubles_up_to_a_minute_and_a_delivery_ends_it():
    status, pauses = holding(notice(1), notice(2)), []
    for _ in range(8):
        status = fail(status, 503)
        pauses.append(parse_time(status.retry_at) - NOW)
    assert (pauses, ids(status)) == ([1, 2, 4, 8, 16, 32, 60, 60], ["1", "2"])
    status = outbox.delivered(status, "1", NOW)
    assert (status.retry_at, status.conditions[0].status, status.pending) == (None, "True", 1)


def test_a_receiver_gets_the_pause_that_it_asks_for():
    assert parse_time(fail(holding(notice(1)), 429, 300.5).retry_at) == NOW + 301


@pytest.mark.parametrize(("code", "left"), [(400, []), (413, []), (401, ["1"]), (404, ["1"]), (429, ["1"])])
def test_only_content_that_is_rejected_three_times_is_given_up(code, left):
    status = fail(fail(fail(holding(notice(1)), code), code), code)
    assert (ids(status), status.dropped, len(status.last_dropped)) == (left, 1 - len(left), 1 - len(left))


def test_writing_an_outcome_down_twice_counts_it_once():
    status = holding(notice(1))
    sent, failure = status.outbox[0], of_answer(500)
    once = outbox.failed(status, sent, failure, NOW)
    assert outbox.failed(once, sent, failure, NOW) == once
    assert outbox.delivered(outbox.delivered(once, "1", NOW), "1", NOW).delivered == 1


NEXT = {
    "the oldest": ([notice(1), notice(2, "shop/api")], "1"),
    "not past its own app's": ([notice(1, attempts=9), notice(2)], "1"),
    "past another app's that fails": ([notice(1, attempts=1), notice(2, "shop/api")], "2"),
    "past a busy namespace": ([notice(1), notice(2, "shop/api"), notice(3, "blog/web")], "3"),
    "not another shard's, nor past it": ([notice(1, shard="b"), notice(2)], None),
}


@pytest.mark.parametrize(("notices", "expected"), NEXT.values(), ids=NEXT)
def test_which_is_next(notices, expected):
    assert getattr(outbox.next_of(holding(*notices), ""), "id", None) == expected


def test_the_namespace_that_fills_it_loses_its_completed_first():
    flood = [notice(n, event="failed" if n else "completed") for n in range(outbox.MAX_NOTICES)][::-1]
    status = holding(notice("quiet", "blog/web", "completed"), *flood, notice("last"))
    assert [(each.id, each.reason) for each in status.last_dropped] == [
        ("0", "Overflow"),
        ("499", "Overflow"),
    ]
    assert (status.pending, status.dropped, ids(status)[0]) == (outbox.MAX_NOTICES, 2, "quiet")


def test_it_stays_small_as_the_api_server_spells_it():
    status = holding(*(notice(n, detail="<" * 500) for n in range(outbox.MAX_NOTICES)))
    assert len(msgspec.json.encode(status.outbox).replace(b"<", b"\\u003c")) <= outbox.MAX_BYTES + 1000
    assert status.pending + status.dropped == outbox.MAX_NOTICES


def test_a_message_is_given_up_after_a_day_with_its_last_cause():
    status = fail(holding(notice(1)), 503)
    at = outbox.untidy_at(status, "")
    assert at == NOW + 24 * 3600 and outbox.tidied(status, "", at - 1) == status
    [dropped] = outbox.tidied(status, "", at).last_dropped
    assert dropped.reason == "Expired" and "answered 503" in dropped.message


def test_a_silent_shards_messages_pass_to_another():
    status = holding(notice(1, shard="gone"), cursors=(Cursor("gone", written_at=NOW),))
    at = outbox.untidy_at(status, "a")
    assert at == NOW + 900 and outbox.next_of(outbox.tidied(status, "a", at - 1), "a") is None
    assert outbox.next_of(outbox.tidied(status, "a", at), "a").id == "1"


def test_what_never_reached_it_is_counted():
    status = outbox.missed(NotifierStatus(), 7, NOW)
    assert (status.dropped, status.last_dropped[0].reason) == (7, "Overflow")


@given(st.lists(st.sampled_from(["a/x", "a/y", "b/x", 200, 400, 429, 500]), max_size=60))
def test_every_message_is_accounted_for_and_each_apps_arrive_in_order(steps):
    status, added, arrived = NotifierStatus(), 0, {}
    for step in steps:
        if isinstance(step, str):
            status, added = outbox.add(status, [notice(added, step)], NOW), added + 1
        elif (sent := outbox.next_of(status, "")) and step == 200:
            arrived.setdefault((sent.namespace, sent.name), []).append(int(sent.id))
            status = outbox.delivered(status, sent.id, NOW)
        elif sent:
            status = fail(status, step)
    assert status.delivered + status.dropped + status.pending == added
    assert all(numbers == sorted(set(numbers)) for numbers in arrived.values())


def test_a_failed_test_shows_in_the_condition_until_one_succeeds():
    claim, down = TrialOutcome("nonce"), DeliveryFailure(DeliveryReason.UNREACHABLE, "it is down")
    failed = outbox.tested(outbox.working(NotifierStatus(), 1), claim, down, 2)
    assert [(c.status, c.reason) for c in failed.conditions] == [("False", "Unreachable")]
    assert (failed.test.message, failed.retry_at) == ("it is down", None)
    mended = outbox.tested(failed, claim, None, 3)
    assert ([c.status for c in mended.conditions], mended.test.reason) == (["True"], "")
