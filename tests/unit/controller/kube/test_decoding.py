import pytest

from apis.core import Revision
from controller.kube import decoding
from tests.unit.json_values import nested


@pytest.mark.parametrize("depth", [600, 1000, 10_000])
def test_no_object_in_a_page_costs_the_others(depth):
    items = [
        '{"metadata":{"namespace":"a","name":"first"}}',
        '{"metadata":{"managedFields":[' + nested(depth, maps=True) + '],"namespace":"a","name":"deep"}}',
        '{"metadata":{"namespace":"a","name":"odd"},"spec":{"replicas":"two"}}',
        '{"metadata":{"namespace":"a","name":"last"}}',
    ]
    data, complaints = '{"items":[' + ",".join(items) + '],"metadata":{"continue":"more"}}', []
    found, page = decoding.page(data.encode(), Revision, "rcs", lambda *said: complaints.append(said))
    assert ([revision.name for revision in found], page.metadata.next) == (["first", "deep", "last"], "more")
    assert [name for _, name, _ in complaints] == ["a/deep", "a/odd"]
    assert "100 levels" in complaints[0][2] and "spec.replicas" in complaints[1][2]


@pytest.mark.parametrize("view", [dict, Revision])
def test_bytes_that_are_no_text_cost_nothing(view):
    data = b'{"metadata":{},"items":[{"metadata":{"managedFields":[{"fieldsV1":{"f:\xff":{}}}]}}]}'
    found, _ = decoding.page(data, view, "rcs", pytest.fail)
    assert len(found) == 1
