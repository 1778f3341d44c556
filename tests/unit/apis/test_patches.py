import jsonpatch
import msgspec
from hypothesis import given
from hypothesis import strategies as st

from apis import patches
from apis.imagestream import ImageStream

ENTRIES = st.lists(
    st.fixed_dictionaries(
        {"tag": st.sampled_from("abcd")}, optional={"items": st.lists(st.integers(0, 2), max_size=3)}
    ),
    max_size=5,
)
STATUSES = st.fixed_dictionaries({}, optional={"tags": ENTRIES, "a/b": st.integers(0, 1)})


def patched(stored, before, after):
    obj = {"metadata": {"resourceVersion": "1"}, **({} if stored is None else {"status": stored})}
    view = msgspec.convert({key: {} if key == "status" else value for key, value in obj.items()}, ImageStream)
    return jsonpatch.apply_patch(obj, patches.set_status(view, before, after))["status"]


def test_a_pointer_escapes():
    assert patches.pointer("annotations", "a/b~c", 0) == "/annotations/a~1b~0c/0"


@given(STATUSES, STATUSES)
def test_a_status_patch_gives_the_new_status_and_keeps_the_unknown(before, after):
    assert patched(before | {"novelty": 1}, before, after) == after | {"novelty": 1}
    assert patched(None, {}, after) == after


def test_the_entries_of_a_list_keep_their_unknown_keys():
    before = {"tags": [{"tag": "b", "items": [{"image": "1"}]}, {"tag": "c"}]}
    stored = {
        "tags": [{"tag": "b", "items": [{"image": "1", "size": 5}], "rule": "^1"}, {"tag": "c", "x": 1}]
    }
    after = {"tags": [{"tag": "b", "items": [{"image": "2"}, {"image": "1"}]}, {"tag": "c"}, {"tag": "d"}]}
    assert patched(stored, before, after)["tags"] == [
        {"tag": "b", "items": [{"image": "2"}, {"image": "1", "size": 5}], "rule": "^1"},
        {"tag": "c", "x": 1},
        {"tag": "d"},
    ]
