from dataclasses import replace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apis import names, reasons
from apis.core import Pod
from apis.imagestream import ImageStream
from apis.meta import Condition
from apis.releaseholds import HoldReason
from controller.summary import report
from controller.summary.versions import ImageVersion
from rollkeeper.rollouts import rendering
from tests.unit.observations import (
    DUE_BUT_HELD,
    FAILED,
    FROZEN,
    TAG,
    A,
    B,
    holding,
    plain,
    rc,
    route,
    seen,
    stored,
    unsigned,
)
from triggers.tags import Head


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2000), min_size=2, max_size=2).map(sorted), st.integers(0, 2000))
def test_a_bar_keeps_its_width_and_hides_neither_kind_of_pod(counts, scale):
    available, requested = counts
    bar = rendering.bar(available, requested, scale, ascii_only=True).plain
    assert len(bar) == rendering.BAR_CELLS
    assert ("#" in bar, "+" in bar) == (available > 0, requested > available)


def test_progress_has_a_bar_for_each_revision_with_pods():
    condition = ("True", reasons.UPDATED, 'replication controller "web-3" is progressing: hook: pre')
    revisions = rc(1), rc(2, replicas=2), rc(3, "Running", image=B, replicas=1)
    assert plain(
        rendering.progress(report.of(seen(stored(3, condition), *revisions), 0), ascii_only=True)
    ) == [
        "dc/web  Running  web-3 is rolling out: hook: pre",
        "  web-2  ########################  2/2  Complete  web@sha256:aaaaaaaaaaaa",
        "  web-3  ############............  1/1  Running   web@sha256:bbbbbbbbbbbb",
    ]


def test_text_from_the_cluster_is_neither_markup_nor_terminal_control():
    failed = rc(1, "Failed", failure="[/bold] :smile: \x1b[2J\nnext")
    lines = plain(rendering.status(report.of(seen(stored(1, FAILED), failed), 0), 0))
    assert lines[0] == "dc/web  Failed  web-1 failed: [/bold] :smile:  [2J next"


def test_the_pod_limit_never_hides_a_pod_in_trouble():
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    pods = [{"metadata": {"name": f"a{number}"}, "status": ready} for number in range(30)]
    pods.append({"metadata": {"name": "z"}, "status": {"phase": "Failed", "reason": "Evicted"}})
    facts = report.of(seen(stored(), rc(), pods=msgspec.convert(pods, tuple[Pod, ...])), 0)
    text = "\n".join(plain(rendering.status(facts, 0)))
    assert "Failed, Evicted" in text and "and 11 more" in text


def test_history_keeps_the_cause_of_a_superseded_revision():
    revision = rc(1, "Failed", cancelled=True, reason=names.SUPERSEDED, startedAt=10, finishedAt=12.5)
    assert plain(rendering.history([report.of_revision(revision)], 0)) == [
        "REVISION  OUTCOME     CAUSE         AGE  DURATION  IMAGE",
        "1         Superseded  image change  -    2.5s      web@sha256:aaaaaaaaaaaa",
    ]


def routed(*routes):
    return report.of(replace(seen(stored(), rc()), routes=routes), 0)


def test_routes_in_trouble_come_first_and_their_text_is_escaped():
    warned = route("a", message="no\ncookies", path="/\x1b[2J")
    refused = route("z", "False", "HostAlreadyClaimed", "taken\x9b; use another host")
    lines = plain(rendering.status(routed(warned, *(route(f"b{n}") for n in range(20)), refused), 0))
    assert lines[2:5] == [
        "  No URL: route/z is refused (HostAlreadyClaimed): taken ; use another host",
        "  URL: http://a.test/ [2J (route/a)",
        "    Warning: no cookies",
    ]
    assert "  and 2 more Routes; -o json lists them all" in lines


def test_the_table_has_a_url_column_only_when_there_is_a_url():
    def column(*reports):
        return [line.split()[4] for line in plain(rendering.overview(reports, with_namespace=False))]

    without = routed(), routed(route(status="False"))
    assert column(*without)[0] == "IMAGE"
    assert column(*without, routed(route("a"), route("b"))) == ["URL", "-", "(refused)", "http://a.test,+1"]


