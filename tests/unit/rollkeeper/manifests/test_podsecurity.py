import pytest

from rollkeeper.manifests import podsecurity
from rollkeeper.manifests.workloadpods import PodSample


def said(verb="violates", level="restricted", container="app"):
    return f'pods "x" is forbidden: {verb} PodSecurity "{level}:latest": privileged (container "{container}")'


@pytest.mark.parametrize(
    ("message", "is_deployer", "parts"),
    [
        (said(), False, ["will refuse", "change those fields", "enforce=baseline"]),
        (said("would violate", "baseline"), False, ["may refuse", "enforce=privileged"]),
        (said(), True, ["drop customParams", "kubectl label namespace shop"]),
    ],
)
def test_a_warning_says_what_to_do(message, is_deployer, parts):
    found = (PodSample("its pods", {}, is_deployer), podsecurity.violation_in(message))
    [warning] = podsecurity.warnings([found], "shop")
    assert [part for part in parts if part not in warning] == []


def test_pods_that_break_the_same_rules_share_a_warning():
    titles = {"app": "its pods", "lifecycle": "the pod of its pre hook"}
    found = [
        (PodSample(title, {}), podsecurity.violation_in(said(container=c))) for c, title in titles.items()
    ]
    [warning] = podsecurity.warnings(found, "shop")
    assert "refuse its pods and the pod of its pre hook: privileged" in warning


def test_another_refusal_is_no_violation():
    assert podsecurity.violation_in('pods "x" is forbidden: exceeded quota') is None
