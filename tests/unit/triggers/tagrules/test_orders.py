from itertools import pairwise

import nodesemver
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triggers.tagrules import orders

NUMBERS = st.integers(0, 3) | st.just(10)
RELEASES = st.tuples(NUMBERS, NUMBERS, NUMBERS).map(lambda parts: ".".join(map(str, parts)))
SUFFIXES = st.lists(st.sampled_from(["0", "2", "10", "rc", "RC", "1a", "-"]), min_size=1, max_size=3)
VERSIONS = RELEASES | st.builds(lambda release, parts: f"{release}-{'.'.join(parts)}", RELEASES, SUFFIXES)


@pytest.mark.parametrize(
    ("order", "rising"),
    [
        pytest.param("semver", ["1.9.0", "v1.10.0", "2025.02.03", "2025.10.1"], id="versions"),
        pytest.param("semver", ["1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0"], id="pre-releases"),
        pytest.param("numerical", ["1.10", "1.9", "007", "10"], id="numbers"),
        pytest.param("numerical", [f"{10**60}", f"{10**60 + 1}"], id="more digits than a float has"),
        pytest.param("alphabetical", ["10", "9", "Z", "a"], id="bytes"),
    ],
)
def test_what_ranks_above_what(order, rising):
    keys = map(orders.KEYS[order], rising)
    assert all(low < high for low, high in pairwise(keys))


@pytest.mark.parametrize(
    "text", ["1", "1.2", "1.2.3.4", "latest", "1.2.3-", "1.2.3-a..b", "1.2.3_1", "1.2.3a"]
)
def test_what_is_no_version(text):
    assert orders.version(text) is None


@pytest.mark.parametrize("text", ["", "1e9", "NaN", "Infinity", "1_000", "-1", "1.", "1.2.3"])
def test_what_is_no_number(text):
    assert orders.number(text) is None


@given(VERSIONS, VERSIONS)
def test_versions_compare_as_in_node_semver(one, other):
    ours, theirs = orders.version(one), orders.version(other)
    assert (ours > theirs) - (ours < theirs) == nodesemver.compare(one, other, False)


@given(st.integers(0, 10**100), st.integers(0, 2))
def test_numbers_compare_exactly(number, more):
    assert (orders.number(str(number)) < orders.number(f"00{number + more}")) == (more > 0)
