import time

import nodesemver
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.triggers.tagrules.test_orders import RELEASES, VERSIONS
from triggers.tagrules import orders
from triggers.tagrules.ranges import VersionRange
from triggers.tagrules.rule import InvalidRule

PARTIAL = RELEASES | st.sampled_from(["0", "1", "0.0", "0.2", "1.2", "1.x", "0.0.x", "2.1.*", "*"])
TERMS = st.builds(str.__add__, st.sampled_from(["", "=", "<", "<=", ">", ">=", "~", "^"]), PARTIAL)
GROUPS = st.lists(TERMS, min_size=1, max_size=3).map(" ".join) | st.builds(
    "{} - {}".format, RELEASES, PARTIAL
)
RANGES = st.lists(GROUPS, min_size=1, max_size=3).map(" || ".join)


def admits(text, version):
    return VersionRange(text).admits(orders.version(version))


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("^1.2", "1.2.0 v1.99.0", "1.1.9 2.0.0 1.3.0-rc.1"),
        ("^0.2.3", "0.2.3 0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("~1.2.3", "1.2.9", "1.2.2 1.3.0"),
        ("~> 1.2", "1.2.9", "1.3.0"),
        ("<=2.x", "2.9.9", "3.0.0"),
        ("1.2 - 1.4.5", "1.2.0 1.4.5", "1.4.6"),
        (">= v1.2.0,<1.5", "1.4.9", "1.1.0 1.5.0"),
        ("^1.2 !=1.4.0, != 1.5", "1.4.1 1.6.0", "1.4.0 1.5.3"),
        (">=2025.02.03", "2025.2.3 2025.10.01", "2025.02.02"),
        ("*", "0.0.0", "1.0.0-rc.1"),
        (">=1.0.0-0", "1.0.0-rc.1 7.3.0-rc.1 7.3.0", "0.9.0-rc.1"),
        ("^1.2.0-0", "1.3.0-rc.1", "2.0.0-0 2.0.0-rc.1"),
        (">=1.0.0-0 <2.0.0", "2.0.0-rc.1", "2.0.0"),
        (">=1.0.0-0 <2", "1.9.0-rc.1", "2.0.0-rc.1"),
        ("^1.0.0-0 || ^2", "1.1.0-rc.1 2.1.0", "2.1.0-rc.1"),
        ("^1 !=1.2.0-rc.1", "1.2.0", "1.2.0-rc.2"),
    ],
)
def test_what_a_range_admits(text, inside, outside):
    assert [v for v in f"{inside} {outside}".split() if admits(text, v)] == inside.split()


@pytest.mark.parametrize(
    "text",
    [
        *("latest", "^", "^1 ||", ",", "1.2.3*", "1.2.3.4", "=>1", "1 | 2", "1 -", "^1 - 2", "1.2-rc"),
        *("1.2.3-a..b", "1.2.3+build", "\N{ARABIC-INDIC DIGIT ONE}", "1 " * 21),
    ],
)
def test_nonsense_is_refused(text):
    with pytest.raises(InvalidRule, match=r"^rollkeeper\.io/semver .*; "):
        VersionRange(text)


def test_spaces_cannot_make_node_semver_backtrack():
    # As written, node-semver spends over ten seconds on it.
    started = time.process_time()
    with pytest.raises(InvalidRule):
        VersionRange("1" + " " * 250 + "!")
    assert time.process_time() - started < 1


@given(RANGES, st.lists(RELEASES, min_size=5, max_size=5))
def test_releases_are_judged_as_by_node_semver(text, versions):
    assert [admits(text, v) for v in versions] == [nodesemver.satisfies(v, text) for v in versions]


@given(RANGES, VERSIONS)
def test_no_prerelease_gets_in_unless_a_bound_has_one(text, version):
    assert not ("-" in version and admits(text, version))


@given(st.lists(st.sampled_from([*"01.x*-^~<>=, v", "||", "!=", "1.2.3", "-rc"]), max_size=8).map("".join))
def test_any_text_is_a_range_or_is_refused_with_advice(text):
    try:
        assert admits(text, "1.2.3") in (True, False)
    except InvalidRule as error:
        assert "; " in str(error)
