import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.images.headers import challenges, retry_after_seconds, scopes

NAMES = st.text("abcxyz_", min_size=1, max_size=6)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        pytest.param(
            'Bearer realm="r",scope="a:pull,push"',
            {"bearer": {"realm": "r", "scope": "a:pull,push"}},
            id="a comma",
        ),
        pytest.param(
            "BEARER Realm = https://a.test/t , x=1",
            {"bearer": {"realm": "https://a.test/t", "x": "1"}},
            id="unquoted",
        ),
        pytest.param(
            'Basic realm="b", Bearer realm="r"', {"basic": {"realm": "b"}, "bearer": {"realm": "r"}}, id="two"
        ),
        pytest.param(
            'Basic realm="Bearer realm=\\"x\\""', {"basic": {"realm": 'Bearer realm="x"'}}, id="escapes"
        ),
        pytest.param("Basic", {"basic": {}}, id="bare"),
        pytest.param("", {}, id="empty"),
    ],
)
def test_challenges(header, expected):
    assert challenges(header) == expected


@given(st.dictionaries(NAMES, st.dictionaries(NAMES, st.text(st.characters(codec="ascii"), max_size=20))))
def test_a_written_challenge_reads_back(offered):
    def quote(value):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'

    written = (
        f"{scheme.upper()} " + ",".join(f"{name}={quote(value)}" for name, value in parameters.items())
        for scheme, parameters in offered.items()
    )
    assert challenges(", ".join(written)) == offered


@given(st.text('aB=", \\²9:-', max_size=30) | st.text(max_size=30))
def test_any_header_is_read_without_error(header):
    assert all(name == name.lower() for name in challenges(header))
    assert 0 <= retry_after_seconds(header, 0) <= 3600


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("Thu, 01 Jan 1970 00:02:00 GMT", 20), ("999999", 3600), ("-1", 0), ("", 0)],
)
def test_retry_after(header, seconds):
    assert retry_after_seconds(header, 100) == seconds


@pytest.mark.parametrize(
    ("demanded", "others"),
    [
        pytest.param("", [], id="none"),
        pytest.param("repository:team/app:pull,push", [], id="ours, with more than we need"),
        pytest.param(
            "repository:reg.test:5000/app:*", ["repository:reg.test:5000/app:pull"], id="with a port"
        ),
        pytest.param("aws repository:a:pull", ["aws", "repository:a:pull"], id="several"),
    ],
)
def test_scopes(demanded, others):
    assert scopes(demanded, "team/app") == [*others, "repository:team/app:pull"]
