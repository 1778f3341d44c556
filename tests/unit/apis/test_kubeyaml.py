import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apis import kubeyaml


def parse(text, warnings=None):
    return kubeyaml.load_all(text, ([] if warnings is None else warnings).append)


# The right-hand sides are what kubectl 1.34 makes of them.
@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[("y", True), ("NO", False), ("oN", "oN"), ("~", None), ("'yes'", "yes"), ("=", "="), ("<<", "<<")],
        *[("0644", 420), ("0o644", 420), ("089", 89), ("0X1F", 31), ("-0b11", -3), ("1_000", 1000)],
        *[("1e3", 1000), ("1.0", 1), ("1.10", 1.1), (".5", 0.5), ("1e400", "1e400"), ("1:30", "1:30")],
        *[("2020-01-01", "2020-01-01"), ("!!str 5", "5"), ('!!int "5"', 5), ("!!binary aGk=", "hi")],
        ("!!python/name:os.getcwd x", "x"),
    ],
)
def test_scalars_are_read_as_kubernetes_reads_them(written, value):
    [document] = parse(f"key: {written}")
    assert (document["key"], type(document["key"])) == (value, type(value))


def test_merges_and_odd_keys_are_read_as_kubernetes_reads_them():
    warnings = []
    text = (
        "a: &a {x: 1, z: 1}\nb: {x: 2, <<: *a, z: 3}\nc: {<<: [{q: 1}, {q: 2}]}\nd: {80: x, n: x, k: 1, k: 2}"
    )
    [document] = parse(text, warnings)
    assert (document["b"], document["c"]) == ({"x": 1, "z": 3}, {"q": 1})
    assert document["d"] == {"80": "x", "false": "x", "k": 2}
    assert warnings == [
        "line 4: Kubernetes reads the key n as 'false'; quote it to keep it",
        "line 4: the key 'k' is repeated; the last value is used",
    ]


@given(st.text() | st.text("0123456789.eExo_+-:ynYN~ \n\x85<="))
def test_printed_text_reads_back_as_the_same_text(text):
    printed = kubeyaml.dump_all([{"k": text, f"{text}": 1}])
    assert parse(printed) == [{"k": text, text: 1}] == [yaml.safe_load(printed)]


def test_a_value_that_is_taken_for_a_tag_is_warned_of_but_not_shown():
    warnings = []
    assert kubeyaml.load_all("a: !!str\nb: !hunter2\n", warnings.append) == [{"a": "", "b": ""}]
    assert warnings == ["line 2: a value that starts with ! reads as empty; quote it to keep it"]
