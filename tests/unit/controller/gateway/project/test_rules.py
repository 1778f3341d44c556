import msgspec
import pytest

from controller.gateway.identity import User
from controller.gateway.project import rules


@pytest.mark.parametrize(
    ("name", "is_reserved"),
    [
        *((name, True) for name in ("default", "kube-system", "openshift", "openshift-x", "infra-logs")),
        *((name, False) for name in ("defaults", "kubernaut", "my-openshift", "infra")),
    ],
)
def test_reserved_names(name, is_reserved):
    assert rules.is_reserved(name, ["infra-*"]) is is_reserved


@pytest.mark.parametrize(
    ("subject", "is_named"),
    [
        pytest.param({"kind": "ServiceAccount", "name": "ci", "namespace": "shop"}, True, id="its account"),
        pytest.param({"kind": "ServiceAccount", "name": "ci"}, True, id="in the binding's namespace"),
        pytest.param({"kind": "User", "name": "system:serviceaccount:shop:ci"}, True, id="as a user"),
        pytest.param({"kind": "Group", "name": "builders"}, True, id="its group"),
        pytest.param({"kind": "User", "name": "builders"}, False, id="a user named like its group"),
        pytest.param({"kind": "ServiceAccount", "name": "ci", "namespace": "bank"}, False, id="a namesake"),
    ],
)
def test_whom_a_binding_names(subject, is_named):
    binding = msgspec.convert({"metadata": {"namespace": "shop"}, "subjects": [subject]}, rules.RoleBinding)
    user = User("system:serviceaccount:shop:ci", ("builders",))
    assert bool(rules.bound(binding) & rules.identities(user)) is is_named


def test_an_admin_sets_only_the_display_name_and_the_description():
    annotations = {rules.DISPLAY_NAME: "a", rules.DESCRIPTION: None, rules.AWAITS_ADMIN: "me"}
    assert rules.beyond_an_admin({"labels": {"tier": None}, "annotations": annotations}) == [
        "metadata.labels[tier]",
        f"metadata.annotations[{rules.AWAITS_ADMIN}]",
    ]


@pytest.mark.parametrize("pair", ["tier", "a b=c", "tier=a b"])
def test_a_malformed_label_is_refused(pair):
    with pytest.raises(ValueError, match=pair.partition("=")[0]):
        rules.parse_labels(["a=b", pair])
