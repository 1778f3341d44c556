"""Hypothesis strategies for JSON that nobody meant to write."""

from hypothesis import strategies as st

scalars = st.sampled_from(
    [None, True, 0, -1, 2**63 - 1, 10**30, 0.5, 1e308, -1e308, "", "x", '"]}\\', "\u202e"]
)
values = st.recursive(
    scalars | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab[{/~", max_size=2), inner, max_size=3)
    ),
    max_leaves=10,
)


def nested(depth, *, maps=False):
    """As text, since Python cannot build or print such a value."""
    return '{"f:a":' * (depth - 1) + "{}" + "}" * (depth - 1) if maps else "[" * depth + "]" * depth
