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
