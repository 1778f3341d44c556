"""Import planning, played as the importer plays it: ask the questions, then take the answers in."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from apis import imageref
from apis.imagestream import IMPORT_INTERVAL, ImageStream, StatusTag, TagItem
from tests.unit.steps import lines_run
from triggers import history, imports, sources
from triggers.history import Failure, Found
from triggers.imports import Answer, ImportSettings, Need

OWN = "cluster.test/shop/web"
OUTSIDE = "outside.test/app"
POLICY = ImportSettings(registry="cluster.test", history=5)


def digest(number):
    return f"sha256:{number:064x}"


def tag(name, source, kind="DockerImage", **fields):
    return {"name": name, "from": {"kind": kind, "name": source}, **fields}


def build(*tags, annotations=None, generation=1, **spec):
    metadata = {
        "namespace": "shop",
        "name": "web",
        "generation": generation,
        "annotations": annotations or {},
    }
    return msgspec.convert({"metadata": metadata, "spec": {"tags": tags, **spec}}, ImageStream)


class World:
    def __init__(self, *tags, followed=("prod",), **options):
        self.stream = build(*tags, **options)
        self.followed = followed
        self.registry = {}
        self.now = 1000

    def write(self, *tags):
        new = build(*tags, generation=self.stream.metadata.generation + 1)
        self.stream = replace(new, status=self.stream.status)

    def questions(self):
        return imports.questions(self.stream, self.followed, POLICY)

    def answer(self, question):
        held = self.registry.get(question.name, Failure("NotFound", "no such tag"))
        if isinstance(held, int):
            held = Found(f"{question.name.rpartition(':')[0]}@{digest(held)}", digest(held))
        return Answer(held, self.now)

    def poll(self, *kinds):
        """Whether that made a write."""
        self.now += 60
        answers = {q: self.answer(q) for q in self.questions() if not kinds or q.kind in kinds}
        before = self.stream.status
        self.stream = replace(
            self.stream, status=imports.advance(self.stream, answers, self.followed, POLICY, self.now)
        )
        return self.stream.status != before

    def history(self, name="prod"):
        entry = self.stream.status_tag(name)
        return [int(item.image[7:], 16) for item in entry.items] if entry else []

    def reasons(self, name="prod"):
        return [condition.reason for condition in self.stream.status_tag(name).conditions]


def test_history_is_newest_first_capped_and_kept_through_a_404():
    world = World()
    for number in (1, 2, 1, 3, 4, 5):
        world.registry[f"{OWN}:prod"] = number
        assert world.poll()
        assert not world.poll()
    del world.registry[f"{OWN}:prod"]
    assert not world.poll()
    assert world.history() == [5, 4, 3, 1, 2]


@pytest.mark.parametrize("order", [("push", "image"), ("image", "push")], ids="-then-".join)
@pytest.mark.parametrize("seen_before", [False, True], ids=["first sighting", "a push not yet polled"])
def test_what_was_pushed_before_a_promotion_does_not_undo_it(order, seen_before):
    world = World()
    if seen_before:
        world.registry[f"{OWN}:prod"] = 1
        world.poll()
    world.registry |= {f"{OWN}:prod": 2, f"{OUTSIDE}:good": 7}
    world.write(tag("prod", f"{OUTSIDE}:good"))
    for kind in order:
        world.poll(kind)
    assert not world.poll()
    assert world.history()[0] == 7
    world.registry[f"{OWN}:prod"] = 3
    world.poll()
    assert world.history()[:2] == [3, 7]


@pytest.mark.parametrize(("announced", "heads"), [(False, [7]), (True, [2, 7])], ids=["polled", "announced"])
def test_a_push_after_an_outage_overrides_a_promotion_made_during_it(announced, heads):
    world = World(tag("prod", f"{OUTSIDE}:good"))
    world.registry |= {f"{OWN}:prod": Failure("Unreachable", "down"), f"{OUTSIDE}:good": 7}
    world.poll()
    world.registry[f"{OWN}:prod"] = 2
    question = imports.push_question(OWN, "prod")
    answers = {question: world.answer(question)._replace(announced=announced)}
    world.stream = replace(world.stream, status=imports.advance(world.stream, answers, (), POLICY, world.now))
    assert world.history() == heads


@pytest.mark.parametrize(
    ("hidden_from", "finder", "was_seen", "moves"),
    [
        pytest.param(("robot", "anonymous"), "robot", False, True, id="the first push"),
        pytest.param(("anonymous",), "robot", False, False, id="a credential was added"),
        pytest.param((), "robot", False, False, id="a password was corrected"),
        pytest.param(("robot",), "robot", True, False, id="a right was lost and given back"),
    ],
)
def test_an_image_found_after_a_refusal_overrides_a_promotion_only_if_it_is_new(
    hidden_from, finder, was_seen, moves
):
    world = World()
    world.registry[f"{OUTSIDE}:v7"] = 7
    if was_seen:
        world.registry[f"{OWN}:prod"] = 1
        world.poll()
    world.registry[f"{OWN}:prod"] = Failure("Unauthorized", "absent or unreadable", hidden_from)
    world.write(tag("prod", f"{OUTSIDE}:v7"))
    world.poll()
    assert not world.poll()
    world.registry[f"{OWN}:prod"] = Found(f"{OWN}@{digest(2)}", digest(2), finder)
    world.poll()
    assert world.stream.head("prod").image == digest(2 if moves else 7)
    world.registry[f"{OWN}:prod"] = 3
    world.poll()
    assert world.stream.head("prod").image == digest(3)


def test_a_scheduled_tag_does_not_undo_a_push_until_its_source_moves():
    world = World(tag("prod", f"{OUTSIDE}:v1", importPolicy={"scheduled": True}))
    for name, number in ((f"{OUTSIDE}:v1", 1), (f"{OWN}:prod", 2), (f"{OUTSIDE}:v1", 3)):
        world.registry[name] = number
        world.poll()
        assert not world.poll()
    assert world.history() == [3, 2, 1]


@pytest.mark.parametrize(
    ("change", "imports_again"),
    [
        pytest.param({}, False, id="nothing"),
        pytest.param({"importPolicy": {"insecure": True}}, False, id="a policy"),
        pytest.param({"generation": 1}, False, id="an old generation"),
        pytest.param({"generation": 0}, True, id="generation 0"),
        pytest.param({"generation": 3}, True, id="a newer generation"),
        pytest.param(tag("prod", f"{OUTSIDE}:v2"), True, id="the source"),
    ],
)
def test_which_edits_import_again(change, imports_again):
    world = World(tag("prod", f"{OUTSIDE}:v1"))
    world.registry[f"{OUTSIDE}:v1"] = 1
    world.poll()
    world.registry |= {f"{OUTSIDE}:v1": 2, f"{OUTSIDE}:v2": 2}
    world.write(tag("prod", f"{OUTSIDE}:v1") | change)
    assert sources.is_settled(world.stream, "prod") != imports_again
    world.poll("push")
    assert world.stream.status.observed_generation == (1 if imports_again else 2)
    world.poll()
    assert world.history() == ([2, 1] if imports_again else [1])


def test_generation_0_is_replaced_by_one_newer_than_any_acted_on():
    world = World(tag("a", f"{OUTSIDE}:v1", generation=57))
    world.poll()
    assert sources.generation_patch(world.stream) == []
    world.write(tag("b", f"{OUTSIDE}:v1"), tag("a", f"{OUTSIDE}:v1", generation=0))
    assert sources.generation_patch(world.stream)[1:] == [
        {"op": "replace", "path": "/spec/tags/1/generation", "value": 58}
    ]


def test_a_failure_keeps_the_head_is_written_once_and_is_retried():
    world = World(tag("prod", f"{OUTSIDE}:v1"))
    world.registry[f"{OUTSIDE}:v1"] = 1
    world.poll()
    world.write(tag("prod", f"{OUTSIDE}:v2"))
    world.poll()
    assert (world.history(), world.reasons(), world.stream.status.observed_generation) == (
        [1],
        ["NotFound"],
        2,
    )
    assert not world.poll()
    world.registry[f"{OUTSIDE}:v2"] = 2
    world.poll()
    assert (world.history(), world.reasons()) == ([2, 1], [])


def test_an_answer_to_an_older_spec_is_ignored():
    world = World(tag("prod", f"{OUTSIDE}:v1"))
    world.registry[f"{OUTSIDE}:v1"] = 1
    stale = {question: world.answer(question) for question in world.questions()}
    world.write(tag("prod", f"{OUTSIDE}:v2"))
    assert imports.advance(world.stream, stale, (), POLICY, 0).tags == ()


def test_removing_a_spec_tag_keeps_its_history_and_drops_its_failure():
    world = World(tag("prod", f"{OUTSIDE}:v1"), tag("typo", f"{OUTSIDE}:nope"))
    world.registry[f"{OUTSIDE}:v1"] = 1
    world.poll()
    world.write()
    world.poll()
    assert [entry.tag for entry in world.stream.status.tags] == ["prod"]


def test_aliases_settle_in_one_write_and_a_circle_is_named():
    chain = [tag(a, b, "ImageStreamTag") for a, b in ("ab", ("b", "web:c"), ("c", "d"), "xy", "yx", "ss")]
    world = World(*chain, followed=())
    world.poll()
    assert world.reasons("a") == ["NotFound"]
    world.registry[f"{OWN}:d"] = 1
    world.poll()
    assert (world.history("a"), world.reasons("a")) == ([1], [])
    assert world.reasons("x") == world.reasons("s") == ["Invalid"]


def test_a_repository_gives_way_to_spec_tags_and_a_deleted_tag_stays_deleted():
    world = World(tag("b", f"{OUTSIDE}:other"), dockerImageRepository=OUTSIDE)
    world.registry = {OUTSIDE: ("a", "b"), f"{OUTSIDE}:a": 1, f"{OUTSIDE}:b": 2, f"{OUTSIDE}:other": 3}
    world.poll()
    assert world.stream.status.observed_generation == 0
    world.poll()
    assert (world.history("a"), world.history("b"), world.stream.status.observed_generation) == ([1], [3], 1)
    status = world.stream.status
    world.stream = replace(world.stream, status=replace(status, tags=status.tags[1:]))
    world.poll()
    assert world.history("a") == []


@pytest.mark.parametrize(
    ("value", "seconds"),
    [(None, 900), ("30", 30), ("0.001", 1), ("5m", 900), ("-1", 900), ("nan", 900), ("inf", 900)],
)
def test_the_interval_of_a_scheduled_tag(value, seconds):
    scheduled = tag("a", f"{OUTSIDE}:v1", importPolicy={"scheduled": True})
    stream = build(scheduled, annotations={IMPORT_INTERVAL: value} if value else {})
    assert list(imports.questions(stream, (), ImportSettings()).values()) == [Need(True, seconds)]


@pytest.mark.parametrize(
    ("entry", "identity"),
    [
        pytest.param(tag("t", "nginx"), "image nginx", id="image"),
        pytest.param(tag("t", "nginx", reference=True), "reference nginx", id="reference"),
        pytest.param(tag("t", "v1", "ImageStreamTag"), "alias v1", id="bare alias"),
        pytest.param(tag("t", "db:v1", "ImageStreamTag"), "copy shop/db:v1", id="copy"),
        pytest.param(tag("t", "sha256:ab", "ImageStreamImage"), "copy shop/web@sha256:ab", id="own image"),
        pytest.param(tag("t", "a/db:v1", "ImageStreamTag"), "invalid from.name", id="namespace in the name"),
        pytest.param(tag("t", "db@", "ImageStreamImage"), "invalid from.name", id="empty digest"),
        pytest.param(tag("t", "x", "Secret"), "invalid from.kind", id="unknown kind"),
        pytest.param(tag("-t", "nginx"), "invalid a tag's name", id="bad tag name"),
        pytest.param(tag("t", "https://u:pw@h.test/a"), "invalid an image reference has no URL", id="a URL"),
    ],
)
def test_sources(entry, identity):
    assert sources.sources(build(entry))[entry["name"]].identity.startswith(identity)


def test_repository_tags_are_chosen_latest_and_newest_first():
    ordered = ("latest", "1.10", "v1.9", "2.0.0", "2.0.0-rc1", "1.10.1", "alpha", "edge")
    assert sources.choose_tags([*reversed(ordered), f"sha256-{'a' * 64}.sig", "no good"]) == ordered
    assert len(sources.choose_tags(map(str, range(99)))) == 50


def test_another_name_for_the_head_is_edited_in_place():
    first = history.moved(StatusTag("t"), Found(f"a.test/x@{digest(1)}", digest(1)), 1, 1.5)
    second = history.moved(first, Found(f"b.test/x@{digest(1)}", digest(1)), 2, 99)
    assert second.items == (TagItem("1970-01-01T00:00:01.500Z", f"b.test/x@{digest(1)}", digest(1), 2),)


def test_a_digest_prefix_must_match_one_image():
    world = World()
    for number in (1, 2):
        world.registry[f"{OWN}:prod"] = number
        world.poll()
    assert history.find(world.stream, "web", f"@{digest(1)[7:]}").digest == digest(1)
    assert history.find(world.stream, "web", "@sha256:00").reason == "Invalid"
    assert history.find(world.stream, "web", "@ff").reason == "NotFound"


def test_a_stream_stays_small_however_many_tags_are_pushed():
    def entry(number):
        return StatusTag(f"t{number}", (TagItem(f"{2000 + number}-01-01T00:00:00Z"),) * 20)

    kept = history.capped({f"t{number}": entry(number) for number in range(502)}, 20, {"t0"})
    assert {f"t{number}" for number in range(502)} - {entry.tag for entry in kept} == {"t1", "t2"}
    assert sum(len(entry.items) for entry in kept) == history.MAX_ITEMS
    assert history.summary(kept) == ("t501,t500,t499,t498 + 496 more", "2501-01-01T00:00:00Z")


@given(st.lists(st.sampled_from(["push", "promote", "unspec", "delete", "outage", "poll"]), max_size=15))
def test_the_head_is_whatever_happened_last_and_polling_comes_to_rest(steps):
    world, expected = World(), None
    for number, step in enumerate(steps, 1):
        if step == "push":
            world.registry[f"{OWN}:prod"] = expected = number
        elif step == "promote":
            world.registry[f"{OUTSIDE}:v{number}"] = expected = number
            world.write(tag("prod", f"{OUTSIDE}:v{number}"))
        elif step == "outage":
            registry, world.registry = world.registry, {f"{OWN}:prod": Failure("Timeout", "slow")}
            world.poll()
            world.registry = registry
        elif step != "poll":
            world.write()
            if step == "delete":
                world.stream, expected = (
                    replace(world.stream, status=replace(world.stream.status, tags=())),
                    None,
                )
        world.poll()
        assert not world.poll()
        assert not any(need.required for need in world.questions().values())
        assert world.history()[:1] == ([expected] if expected else [])


def chain(count, image="1"):
    """Each alias comes before its target, which is the worst order to settle them in."""
    links = [tag(f"t{number}", f"t{number - 1}", "ImageStreamTag") for number in range(count - 1, 0, -1)]
    return [*links, tag("t0", f"{OUTSIDE}:{image}")]


def fan(count):
    return [tag(f"t{number}", f"{OUTSIDE}:{number}") for number in range(count)]


@pytest.mark.parametrize("shape", [fan, chain], ids=["imports", "a chain of aliases"])
def test_case_70_ten_times_the_tags_are_at_most_twelve_times_the_work(shape):
    def cost(count):
        world = World(*shape(count))
        world.registry = {f"{OUTSIDE}:{number}": number for number in range(count)}
        names = [entry.name for entry in world.stream.spec.tags]
        # Other tests may have parsed some of these names.
        imageref._parse.cache_clear()
        sources._read_remembered.cache_clear()
        lines = lines_run(lambda: (world.poll(), world.poll(), sources.unsettled(world.stream, names)))
        assert sum(bool(entry.items) for entry in world.stream.status.tags) == count
        assert not sources.unsettled(world.stream, names)
        return lines

    assert cost(2000) <= 12 * cost(200)


def test_case_70_many_copies_read_their_source_through_once():
    def cost(count):
        world = World(*fan(count))
        world.registry = {f"{OUTSIDE}:{number}": number for number in range(count)}
        world.poll()
        finder = history.Finder(world.stream, "shop/web")
        parts = [part for number in range(count) for part in (f":t{number}", f"@{digest(number)}")]
        assert all(isinstance(history.find(world.stream, "shop/web", part), Found) for part in parts[:2])
        return lines_run(lambda: [finder.find(part) for part in parts])

    assert cost(2000) <= 12 * cost(200)


@given(
    st.lists(st.tuples(st.sampled_from(["push", "image"]), st.sampled_from([1, 2, "NotFound", "Timeout"])))
)
def test_an_answer_is_news_exactly_when_it_would_change_the_status(answers):
    world = World(tag("prod", f"{OUTSIDE}:1", importPolicy={"scheduled": True}))
    world.poll()
    for kind, said in answers:
        [question] = [question for question in world.questions() if question.kind == kind]
        world.registry[question.name] = said if isinstance(said, int) else Failure(said, said)
        news, answer = imports.News(world.stream), Answer(world.answer(question).outcome, world.now + 60)
        assert news.is_in(question, answer) == news.is_in(question, answer) == world.poll(kind)
