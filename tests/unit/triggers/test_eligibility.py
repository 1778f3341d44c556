import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis.imagestream import ImageStream, StatusTag, StreamStatus, TagItem
from apis.meta import format_time
from apis.releaserule import Rule
from apis.windows import Window
from triggers import eligibility, tags
from triggers.eligibility import Offer
from triggers.hosts import Hosts
from triggers.signatures import SignatureResult
from triggers.tags import TagRef

TAG, NOW = TagRef("shop", "web", "latest"), 1_800_000_000
AGE, SIGNED, FROZEN = (
    Rule("age", min_age_seconds=60),
    Rule("signed", keys=("key",)),
    Rule("freeze", windows=(Window(True),)),
)


def image(letter):
    return {"": "", "x": "reg.example/web:latest"}.get(letter, f"reg.example/web@sha256:{letter * 64}")


def head_of(history):
    """`history` is like "c10 b70": newest first, each a letter and its age in seconds."""
    items = tuple(TagItem(format_time(NOW - int(word[1:])), image(word[0])) for word in history.split())
    return tags.resolve(TAG, ImageStream(status=StreamStatus(tags=(StatusTag("latest", items),))))


def clear(rules, history, kept="", rejected="", signed="", unknown=""):
    def signatures(check):
        return (
            None
            if check.image[-1] in unknown
            else SignatureResult(check.image[-1] in signed, "is not signed")
        )

    offer = Offer(TAG, head_of(history), image(kept), tuple(map(image, rejected)))
    return eligibility.clear(tuple(rules), [offer], NOW, Hosts(), signatures)


CASES = {
    "old enough": (([AGE], "b60 a500", "a"), "b", None),
    "a second short": (([AGE], "b59 a500", "a"), "a", "ImageTooNew"),
    "the newest that is old enough": (([AGE], "d5 c70 b80 a500", "a"), "c", "ImageTooNew"),
    "never one from before its own": (([AGE], "c5 b10 a500", "b"), "b", "ImageTooNew"),
    "nothing yet": (([AGE], "a5"), "", "ImageTooNew"),
    "a digest keeps its first time": (([AGE], "a1 b200 a500", "b"), "a", None),
    "going back withdraws what was between": (([AGE], "c5 a90 b100 a500", "a"), "a", "ImageTooNew"),
    "the longest age counts": (([AGE, Rule(min_age_seconds=100)], "b70 a500", "a"), "a", "ImageTooNew"),
    "a name with no digest": (([AGE], "x500"), "", "ImageTooNew"),
    "signed": (([SIGNED], "b1 a500", "a", "", "b"), "b", None),
    "an earlier one is signed": (([SIGNED], "c1 b2 a500", "a", "", "b"), "b", "NotSigned"),
    "not while a newer one is being checked": (
        ([SIGNED], "c1 b2 a500", "a", "", "b", "c"),
        "a",
        "CheckingSignature",
    ),
    "a young one's check delays nothing": (
        ([SIGNED, AGE], "c1 b70 a500", "a", "", "b", "c"),
        "b",
        "ImageTooNew",
    ),
    "not one from before a rejected one": (([SIGNED], "d1 c2 b3 a500", "a", "c", "b"), "c", "NotSigned"),
    "a rejected head is the evaluator's to hold": (([SIGNED], "b1 a500", "a", "b"), "b", None),
    "a freeze": (([FROZEN], "b500 a900", "a"), "a", "Frozen"),
    "a freeze with nothing new": (([FROZEN], "a900", "a"), "a", None),
}


@pytest.mark.parametrize(("given_", "offered", "reason"), CASES.values(), ids=CASES)
def test_which_image_a_tag_gives(given_, offered, reason):
    cleared = clear(*given_)
    assert cleared.heads[TAG].image == image(offered)
    assert [hold.reason for hold in cleared.waiting] == ([reason] if reason else [])


def test_it_says_until_when_the_newest_waits_and_when_to_look_again():
    cleared = clear([AGE], "c5 b50 a500", "a")
    assert (cleared.waiting[0].until, cleared.changes_at) == (format_time(NOW + 55), NOW + 10)


letters = st.text("abcde", max_size=5)


@given(
    st.lists(st.sampled_from([AGE, SIGNED, FROZEN]), min_size=1),
    st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 120)), min_size=1, max_size=6),
    st.sampled_from(["", *"abcde"]),
    letters,
    letters,
)
def test_a_new_image_passes_every_rule_and_is_later_than_the_workloads(rules, pushes, kept, signed, unknown):
    pushes = sorted(pushes, key=lambda push: push[1])
    order = [letter for letter, _ in pushes]
    cleared = clear(rules, " ".join(f"{letter}{age}" for letter, age in pushes), kept, "", signed, unknown)
    offered = cleared.heads[TAG].image[-1:]
    assert bool(cleared.waiting) == (offered != order[0])
    if offered != kept:
        assert FROZEN not in rules
        assert SIGNED not in rules or (offered in signed and offered not in unknown)
        assert AGE not in rules or max(age for letter, age in pushes if letter == offered) >= 60
        assert kept not in order[: order.index(offered)]
