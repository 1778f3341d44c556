import pytest

from rollkeeper.manifests import paramfiles
from rollkeeper.manifests.limits import BadInput


@pytest.mark.parametrize(
    ("line", "value", "difference"),
    [
        ("A=abc#123", "abc#123", "from # on"),
        ("A=#123", "#123", "from # on"),
        ("A=abc # 123", "abc", ""),
        ('A="abc#123" # note', "abc#123", ""),
        (r'A="C:\temp"', "C:\temp", "backslashes"),
        (r'A="\d+"', r"\d+", "backslashes"),
        (r"A='a\nb'", r"a\nb", "backslashes"),
        (r'A="a\\b\n\"c\""', 'a\\b\n"c"', ""),
        (r"A=C:\temp", r"C:\temp", ""),
        ("A=\tb", "b", "tabs"),
        ("A=$HOME", "$HOME", ""),
        ('A="one\nB: two"', "one\nB: two", "several lines"),
        ("A: b", "b", ""),
        ("A:b", "b", ""),
        ("A:", "", ""),
        ('export A : "b: c=d" # note', "b: c=d", ""),
        ("A=b: c", "b: c", ""),
        ("A: b#c", "b#c", "from # on"),
    ],
)
def test_a_value_and_how_oc_would_read_it(line, value, difference):
    _, found, last = paramfiles.read(f"\ufeffFIRST=1\r\n\n# note: this\n{line}\nLAST: 2")
    assert (found.name, found.value, found.line, last.value) == ("A", value, 4, "2")
    assert difference in found.difference and bool(difference) == bool(found.difference)


def test_an_open_quote_after_a_colon_is_refused_without_its_value():
    with pytest.raises(BadInput, match="line 2: not an assignment") as raised:
        list(paramfiles.read('A: 1\nB: "hunter2\n'))
    assert "hunter2" not in str(raised.value)
