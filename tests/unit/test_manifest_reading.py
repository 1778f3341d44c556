import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apis import kubeyaml
from rollkeeper.errors import UserError
from rollkeeper.manifests import limits, parameters, sources
from rollkeeper.manifests.limits import BadInput


def parse(text, warnings=None):
    data = text.encode() if isinstance(text, str) else text
    return sources.parse(data, ([] if warnings is None else warnings).append)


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ['a: é\r\n---\r\n"b": 1\r\n', '{"a": "é"}\n{\t"b": 1.0}', "{a: é}\n---\n{b: 1,}"]
)
def test_streams_of_either_syntax_in_any_unicode_encoding(text, encoding):
    assert parse(text.encode(encoding)) == [{"a": "é"}, {"b": 1}]


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
ALIAS_LADDER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
REFUSED = {
    "deep YAML": ("a: " + "[" * 100_000, "nested more than 100"),
    "deep JSON": ("[" * 100_000, "nested more than 100"),
    "JSON just too deep": ("[" * 101 + "]" * 101, "nested more than 100"),
    "deep through aliases": (ALIAS_LADDER, "nested more than 100"),
    "alias bomb": (LAUGHS, "aliases expand to more than 8 MiB"),
    "long text aliased often": (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 100}]", "aliases expand"),
    "alias to itself": ("a: &a [*a]", "no finished anchor"),
    "tab": ("a:\n\tb: hunter2", "line 2: .*not tabs"),
    "no-break space": ("a:\xa0x\nb: 1", "no-break spaces"),
    "Markdown": ("```yaml\na: 1\n```", "Markdown fence"),
    "open quote": ('a: "hunter2\nb: 1\n', "starts on line 1"),
    "Helm": ("a: {{ .Values.a }}", "line 1: .*placeholders"),
    "not a number": ("a: .inf", "quote it"),
    "JSON NaN or comma": ('{"a": 1 "b": "hunter2"}', "line 1, column 9: not valid JSON"),
    "JSON comment": ('{/* why */ "a": 1}', "no comments"),
    "half a character": ('{"a": "\\ud800"}', "surrogate"),
    "Latin-1": ("a: 1\nb: é".encode("latin-1"), "line 2: .*save the file as UTF-8"),
    "control character": ("a: 1\nbb: \x1b", "line 2: a control character"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_unreadable_input_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        parse(text)
    assert "hunter2" not in str(refusal.value)


def test_input_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(limits.MAX_INPUT_BYTES + 1)
    with pytest.raises(UserError, match=r"big\.yaml: .*larger than 64 MiB"):
        sources.read([str(tmp_path)])


def test_a_folder_is_read_in_name_order_and_deeper_only_on_request(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.yml", "a.JSON", "notes.txt", "sub/c.yaml"):
        (tmp_path / name).write_text(name)
    assert [source.data for source in sources.read([str(tmp_path)])] == [b"a.JSON", b"b.yml"]
    assert sources.read([str(tmp_path)], recursive=True)[-1].data == b"sub/c.yaml"


@given(st.text() | st.text("0123456789.eExo_+-:ynYN~ \n\x85<="))
def test_printed_text_reads_back_as_the_same_text(text):
    printed = kubeyaml.dump_all([{"k": text, f"{text}": 1}])
    assert parse(printed) == [{"k": text, text: 1}] == [yaml.safe_load(printed)]


def test_parameter_files_and_flags():
    file = sources.Source(
        "p.env", b"\xef\xbb\xbf# c\r\nA=1\r\nexport B = 'x y' # c\r\nC=a=b#c\r\nD=\r\nE=${A}\r\n"
    )
    assert parameters.collect(["A=2=3"], [file]) == {
        "A": "2=3",
        "B": "x y",
        "C": "a=b#c",
        "D": "",
        "E": "${A}",
    }
    with pytest.raises(UserError, match=r"p\.env: line 3: not an assignment"):
        parameters.collect([], [sources.Source("p.env", b"A=1\n\nhunter2\n")])
