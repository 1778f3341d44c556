import pytest

from apis import validation
from apis.imagestream import SEMVER
from tests.unit.triggers.test_imports import OUTSIDE, tag
from triggers.tagrules import edits

GOOD, BAD = (tag("stable", OUTSIDE, annotations={SEMVER: text}) for text in ("^1", "newest"))
CASES = {
    "a new rule": (None, GOOD, ""),
    "a range that does not compile": (GOOD, BAD, "'newest', which is no range"),
    "a fault that is stored already": (BAD, BAD | {"annotations": {SEMVER: "newest", "a": "b"}}, ""),
    "a source with a tag": (GOOD, GOOD | tag("stable", f"{OUTSIDE}:1"), "from.name has a tag"),
    "only the rule is removed": (GOOD, tag("stable", OUTSIDE), f"would import {OUTSIDE}:latest"),
    "the rule gives way to a tag": (GOOD, tag("stable", f"{OUTSIDE}:latest"), ""),
    "a bare name that never had a rule": (tag("stable", OUTSIDE), tag("stable", OUTSIDE), ""),
}


def stream(spec_tag):
    return spec_tag and {"metadata": {"name": "web"}, "spec": {"tags": [spec_tag]}}


@pytest.mark.parametrize(("before", "after", "fault"), CASES.values(), ids=CASES)
def test_what_a_write_is_refused_for(before, after, fault):
    errors = edits.errors(stream(after), stream(before))
    assert [fault in str(error) for error in errors] == [True] * bool(fault)


def test_a_misspelt_name_is_refused_where_it_would_mean_latest():
    annotations = {"rollkeeper.io/semvar": "^1"}
    [error] = validation.validate_stream(stream(tag("stable", OUTSIDE, annotations=annotations)))
    assert "semvar" in str(error) and SEMVER in str(error)
    assert validation.validate_stream(stream(tag("stable", f"{OUTSIDE}:1", annotations=annotations))) == []
