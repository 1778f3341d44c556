import pytest

from controller.kube.errors import ApiError, Unavailable
from rollkeeper.doctor import reads


@pytest.mark.parametrize(
    ("refusal", "level", "fix"),
    [
        (None, "ok", ""),
        (ApiError(403, "forbidden", details={"kind": "imagestreams"}), "error", "RoleBinding"),
        (ApiError(403, "forbidden", details={"kind": "userextras"}), "error", "may not impersonate"),
        (Unavailable(503, "down"), "error", "logs of the rollkeeper-gateway"),
    ],
)
def test_the_fix_follows_who_was_refused(refusal, level, fix):
    finding = reads.compare("imagestreams", refusal)
    assert finding.level == level and fix in finding.fix