SHORT_A, PROXY = "web@sha256:aaaaaaaaaaaa", "registry.invalid/base/proxy:7"
LABELLED = {"app": ImageVersion("1.4", "3f9a")}
IMAGES = {
    "a digest": ({}, SHORT_A),
    "a tag": ({"images": {"app": PROXY}}, "proxy:7"),
    "a label's version": ({"image_versions": LABELLED}, f"{SHORT_A}(1.4)"),
    "a chosen tag wins": ({"image_versions": LABELLED, "chosen_tags": {"app": "v2"}}, f"{SHORT_A}(v2)"),
    "a commit alone": ({"image_versions": {"app": ImageVersion("", "3f9a")}}, SHORT_A),
    "a version of several words": ({"image_versions": {"app": ImageVersion("1 b\x1b")}}, f"{SHORT_A}(1_b_)"),
    "a proxy before the app": ({"images": {"proxy": PROXY, "app": A, "init": A}}, f"{SHORT_A},+1"),
    "a blank image": ({"images": {"app": " "}}, "-"),
    "an unreadable snapshot": ({"images": {}}, "-"),
    "the latest revision is not made yet": ({"revision": 0}, "-"),
}


@pytest.mark.parametrize(("fields", "word"), IMAGES.values(), ids=IMAGES)
def test_the_image_is_one_word_before_the_message(fields, word):
    facts = routed()
    facts = msgspec.structs.replace(facts, revisions=[msgspec.structs.replace(facts.revisions[0], **fields)])
    header, row = (line.split() for line in plain(rendering.overview([facts], with_namespace=True)))
    assert header == ["NAMESPACE", "NAME", "REVISION", "AVAILABLE", "STATE", "IMAGE", "MESSAGE"]
    assert row == ["shop", "web", "1", "0/2", "Complete", word, "web-1", "rolled", "out"]


def test_the_table_shows_the_image_of_the_revision_that_its_row_tells_of():
    facts = report.of(seen(stored(2, FAILED), rc(1, replicas=2), rc(2, "Failed", image=B)), 0)
    row = plain(rendering.overview([facts], with_namespace=False))[1]
    assert "Failed  web@sha256:bbbbbbbbbbbb  web-2 failed" in row


WEEKEND = msgspec.structs.replace(FROZEN, reason=HoldReason.WINDOW, until=None, allow_manual=True)
STALE = Condition("ConfigCurrent", "False", "NoTrigger", "Secret login has changed")
HOLDS = {
    "a freeze with nothing behind it": (
        holding(stored(), FROZEN),
        ["  Closed: it is frozen"],
        "web-1 rolled out (frozen until 2100-01-01T00:00:00Z)",
    ),
    "a window that lets people through": (
        holding(stored(), WEEKEND),
        ["  Closed: it is frozen; manual rollouts are allowed"],
        "web-1 rolled out (window closed)",
    ),
    "an edit that waits": (
        holding(stored(1, DUE_BUT_HELD), FROZEN),
        ["  Closed: it is frozen"],
        "a rollout is due, but it is frozen",
    ),
    "an image that the headline tells of": (holding(stored(), unsigned()), [], "and it is not signed"),
    "an image of a manual trigger": (
        holding(stored(), unsigned(automatic=False, instead=A)),
        ["  Held: it is not signed; the earlier web@sha256:aaaaaaaaaaaa may roll out"],
        "web-1 rolled out (image held)",
    ),
    "config that stays behind": (
        holding(stored(), conditions=[STALE]),
        ["  Warning: Secret login has changed"],
        "web-1 rolled out (config not rolled out)",
    ),
}


@pytest.mark.parametrize(("config", "notes", "ending"), HOLDS.values(), ids=HOLDS)
def test_every_view_says_what_is_held(config, notes, ending):
    facts = report.of(seen(config, rc()), 0)
    for view in (rendering.status(facts, 0), rendering.progress(facts), rendering.progress_log(facts)):
        assert [line for line in plain(view) if line.startswith(("  Closed", "  Held", "  Warning"))] == notes
    assert plain(rendering.overview([facts], with_namespace=False))[1].endswith(ending)


def test_a_held_image_is_shown_with_the_tag_that_its_rule_chose():
    items = [
        {"dockerImageReference": B, "chosenTag": "1.4.3"},
        {"dockerImageReference": A, "chosenTag": "1.4.2"},
    ]
    stream = msgspec.convert(
        {"metadata": {}, "status": {"tags": [{"tag": "latest", "items": items}]}}, ImageStream
    )
    observation = replace(seen(holding(stored(), unsigned()), rc()), heads={TAG: Head(B, stream=stream)})
    assert "  Held (tag 1.4.3): it is not signed" in plain(rendering.status(report.of(observation, 0), 0))
