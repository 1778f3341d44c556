from dataclasses import replace

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from apis import names, reasons
from apis.core import Pod
from controller.summary import report
from rollkeeper.rollouts import rendering
from tests.unit.observations import FAILED, B, plain, rc, route, seen, stored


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
    assert column(*without)[0] == "MESSAGE"
    assert column(*without, routed(route("a"), route("b"))) == ["URL", "-", "(refused)", "http://a.test,+1"]
