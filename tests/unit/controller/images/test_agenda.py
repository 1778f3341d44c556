import pytest

from controller.images.agenda import Agenda
from tests.unit.steps import lines_run
from tests.unit.triggers.test_imports import OUTSIDE, OWN, POLICY, build, tag
from triggers.history import Found
from triggers.hosts import Hosts
from triggers.imports import Answer


def scheduled(count):
    policy = {"scheduled": True}
    return build(*(tag(f"t{number}", f"{OUTSIDE}:{number}", importPolicy=policy) for number in range(count)))


@pytest.mark.parametrize(
    ("note", "names"),
    [
        pytest.param(f"{OUTSIDE}:1", [f"{OUTSIDE}:1"], id="a scheduled tag"),
        pytest.param(OUTSIDE, [f"{OUTSIDE}:0", f"{OUTSIDE}:1"], id="its whole repository"),
        pytest.param(f"{OUTSIDE}:absent", [], id="a tag that nothing imports"),
        pytest.param(f"{OWN}:new", [f"{OWN}:new"], id="any tag of its own repository"),
    ],
)
def test_what_a_push_concerns(note, names):
    assert [q.name for q in Agenda(scheduled(2), set(), POLICY, Hosts()).concerned(note)] == names


def test_case_70_a_hint_and_an_answer_cost_the_same_in_a_stream_of_any_size():
    def cost(count):
        agenda = Agenda(scheduled(count), set(), POLICY, Hosts())
        [question] = agenda.concerned(f"{OUTSIDE}:150")
        answer = Answer(Found("image", "digest"), 0)
        return lines_run(lambda: (agenda.concerned(f"{OUTSIDE}:150"), agenda.news.is_in(question, answer)))

    assert cost(2000) == cost(200)


@pytest.mark.parametrize(
    ("note", "count"),
    [
        pytest.param(f"{OUTSIDE}:anything", 1, id="any tag"),
        pytest.param(OUTSIDE, 1, id="the whole repository"),
        pytest.param(f"{OUTSIDE}:sha256-{'a' * 64}.sig", 0, id="a signature"),
        pytest.param(f"{OUTSIDE}2:1.0.0", 0, id="another repository"),
    ],
)
def test_which_pushes_concern_a_tag_rule(note, count):
    stream = build(tag("stable", OUTSIDE, annotations={"rollkeeper.io/semver": "^1"}))
    assert [q.kind for q in Agenda(stream, set(), POLICY, Hosts()).concerned(note)] == ["rule"] * count
