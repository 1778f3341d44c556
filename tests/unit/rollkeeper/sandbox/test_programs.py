import pytest

from rollkeeper.errors import UserError
from rollkeeper.sandbox import lifecycle, programs


@pytest.mark.parametrize(
    ("asked", "release"), [(None, "1.34.3"), ("1.29", "1.29.4"), ("v1.31", "1.31.4"), ("1.30.3", "1.30.3")]
)
def test_the_server_and_kubectl_are_of_the_version_asked_for(asked, release):
    pins = programs.for_sandbox(asked)
    assert (pins["kubernetes-server"], pins["kubernetes-client"]) == (release, release)


@pytest.mark.parametrize("asked", ["1.28", "1.35", "1.3", "1.29.9", "latest", ""])
def test_another_version_is_refused_with_the_choices_before_anything_is_written(asked, tmp_path):
    with pytest.raises(UserError, match=rf"cannot run Kubernetes '{asked}'; choose one of 1.29 \(1.29.4\), "):
        lifecycle.up(tmp_path / "box", kubernetes=asked)
    assert list(tmp_path.iterdir()) == []
