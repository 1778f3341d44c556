"""Hypothesis strategies that spoil a sound object in one or two places."""

import copy
import json

from hypothesis import strategies as st

from tests.unit.json_values import nested, values

DEPTHS = (90, 300, 600, 980, 1000, 4000)
_HOLE = "a hole"
_deep = st.builds(nested, st.sampled_from(DEPTHS), maps=st.booleans())
_words = st.sampled_from(["", " ", "inf", "nan", "-1", "1e308", "9" * 5000, "٣", "true", "{", "null", "[]"])


def _places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    if isinstance(value, dict):
        yield (*path, "novelty")
    for key, child in children:
        yield (*path, key)
        yield from _places(child, (*path, key))


@st.composite
def json_text(draw, sound, within=()):
    """`sound` as JSON, with anything at all in one place. `within` names keys that stay maps."""
    spoilt = holder = copy.deepcopy(sound)
    *parents, last = draw(st.sampled_from([p for p in _places(sound) if p not in [(key,) for key in within]]))
    for key in parents:
        holder = holder[key]
    holder[last] = _HOLE
    return json.dumps(spoilt).replace(
        f'"{_HOLE}"', draw(values.map(json.dumps) | _words.map(json.dumps) | _deep)
    )


@st.composite
def annotations(draw, sound):
    """`sound` with one annotation removed, replaced or, if it holds JSON, spoilt inside."""
    records = [key for key, text in sound.items() if text.startswith(("{", "[{"))]
    key = draw(st.sampled_from(sorted(sound) + records * 4))
    if key in records and draw(st.integers(0, 4)):
        return sound | {key: draw(json_text(json.loads(sound[key])))}
    text = draw(st.none() | _words | _deep)
    return {name: value for name, value in (sound | {key: text}).items() if value is not None}
