import pytest

from rollkeeper.errors import UserError
from rollkeeper.manifests import parameters, sources


def test_parameter_files_and_flags():
    file = sources.InputFile(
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
        parameters.collect([], [sources.InputFile("p.env", b"A=1\n\nhunter2\n")])


def test_only_a_value_in_use_is_warned_of_and_never_shown():
    first = sources.InputFile("a.env", b"A=hunter#2\nB=hunter#2\nC=hunter#2\n")
    warnings = []
    values = parameters.collect(["A=1"], [first, sources.InputFile("b.env", b"B: 2\n")], warnings.append)
    assert values == {"A": "1", "B": "2", "C": "hunter#2"}
    assert len(warnings) == 1 and warnings[0].startswith("a.env: line 3: C: oc would drop")
    assert "hunter" not in warnings[0]
