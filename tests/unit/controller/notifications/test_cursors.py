import msgspec

from apis.notices import Cursor, NotifierStatus
from controller.notifications import cursors

NOW = 1_800_000_000


def advance(status, shard, ended=(), waiting=(), now=NOW):
    return cursors.advance(status, cursors.start(status, shard, 0), ended, waiting, now)


def test_a_mark_goes_once_the_cursor_has_passed_it():
    status = advance(NotifierStatus(), "", [("a", NOW - 5.5)])
    assert cursors.marks(advance(status, "", now=NOW + 599)) == {"a"}
    later = advance(status, "", now=NOW + 600)
    assert (cursors.marks(later), later.cursors[0].through) == (set(), NOW)


def test_a_clock_that_goes_back_does_not_take_the_cursor_along():
    assert advance(advance(NotifierStatus(), ""), "", now=NOW - 3600).cursors[0].through == NOW - 600


def test_with_too_many_marks_the_cursor_moves_past_those_that_it_forgets():
    status, ended = NotifierStatus(), {}
    for second in range(5):
        batch = {f"{second}-{n}": NOW + second for n in range(900)}
        status, ended = advance(status, "", batch.items(), now=NOW + second), ended | batch
    known, through = cursors.marks(status), status.cursors[0].through
    assert len(known) == 1800 and all(mark in known or at <= through for mark, at in ended.items())


def test_a_new_shard_starts_where_the_others_are_and_leaves_their_cursors_alone():
    status = NotifierStatus(cursors=(Cursor("a", 50, "x@60"), Cursor("b", 70)))
    assert [cursors.start(status, shard, 10).through for shard in "abc"] == [50, 70, 70]
    assert cursors.start(NotifierStatus(), "c", 10).through == 10
    assert advance(status, "c").cursors[:2] == status.cursors


def test_any_number_of_full_shards_fit_an_object():
    status = NotifierStatus()
    for number in range(40):
        shard, now = f"shard-{number}", NOW + number
        marks = [f"{number:04}{n:08}" for n in range(cursors.room_for_waits(status, shard))]
        status = advance(status, shard, [(mark, now) for mark in marks[::2]], marks, now)
        assert len(msgspec.json.encode(status)) < 250_000
    assert len(status.cursors) == cursors.MAX_CURSORS and cursors.own(status, "shard-39")
