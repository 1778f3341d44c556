import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import imageref
from apis.imageref import ImageRef, InvalidReference

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("nginx", ("", "nginx", "", "")),
        ("team/app:1", ("", "team/app", "1", "")),
        ("quay.io/app", ("quay.io", "app", "", "")),
        ("localhost/app", ("localhost", "app", "", "")),
        ("localhost:5000/a/b/c:v2", ("localhost:5000", "a/b/c", "v2", "")),
        ("host:5000", ("", "host", "5000", "")),
        ("my.app:1", ("", "my.app", "1", "")),
        ("[::1]:5000/a__b/c--d", ("[::1]:5000", "a__b/c--d", "", "")),
        ("Reg.Example./app:V_1", ("Reg.Example.", "app", "V_1", "")),
        (f"app:1@{DIGEST}", ("", "app", "1", DIGEST)),
    ],
)
def test_a_reference_is_split_as_written(text, parts):
    assert imageref.parse(text) == ImageRef(*parts)
    assert str(imageref.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(" ", "empty", id="blank"),
        pytest.param(None, "must be text", id="null"),
        pytest.param("app\n", "whitespace", id="trailing newline"),
        pytest.param("Team/App", "lower-case", id="capitals"),
        pytest.param("a//b", "path component", id="empty component"),
        pytest.param("reg.example/a/../b", "path component", id="dot segment"),
        pytest.param("app:", "a tag is", id="empty tag"),
        pytest.param("app@sha256:abc", "full sha256", id="short digest"),
        pytest.param("reg.example:99999/app", "not a host", id="port out of range"),
        pytest.param("a" * 256, "longer than 255", id="long name"),
        pytest.param("https://me:hunter2@reg.example/app", "scheme", id="URL"),
        pytest.param("me:hunter2@reg.example/app", "digest", id="credentials"),
    ],
)
def test_a_bad_reference_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidReference, match=cause) as refusal:
        imageref.parse(text)
    assert "hunter2" not in str(refusal.value)
    assert imageref.digest_of(text) == ""


@given(
    st.lists(st.sampled_from([*"a0A./:@-_ []", "localhost", ":5000", f"@{DIGEST}"])).map("".join) | st.text()
)
def test_any_text_is_refused_or_prints_back_unchanged(text):
    try:
        reference = imageref.parse(text)
    except InvalidReference:
        return
    assert str(reference) == text
    assert imageref.digest_of(text) == reference.digest
    assert imageref.parse(reference.repository) == ImageRef(reference.registry, reference.path)
