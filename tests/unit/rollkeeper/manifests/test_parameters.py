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
