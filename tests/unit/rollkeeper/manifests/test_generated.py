import pytest

from rollkeeper.manifests import generated, merge

SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}


@pytest.mark.parametrize(
    ("fresh", "stored", "found"),
    [
        pytest.param("newpass", "rotated by hand", {"password": "rotated by hand"}, id="whole field"),
        pytest.param("db://newpass@h", "db://oldpass@h", {"password": "oldpass"}, id="inside text"),
        pytest.param(
            "userNEW:newpass", "userOLD:oldpass", {"user": "userOLD", "password": "oldpass"}, id="two"
        ),
        pytest.param("db://newpass@h", "something else", {}, id="edited beyond recognition"),
    ],
)
def test_generated_values_are_read_back(fresh, stored, found):
    pair = {**SECRET, "stringData": {"key": fresh}}, merge.to_send({**SECRET, "stringData": {"key": stored}})
    assert generated.recover({"user": "userNEW", "password": "newpass"}, [pair]) == found
