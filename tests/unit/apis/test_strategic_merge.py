import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apis import strategic_merge
from apis.strategic_merge import InvalidPatch, Schema

SCHEMA = Schema(
    {
        "env": Schema(merges=True, key="name"),
        "finalizers": Schema(merges=True),
        "containers": Schema({"ports": Schema(merges=True, key="port")}, merges=True, key="name"),
    }
)


def named(text):
    return [{"name": letter} for letter in text]


CASES = {
    "null deletes": ({"a": 1, "b": 2}, {"a": None}, {"b": 2}),
    "nulls in a new object go": ({}, {"a": {"b": None, "c": 1}}, {"a": {"c": 1}}),
    "a plain list is replaced": ({"args": [1, 2]}, {"args": [3]}, {"args": [3]}),
    "an empty plain list stays": ({"args": [1]}, {"args": []}, {"args": []}),
    "a new item goes first": ({"env": named("ab")}, {"env": named("c")}, {"env": named("cab")}),
    "an edited item stays put": (
        {"env": named("abc")},
        {"env": [{"name": "b", "value": "1"}]},
        {"env": [{"name": "a"}, {"name": "b", "value": "1"}, {"name": "c"}]},
    ),
    "a stated order wins": (
        {"env": named("ab")},
        {"$setElementOrder/env": named("bac"), "env": named("c")},
        {"env": named("bac")},
    ),
    "unlisted items keep their place": (
        {"env": named("axb")},
        {"$setElementOrder/env": named("ab")},
        {"env": named("axb")},
    ),
    "repeated names keep their order": (
        {"env": named("aba")},
        {"$setElementOrder/env": named("abac"), "env": named("c")},
        {"env": named("abac")},
    ),
    "delete takes every repeat": (
        {"env": named("aba")},
        {"env": [{"name": "a", "$patch": "delete"}]},
        {"env": named("b")},
    ),
    "a list can be replaced": (
        {"env": named("ab")},
        {"env": [{"$patch": "replace"}, {"name": "c"}]},
        {"env": named("c")},
    ),
    "an object can be replaced": ({"a": {"b": 1}}, {"a": {"$patch": "replace", "c": 2}}, {"a": {"c": 2}}),
    "an object can be emptied": ({"a": {"b": 1}}, {"a": {"$patch": "delete"}}, {"a": {}}),
    "retainKeys drops the rest": (
        {"a": {"name": "v", "emptyDir": {}}},
        {"a": {"$retainKeys": ["name", "secret"], "secret": {}}},
        {"a": {"name": "v", "secret": {}}},
    ),
    "scalars merge as a set": ({"finalizers": ["a"]}, {"finalizers": ["a", "b"]}, {"finalizers": ["a", "b"]}),
    "a scalar can be removed": (
        {"finalizers": ["a", "b"]},
        {"$deleteFromPrimitiveList/finalizers": ["a"]},
        {"finalizers": ["b"]},
    ),
    "lists merge inside lists": (
        {"containers": [{"name": "a", "ports": [{"port": 1}]}]},
        {"containers": [{"name": "a", "ports": [{"port": 1, "name": "web"}]}]},
        {"containers": [{"name": "a", "ports": [{"port": 1, "name": "web"}]}]},
    ),
}


@pytest.mark.parametrize(("original", "patch", "expected"), CASES.values(), ids=CASES)
def test_strategic_patch(original, patch, expected):
    before = copy.deepcopy((original, patch))
    assert strategic_merge.apply(original, patch, SCHEMA) == expected
    assert (original, patch) == before


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ({"env": [{"value": "1"}]}, "env has no 'name'"),
        ({"a": {"$patch": "erase"}}, r"a.\$patch is unknown"),
        ({"$retainKeys": "a"}, "is not a list"),
        ({"$retainKeys": ["a"], "b": 1}, "b is set but missing"),
    ],
)
def test_a_malformed_patch_names_the_field(patch, words):
    with pytest.raises(InvalidPatch, match=words):
        strategic_merge.apply({}, patch, SCHEMA)


def test_merge_keys_are_read_through_references_even_circular_ones():
    listed = {
        "items": {"allOf": [{"$ref": "#/components/schemas/Node"}]},
        "x-kubernetes-patch-strategy": "merge,retainKeys",
        "x-kubernetes-patch-merge-key": "id",
    }
    definitions = {
        "Tree": {"properties": {"root": {"$ref": "#/components/schemas/Node"}, "title": {"type": "string"}}},
        "Node": {"properties": {"children": listed}},
    }
    expected = Schema({"root": Schema({"children": Schema(merges=True, key="id")})})
    assert strategic_merge.from_openapi(definitions, "Tree") == expected


def documents(keys, leaves):
    values = st.recursive(leaves, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3))
    return st.dictionaries(keys, values, max_size=3)


PLAIN = documents(st.sampled_from("abc"), st.integers(0, 2))
WORDS = st.sampled_from(
    ["env", "name", "finalizers", "$patch", "delete", "$retainKeys", "$setElementOrder/env"]
)
ODD = documents(WORDS, WORDS | st.none())


@settings(derandomize=True, deadline=None, max_examples=100)
@given(PLAIN, PLAIN)
def test_a_merge_diff_leads_to_its_target(before, after):
    assert strategic_merge.merge_patch(before, strategic_merge.merge_diff(before, after)) == after


@settings(derandomize=True, deadline=None, max_examples=150)
@given(ODD, ODD)
def test_any_patch_applies_or_is_refused(original, patch):
    try:
        assert isinstance(strategic_merge.apply(original, patch, SCHEMA), dict)
    except InvalidPatch as error:
        assert ";" in str(error)
