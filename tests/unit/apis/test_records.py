import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import records
from strategies.progress import HookRecord, HookState, Progress
from tests.unit.json_values import nested, values

READINGS = {
    "an unknown key": ('{"desired":2,"novelty":{}}', Progress(desired=2)),
    "a wrong type": ('{"desired":2,"gate":"one"}', Progress(desired=2)),
    "a number out of range": ('{"desired":2,"startedAt":1e999}', Progress(desired=2)),
    "too deep": (f'{{"x":{nested(5000)},"desired":2}}', Progress(desired=2)),
    "an unknown state": (
        '{"hooks":{"pre":{"state":"Waived"}}}',
        Progress(hooks={"pre": HookRecord(HookState.UNKNOWN)}),
    ),
    "one bad entry of a map": ('{"sizes":{"a":1,"b":[]}}', Progress(sizes={"a": 1})),
    "lines, longer and damaged": ('{"journal":[[1,"a",{}],["x","b"],7]}', Progress(journal=((1, "a"),))),
    "no object": ("[1]", Progress()),
    "no JSON": ("{", Progress()),
}


@pytest.mark.parametrize(("text", "expected"), READINGS.values(), ids=READINGS)
def test_all_that_fits_is_read(text, expected):
    assert records.read(text, Progress) == expected


def test_one_odd_hold_does_not_release_the_others():
    assert records.read('{"a/web:1":"x","a/web:2":{"image":"y"}}', dict[str, str]) == {"a/web:1": "x"}


@given(st.dictionaries(st.sampled_from([*Progress.__struct_encode_fields__, "novelty"]), values))
def test_a_rewrite_of_anything_reads_as_what_was_written(stored):
    text = json.dumps(stored)
    before = records.read(text, Progress)
    after = before.restarted(7).noting(7, "line", point="pre")
    rewritten = records.rewrite(text, before, after)
    assert records.read(rewritten, Progress) == after
    assert json.loads(rewritten).get("novelty") == stored.get("novelty")
