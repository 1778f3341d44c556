import pytest

from triggers.injection import stays

A, B = (f"registry.example/web@sha256:{digit * 64}" for digit in "ab")
CASES = {
    "a blank": ("mine:1", " ", {}, True),
    "a placeholder": (A, "org/app", {}, True),
    "a placeholder for a tag that was taken by name": ("theirs:1", "org/app", {}, True),
    "a name for an image set by hand": ("mine:1", "mine:2", {"automatic": True}, False),
    "a digest under a manual trigger": (A, B, {}, False),
    "a digest under an automatic one": (A, B, {"automatic": True}, True),
    "a name in a requested rollout": (A, "org/app", {"requested": True}, False),
    "a blank in a requested rollout": (A, "", {"requested": True}, True),
    "nothing to keep": (" ", "", {}, False),
}


@pytest.mark.parametrize(("running", "stated", "options", "expected"), CASES.values(), ids=CASES)
def test_when_an_image_stays(running, stated, options, expected):
    assert stays(running, stated, taken=["theirs:1"], **options) is expected
