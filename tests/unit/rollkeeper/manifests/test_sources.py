import pytest

from rollkeeper.errors import UserError
from rollkeeper.manifests import limits, sources
from rollkeeper.manifests.limits import BadInput


def parse(text, warnings=None):
    data = text.encode() if isinstance(text, str) else text
    return sources.parse(data, ([] if warnings is None else warnings).append)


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
    "a star": ("a: *hunter2", "line 1: .*quote the value"),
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
