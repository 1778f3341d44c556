"""A stream that is past the limit, with the limit made small."""

import pytest

from apis import streamlimits
from tests.unit.triggers.test_imports import OUTSIDE, OWN, World, fan, tag
from triggers import history


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(streamlimits, "MAX_SPEC_TAGS", 3)
    world = World(*fan(3))
    world.registry = {f"{OUTSIDE}:{number}": number for number in range(9)}
    world.poll()
    assert not world.stream.past_limit
    world.write(*fan(4))
    world.poll()
    return world


def test_case_71_it_says_so_and_asks_for_no_new_tag(world):
    assert world.stream.past_limit.reason == "TooManyTags"
    assert world.stream.status.observed_generation == world.stream.metadata.generation
    assert [world.history(f"t{number}") for number in range(4)] == [[0], [1], [2], []]
    assert "t3" not in {question.tag for question in world.questions()}
    assert "another stream" in history.how_to_fill(world.stream, "t3")
    assert not world.poll()


def test_case_71_the_tags_that_it_had_and_pushed_tags_still_move(world):
    world.write(tag("t0", f"{OUTSIDE}:8"), *fan(4)[1:])
    world.registry[f"{OWN}:prod"] = 7
    world.poll()
    assert (world.history("t0"), world.history("prod")) == ([8, 0], [7])


def test_case_71_back_under_the_limit_it_imports_what_waited(world):
    world.write(*fan(4)[1:])
    world.poll()
    assert (world.stream.past_limit, world.history("t3"), world.history("t0")) == (None, [3], [0])
