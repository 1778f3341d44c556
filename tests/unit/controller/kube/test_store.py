"""The cache never goes back, whatever the order of watch events, lists and our own answers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apis.meta import Object, ObjectMeta
from controller.kube.store import Store


def obj(version, uid="u1", *, name="web", namespace="shop", **labels):
    return Object(ObjectMeta(name, namespace, uid, str(version), labels=labels))


def play(store, script):
    """Steps are `event 3`, `deleted 4`, `answer 5`, `forget 5`, or `list 9` with the object's version."""
    for step in script.split(", "):
        verb, *words = step.split()
        if verb == "list":
            store.listed("", [obj(*words[1:])] if words[1:] else [], int(words[0]))
        elif verb in ("event", "deleted"):
            store.watched("", obj(*words), deleted=verb == "deleted")
        else:
            {"answer": store.put, "forget": store.forget}[verb](obj(*words))


SCRIPTS = {
    "a late event does not undo our write": ("event 1, answer 5, event 3", 5),
    "a late answer does not undo an event": ("event 7, answer 5", 7),
    "a late answer does not revive a deleted object": ("event 1, deleted 7, answer 5", None),
    "our create shows before its event": ("list 1, answer 5", 5),
    "a late event does not revive what we deleted": ("event 1, forget 1, event 2", None),
    "a namesake appears after what we deleted": ("event 1, forget 1, deleted 2, event 3 u2", 3),
    "a late deletion spares our new namesake": ("event 1, forget 1, answer 5 u2, deleted 2", 5),
    "forgetting spares a namesake": ("event 3 u2, forget 1", 3),
    "a list reports a deletion in the gap": ("event 1, list 9", None),
    "a list reports a change in the gap": ("event 1, list 9 8", 8),
    "an older list keeps our write": ("event 1, answer 12, list 9 8", 12),
    "an older list keeps our create": ("list 1, answer 12, list 9", 12),
    "an older list does not revive what we deleted": ("event 1, forget 1, list 9 1", None),
    "a restored etcd replaces everything": ("event 50, answer 60, list 9 8", 8),
}


@pytest.mark.parametrize(("script", "version"), SCRIPTS.values(), ids=SCRIPTS)
def test_what_the_cache_holds(script, version):
    store = Store()
    play(store, script)
    held = store.get("shop", "web")
    assert (held and int(held.metadata.resource_version)) == version


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.one_of(st.just(0), st.integers(1, 10)), max_size=30))
def test_versions_only_grow_and_end_at_the_last(steps):
    """0 delivers the watch's next event; any other number is an answer with that version."""
    store, seen, events = Store(), [], iter(range(1, 11))
    store.listen(lambda _, new: seen.append(int(new.metadata.resource_version)))
    for step in [*steps, *[0] * 10]:
        if step:
            store.put(obj(step))
        elif version := next(events, None):
            store.watched("", obj(version))
    assert seen == sorted(set(seen)) and seen[-1] == 10


def test_a_namespaces_list_leaves_the_others_alone():
    store = Store()
    store.listed("blog", [obj(1, namespace="blog")], 5)
    store.listed("shop", [], 9)
    assert list(store) == [obj(1, namespace="blog")]


def test_indexes_and_listeners_follow_changes_and_evictions():
    store, changes = Store(), []
    store.put(obj(1, tier="front"))
    by_tier = store.index(lambda found: found.metadata.labels.values())
    store.put(obj(2, namespace="blog", tier="front"))
    store.listen(lambda old, new: changes.append((old, new)))
    assert by_tier.count("front") == 2

    moved = obj(3, tier="back")
    store.put(moved)
    store.listed("shop", [moved], 4)
    assert (by_tier.keys("front"), by_tier.get("back")) == ([("blog", "web")], [moved])
    store.announce({"shop"})
    store.evict("shop")
    assert changes == [(obj(1, tier="front"), moved), (moved, moved), (moved, None)]
    assert (len(store), by_tier.count("back")) == (1, 0)


def test_an_object_that_breaks_an_index_or_a_listener_costs_no_other():
    def name_of(obj):
        assert obj.metadata.name != "bad"
        return [obj.metadata.name]

    store, heard = Store(), []
    index = store.index(name_of)
    store.listen(lambda _, new: heard.extend(name_of(new)))
    store.listed(
        "", [Object(ObjectMeta(name, "shop", resource_version="1")) for name in ("a", "bad", "z")], 1
    )
    assert (heard, index.count("z"), len(store)) == (["a", "z"], 1, 3)
