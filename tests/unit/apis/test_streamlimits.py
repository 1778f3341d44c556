import pytest

from apis import streamlimits, validation
from apis.streamlimits import MAX_SPEC_TAGS


def spec(count, repository=""):
    """Imports from `repository` as `oc tag` writes them, or else aliases."""

    def tag(name):
        kind, source = ("DockerImage", f"{repository}:{name}") if repository else ("ImageStreamTag", "first")
        policies = {"importPolicy": {"importMode": "Legacy"}, "referencePolicy": {"type": "Source"}}
        return {"name": name, "from": {"kind": kind, "name": source}, "generation": 1, **policies}

    return {"tags": [tag(f"1.2.{number}") for number in range(count)]}


USUAL = "registry.example.com/team/application"
CASES = {
    "2,000 imports": (spec(2000, USUAL), []),
    "as many aliases as may be": (spec(MAX_SPEC_TAGS), []),
    "one more": (spec(MAX_SPEC_TAGS + 1), ["2,500 tags"]),
    "2,000 imports with long names": (spec(2000, USUAL * 3), ["1.5 MiB"]),
    "both, so that mending one brings no new fault": (spec(3000, USUAL), ["2,500 tags", "1.5 MiB"]),
}


@pytest.mark.parametrize(("given", "texts"), CASES.values(), ids=CASES)
def test_case_71_which_streams_are_too_large(given, texts):
    errors = validation.validate_stream({"metadata": {"name": "web"}, "spec": given})
    assert all(text in str(error) for text, error in zip(texts, errors, strict=True))


@pytest.mark.parametrize(
    ("before", "after", "refused"),
    [
        pytest.param(10, MAX_SPEC_TAGS, False, id="up to the limit"),
        pytest.param(3000, 3000, False, id="an edit past it"),
        pytest.param(3000, 2999, False, id="a removal"),
        pytest.param(3000, 3001, True, id="one more"),
    ],
)
def test_an_oversized_stream_may_not_grow(before, after, refused):
    assert bool(streamlimits.growth_errors(spec(after), spec(before))) == refused
