import pytest

from controller.gateway import calls
from controller.gateway.calls import Target


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/apis/g/v1/things", Target("g", "things")),
        ("/apis/g/v1/namespaces/n/things/a:b/log", Target("g", "things", "n", "a:b", "log")),
        ("/apis/g/v1/namespaces/n/things/a/log/more", None),
        ("/apis/g/v1/namespaces/n/things/..", None),
        ("/apis/g/direct/things", None),
    ],
)
def test_paths(path, target):
    assert calls.parse_target(path) == target
