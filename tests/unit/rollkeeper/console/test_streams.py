"""A stream's tags, errors and followers."""

import msgspec

from apis.imagestream import ImageStream
from rollkeeper.console import streams
from rollkeeper.console.listing import Search
from tests.unit.observations import A, stored

FAILURE = {"type": "ImportSuccess", "status": "False", "message": "it does not exist"}


def stream(name="web", *spec_tags, **status):
    body = {"metadata": {"name": name, "namespace": "shop"}, "spec": {"tags": spec_tags}, "status": status}
    return msgspec.convert(body, ImageStream)


def test_streams_with_errors_come_first_and_can_be_shown_alone():
    found = [stream("a"), stream("z", conditions=[FAILURE])]
    leaf, count, failing = streams.select(found, Search())
    assert ([each.metadata.name for each in leaf.items], count, failing) == (["z", "a"], 2, 1)
    assert streams.select(found, Search(show="errors"))[0].total == 1


def test_only_those_that_name_this_namespaces_stream_follow_it():
    [follower] = streams.followers(stream(), [stored(), stored(source="other")])
    assert (follower.tag, follower.name, follower.mode) == ("latest", "web", "automatic")


def test_failed_tags_come_first_and_then_followed_ones_even_if_they_are_missing():
    ruled = {"name": "v1", "from": {"kind": "DockerImage", "name": "registry.invalid/web"}}
    entries = [{"tag": "a", "items": [{"dockerImageReference": A}]}, {"tag": "v1", "conditions": [FAILURE]}]
    found = stream("web", ruled | {"annotations": {"rollkeeper.io/semver": "^1"}}, tags=entries)
    rows = streams.tag_rows(found, streams.followers(found, [stored()]), Search()).items
    assert [(row.name, row.error, len(row.images)) for row in rows] == [
        ("v1", "it does not exist", 0),
        ("latest", "", 0),
        ("a", "", 1),
    ]
    assert rows[0].source == "highest tag of registry.invalid/web that matches ^1"
