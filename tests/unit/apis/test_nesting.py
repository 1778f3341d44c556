import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import nesting
from tests.unit.json_values import nested, values


def depth_of(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


def wrapped(value, levels):
    for _ in range(levels):
        value = {'k"[\\': value, "after": "]"}
    return value


@given(values, st.integers(0, 4))
def test_depth_counts_structure_and_never_text(value, limit):
    assert nesting.too_deep(json.dumps(value).encode(), limit) == (depth_of(value) > limit)


@given(values, st.integers(nesting.CUT_DEPTH - 4, nesting.CUT_DEPTH + 2))
def test_a_cut_loses_only_what_is_too_deep(value, levels):
    whole = {"before": value, "deep": wrapped(value, levels), "after": value}
    left = json.loads(nesting.cut(json.dumps(whole).encode()))
    assert (left["before"], left["after"]) == (value, value)
    assert left == whole if depth_of(whole) <= nesting.CUT_DEPTH else depth_of(left) == nesting.CUT_DEPTH


@pytest.mark.parametrize(
    "text", ["[" * 200_000, '["' * 200_000, "[" * 200 + '"' + "\\" * 200_001], ids=range(3)
)
def test_text_that_is_no_json_is_not_mended_into_some(text):
    with pytest.raises(json.JSONDecodeError):
        json.loads(nesting.cut(text.encode()))


def test_the_deep_field_is_named():
    deep = json.loads(nested(nesting.MAX_DEPTH))
    assert nesting.deep_field({"spec": {"a": [[]], "list": [{}, {"x": deep}]}}) == "spec.list[1].x"
    assert nesting.deep_field(deep) == ""
