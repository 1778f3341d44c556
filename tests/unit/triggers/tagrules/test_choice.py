import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis.imagestream import TagRule
from tests.unit.triggers.tagrules.test_orders import VERSIONS
from triggers.tagrules.choice import Ranking
from triggers.tagrules.rule import InvalidRule

CASES = {
    "a range": (TagRule("^1.2"), "1.9.0 1.10.0 1.11 2.0.0 latest 1.12.0-rc.1", "1.10.0"),
    "a tie": (TagRule("^1"), "v1.2.3 1.2.3", "v1.2.3"),
    "a variant": (TagRule("^1.2", "^(.+)-alpine$"), "1.2.0-alpine 1.3.0 2.0.0-alpine", "1.2.0-alpine"),
    "build numbers": (TagRule(None, r"^main-(\d+)$", "numerical"), "main-9 main-10 pr-11", "main-10"),
    "one that is no number": (TagRule(None, "^main-(.+)", "numerical"), "main-9 main-x", "main-9"),
    "no group ranks the whole tag": (TagRule(None, "-rc", "alphabetical"), "a-rc2 b-rc1 c", "b-rc1"),
    "a group that took no part": (TagRule(None, r"^a(\d)?", "alphabetical"), "a1 ab", "a1"),
    "versions with no range": (TagRule(None, "^v", "semver"), "v1.0.0 v1.1.0-rc.1 2.0.0", "v1.1.0-rc.1"),
    "a signature": (TagRule(None, ".", "alphabetical"), "main sha256-ab.sig", "main"),
    "nothing fits": (TagRule("^3"), "1.0.0 latest", ""),
}


@pytest.mark.parametrize(("rule", "tags", "best"), CASES.values(), ids=CASES)
def test_the_best_tag(rule, tags, best):
    assert Ranking(rule).best(tags.split()) == best.split()


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(", "missing \\)"), ("(?=a)", "no look-around"), ("(a?){999}", "too complex"), ("a" * 257, "longer")],
)
def test_a_bad_pattern_is_refused_without_a_line_on_stderr(pattern, cause, capfd):
    with pytest.raises(InvalidRule, match=cause):
        Ranking(TagRule(None, pattern, "numerical"))
    assert capfd.readouterr().err == ""


def test_a_pattern_that_would_hang_a_backtracking_engine_ends():
    assert Ranking(TagRule(None, "^(a+)+$", "alphabetical")).best(["a" * 127 + "b"]) == []


@pytest.mark.parametrize(
    ("pushes", "chosen", "awaited"),
    [
        pytest.param({"1.3.0": "new"}, "1.2.0", True, id="a higher tag is not listed yet"),
        pytest.param({"1.2.0": "new"}, "1.2.0", True, id="a tag pushed again has its old image"),
        pytest.param({"1.2.0": "found", "latest": "x"}, "1.2.0", False, id="it has arrived"),
        pytest.param({"1.1.0": "x", "2.0.0": "x"}, "1.2.0", False, id="lower, or out of range"),
        pytest.param({"1.1.0": "x"}, "", True, id="the first that fits"),
        pytest.param({"latest": "x"}, "", False, id="still none that fits"),
    ],
)
def test_which_reported_pushes_are_worth_another_look(pushes, chosen, awaited):
    assert Ranking(TagRule("^1")).awaits(pushes, chosen, "found") == awaited


@given(st.lists(VERSIONS | VERSIONS.map("v".__add__), max_size=12), st.integers(0, 12))
def test_neither_the_order_of_a_listing_nor_its_division_into_turns_matters(tags, cut):
    ranking = Ranking(TagRule(">=1.0.0-0"))
    assert ranking.best([*ranking.best(tags[:cut], 3), *tags[cut:]], 3) == ranking.best(reversed(tags), 3)
