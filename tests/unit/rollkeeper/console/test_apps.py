"""The rows of the first page, their order, the search and the pages."""

from dataclasses import replace

import pytest

from controller.summary.attention import Attention
from rollkeeper.console import apps
from rollkeeper.console.listing import PAGE_SIZE, Search
from tests.unit.observations import FAILED, FROZEN, HOLD, A, B, holding, rc, route, seen, serving, stored

GOOD = apps.row(replace(seen(serving(stored()), rc(replicas=2)), routes=(route(),)))
BAD = apps.row(
    seen(
        stored(2, FAILED), rc(replicas=2), rc(2, "Failed", image=B, failure="exit code 1", cause="crash_loop")
    )
)


def test_a_failed_row_names_the_cause_what_serves_and_what_failed():
    assert (BAD.attention, BAD.state, BAD.cause) == (Attention.TROUBLE, "Failed", "Crash loop")
    assert [image.reference for image in BAD.serving + BAD.incoming] == [A, B]
    assert (GOOD.attention, GOOD.state, GOOD.incoming) == (Attention.SETTLED, "Complete", ())


def test_a_complete_app_with_no_pod_does_not_pass_for_well():
    row = apps.row(seen(stored(), rc()))
    assert (row.state, row.message) == ("Degraded", "web-1 rolled out; no pod is available")


def test_after_a_switch_the_new_revision_serves():
    row = apps.row(seen(stored(2, image=B), rc(replicas=2), rc(2, "Running", image=B, switched=True)))
    assert ([image.reference for image in row.serving], row.incoming) == ([B], ())


def test_without_the_right_to_list_rcs_the_status_tells():
    row = apps.row(seen(serving(stored())), has_revisions=False)
    assert (row.attention, row.available) == (Attention.SETTLED, 2)


def test_advice_names_the_namespace():
    paused = stored(1, ("Unknown", "DeploymentConfigPaused", "run `rollkeeper resume web`"))
    assert "`rollkeeper resume web -n shop`" in apps.row(seen(serving(paused)), has_revisions=False).message


def test_a_search_finds_a_version_that_is_known():
    def version_of(image):
        return "2.0-RC" if image.digest in B else ""

    assert list(apps.select([GOOD, BAD], Search("2.0-rc"), version_of)[0].items) == [BAD]


def test_marks():
    config = holding(serving(stored(annotations=HOLD, paused=True)), FROZEN)
    assert apps.row(seen(config, rc(replicas=2))).marks == ("paused", "rolled back", "frozen")


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({}, [BAD, GOOD]),
        ({"q": " CRASH  shop/web "}, [BAD]),
        ({"q": "web.test"}, [GOOD]),
        ({"q": "bbbbbbbb"}, [BAD]),
        ({"q": ".*"}, []),
        ({"show": "settled"}, [GOOD]),
        ({"show": "unheard of", "page": "²"}, [BAD, GOOD]),
        ({"namespace": "sho"}, []),
    ],
)
def test_search(query, found):
    assert list(apps.select([GOOD, BAD], Search.of(query))[0].items) == found


def test_trouble_is_on_the_first_page_whatever_its_name_and_the_counts_cover_all_pages():
    rows = [*(replace(GOOD, name=f"a{n:03}") for n in range(2 * PAGE_SIZE)), replace(BAD, name="z")]
    first, counts = apps.select(rows, Search())
    assert (first.items[0].name, len(first.items), first.pages) == ("z", PAGE_SIZE, 3)
    assert counts == {"trouble": 1, "settled": 2 * PAGE_SIZE}
    last, _ = apps.select(rows, Search(page=99))
    assert (last.number, last.first, [row.name for row in last.items]) == (3, 101, ["a099"])
