"""A rule in a stream, from its spec tag to its status."""

import subprocess
import sys

import pytest

from apis.imagestream import IMPORT_INTERVAL, SEMVER, TAG_ORDER, TAG_PATTERN
from tests.unit.triggers.test_imports import OUTSIDE, OWN, World, digest, tag
from triggers import history, imports
from triggers.history import Failure, Found
from triggers.imports import Need


def ruled(text="^1", source=OUTSIDE, **fields):
    return tag("prod", source, annotations={SEMVER: text}, **fields)


def finds(world, chosen, number):
    world.registry[OUTSIDE] = Found(f"{OUTSIDE}@{digest(number)}", digest(number), chosen_tag=chosen)
    return world.poll()


def chosen_tags(world, name="prod"):
    return [item.chosen_tag for item in world.stream.status_tag(name).items]


FAULTS = {
    "a tag": (
        ruled(source=f"{OUTSIDE}:1"),
        f"has a tag, which leaves its tag rule no choice; write {OUTSIDE},",
    ),
    "a digest": (ruled(source=f"{OUTSIDE}@{digest(1)}"), "has a digest"),
    "an alias": (ruled(source="other", kind="ImageStreamTag"), "kind: DockerImage"),
    "no source": ({"name": "prod", "annotations": {SEMVER: "^1"}}, "kind: DockerImage"),
    "a reference": (ruled(reference=True), "remove reference"),
    "an empty range": (ruled(""), "is empty"),
    "a long range": (ruled("1" * 257), "longer than 256"),
    "a misspelt order": (
        tag("prod", OUTSIDE, annotations={TAG_PATTERN: ".", TAG_ORDER: "numeric"}),
        "'numeric'",
    ),
    "only a pattern": (tag("prod", OUTSIDE, annotations={TAG_PATTERN: "."}), f"add {TAG_ORDER}"),
    "only an order": (tag("prod", OUTSIDE, annotations={TAG_ORDER: "semver"}), f"add {TAG_PATTERN}"),
    "two orders": (tag("prod", OUTSIDE, annotations={SEMVER: "^1", TAG_ORDER: "numerical"}), "remove one"),
}


@pytest.mark.parametrize(("spec_tag", "advice"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_rule_asks_nothing_and_keeps_its_image(spec_tag, advice):
    world = World(ruled())
    finds(world, "1.0.0", 1)
    world.write(spec_tag)
    assert world.questions() == {}
    world.poll()
    [condition] = world.stream.status_tag("prod").conditions
    assert (world.history(), condition.reason) == ([1], "Invalid")
    assert advice in condition.message


@pytest.mark.parametrize(
    ("source", "annotations", "seconds"),
    [(OUTSIDE, {}, 900), (OWN, {}, 60), (OWN, {IMPORT_INTERVAL: "5"}, 5)],
)
def test_a_rule_is_always_polled(source, annotations, seconds):
    assert [*World(ruled(source=source), annotations=annotations).questions().values()] == [
        Need(True, seconds)
    ]


def test_other_annotations_are_no_rule():
    world = World(tag("prod", OUTSIDE, annotations={"description": "x"}))
    assert {question.kind for question in world.questions()} == {"image", "push"}


def test_history_aliases_and_copies_name_the_chosen_tag():
    world = World(ruled(), tag("alias", "prod", kind="ImageStreamTag"))
    for chosen, number in (("1.0.0", 1), ("1.0.0", 2), ("1.1.0", 3), ("1.1.1", 3)):
        assert finds(world, chosen, number)
    assert not finds(world, "1.1.1", 3)
    assert chosen_tags(world) == chosen_tags(world, "alias") == ["1.1.1", "1.0.0", "1.0.0"]
    copies = (history.find(world.stream, "web", part) for part in (":prod", f"@{digest(2)}"))
    assert [copy.chosen_tag for copy in copies] == ["1.1.1", "1.0.0"]


def test_only_an_edit_of_the_rule_moves_the_tag_down():
    world = World(ruled())
    finds(world, "1.10.0", 2)
    assert not finds(world, "1.9.0", 1)
    world.write(ruled(generation=5))
    world.registry[OUTSIDE] = Failure("Timeout", "no answer")
    world.poll()
    finds(world, "1.9.0", 1)
    assert world.history() == [2]
    world.write(ruled("^1.1"))
    finds(world, "1.9.0", 1)
    assert world.history() == [1, 2]


def test_a_push_of_the_tags_own_name_does_not_pass_the_rule():
    world = World(ruled())
    finds(world, "1.0.0", 1)
    push = {imports.push_question(OWN, "prod"): imports.Answer(Found("other", digest(9)), 0, announced=True)}
    assert (
        imports.advance(world.stream, push, (), imports.ImportSettings(), 0).tags == world.stream.status.tags
    )


def test_the_controller_starts_without_the_libraries_of_optional_features():
    optional = {"re2", "nodesemver", "cryptography"}
    code = f"import sys, rollkeeper.cli, controller.manager; print({optional} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
